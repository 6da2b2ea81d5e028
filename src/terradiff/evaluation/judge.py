"""Setting a model's predictions beside a dataset's truth, whose classes may differ from its own."""

from collections.abc import Sequence

import numpy as np

from terradiff.arrays import Labels, number_objects
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.pairs import Pair
from terradiff.errors import DatasetError
from terradiff.evaluation.predictor import mask_on
from terradiff.evaluation.reporting.cases import Case, MaskCounts
from terradiff.geo.grid import Grid
from terradiff.geo.outlines import paint
from terradiff.geo.projection import transform_all
from terradiff.inference.card import ModelCard
from terradiff.language.claims import building_labels, names_buildings, road_labels
from terradiff.language.contradictions import MaskFacts, read_mask_facts
from terradiff.language.kinds import DIRECTIONS
from terradiff.language.words import tokenize
from terradiff.metrics.masks import are_real, calibration_bins, confusion
from terradiff.metrics.objects import object_counts
from terradiff.result.features import Change, Road
from terradiff.result.result import Result


class Judge:
    def __init__(self, dataset: Dataset, pairs: Sequence[Pair], card: ModelCard) -> None:
        has_masks = any(pair.mask for pair in pairs)
        if not (has_masks or card.words or any(pair.known_unchanged for pair in pairs)):
            raise DatasetError(
                dataset.root,
                "has only captions, and the model writes none",
                "use a model that was trained with captions",
            )
        self.dataset, self.card = dataset, card
        self.classes = dataset.classes if has_masks else card.classes
        """Those that are scored."""
        self.relabel, self.notes = _match_classes(dataset, card.classes, self.classes)
        if not card.words and any(pair.captions for pair in pairs):
            self.notes.append("The model writes no captions, so only its masks are scored.")

    def case(self, pair: Pair, result: Result, native: Grid) -> Case:
        """Masks are compared on ``native``, the later image's own pixels."""
        caption = tokenize(result.caption) if self.card.words else None
        found = mask_on(result, native)
        truth = self.dataset.read_mask(pair, native) if pair.mask else None
        counts = own_facts = true_facts = None
        if truth is not None:
            counts = self._counts(result, native, self.relabel[found], truth)
        # The caption of a larger image counts and places things within one tile of it.
        if caption is not None and max(result.grid.shape) <= self.card.tile:
            buildings = (each for each in result.changes if names_buildings(each.class_name))
            own_facts = read_mask_facts(found, result.classes, {b.direction for b in buildings})
            true_facts = None if truth is None else self._facts(pair, truth)
        alarms = None
        if pair.changed is False if truth is None else not truth.any():
            grid = result.grid
            km2 = result.observed_fraction * grid.height * grid.width * grid.resolution**2 / 1e6
            alarms = len(self._scored(result)), km2
        return Case(
            pair.name, caption, pair.captions, pair.changed, counts, own_facts, true_facts, alarms
        )

    def _facts(self, pair: Pair, truth: Labels) -> MaskFacts:
        removed = self.dataset.read_removals(pair, truth)
        buildings = np.isin(truth, building_labels(self.classes))
        ways = () if removed is None else np.unique(removed[buildings]).tolist()
        return read_mask_facts(truth, self.classes, [DIRECTIONS[way] for way in ways])

    def _scored(self, result: Result) -> list[Change | Road]:
        """The objects of the classes that the truth has."""
        classes = result.classes
        changes = [c for c in result.changes if self.relabel[classes.index(c.class_name) + 1]]
        return [*changes, *(result.roads if self.relabel[road_labels(classes)].any() else ())]

    def _counts(self, result: Result, native: Grid, predicted: Labels, truth: Labels) -> MaskCounts:
        scored = self._scored(result)
        outlines = result.grid.to_pixels([change.geometry for change in scored])
        objects = paint(list(transform_all(outlines, result.grid.onto(native))), native.box)
        real = are_real(objects, len(scored), truth)
        return MaskCounts(
            confusion(predicted, truth, len(self.classes)),
            object_counts(objects, number_objects(truth), native.resolution**2),
            calibration_bins([change.confidence for change in scored], real),
        )


def _match_classes(
    dataset: Dataset, ours: Sequence[str], theirs: Sequence[str]
) -> tuple[Labels, list[str]]:
    """For each of the model's labels the dataset's, and a sentence on each mismatch."""
    labels = {name.casefold(): label for label, name in enumerate(theirs, start=1)}
    relabel = [labels.get(name.casefold(), 0) for name in ours]
    if not any(relabel):
        if len(theirs) > 1:
            raise DatasetError(
                dataset.root,
                f"has the classes {', '.join(theirs)}, but the model has {', '.join(ours)}",
                "name the classes alike in dataset.toml, or train a model on this data",
            )
        note = f"The model's {' and '.join(ours)} changes are scored as the class {theirs[0]}."
        return np.array([0, *(1 for _ in ours)], np.uint8), [note]
    unlabelled = [name for name, label in zip(ours, relabel, strict=True) if not label]
    unknown = [name for label, name in enumerate(theirs, start=1) if label not in relabel]
    notes = [f"The true masks have no class {name}, so it is not scored." for name in unlabelled]
    notes += [f"The model has no class {name}, so all of it counts as missed." for name in unknown]
    return np.array([0, *relabel], np.uint8), notes
