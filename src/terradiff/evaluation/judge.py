"""Setting a model's predictions beside a dataset's truth, whose classes may differ from its own."""

from collections.abc import Sequence

import numpy as np

from terradiff.arrays import Labels
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.pairs import Pair
from terradiff.datasets.words import tokenize
from terradiff.errors import DatasetError
from terradiff.evaluation.cases import Case, MaskCounts
from terradiff.evaluation.predictor import Prediction
from terradiff.imagery.raster import Box
from terradiff.inference.card import ModelCard
from terradiff.metrics.facts import read_evidence
from terradiff.metrics.masks import are_real, calibration_bins, confusion, object_counts
from terradiff.survey.outlines import paint


class Judge:
    def __init__(self, dataset: Dataset, pairs: Sequence[Pair], card: ModelCard) -> None:
        has_masks = any(pair.mask for pair in pairs)
        if not has_masks and not card.words:
            raise DatasetError(
                dataset.root,
                "has only captions, and the model writes none",
                "use a model that was trained with captions",
            )
        self._dataset, self._card = dataset, card
        self.classes = dataset.classes if has_masks else card.classes
        self._relabel, self.notes = _match_classes(dataset, card.classes, self.classes)
        if not card.words and any(pair.captions for pair in pairs):
            self.notes.append("The model writes no captions, so only its masks are scored.")

    def case(self, prediction: Prediction) -> Case:
        pair = prediction.pair
        caption = tokenize(prediction.caption) if self._card.words else None
        truth = self._truth(prediction)
        mask = own_evidence = true_evidence = None
        if truth is not None:
            mask = self._counts(prediction, truth)
        # The caption of a larger image counts and places things within one tile of it.
        if caption is not None and prediction.one_tile:
            own_evidence = read_evidence(prediction.mask, self._card.classes, prediction.directions)
            true_evidence = None if truth is None else read_evidence(truth, self.classes)
        return Case(
            pair.name, caption, pair.captions, pair.changed, mask, own_evidence, true_evidence
        )

    def _counts(self, prediction: Prediction, truth: Labels) -> MaskCounts:
        predicted = self._relabel[prediction.mask]
        scored = [
            change
            for change in prediction.changes
            if self._relabel[self._card.classes.index(change.class_name) + 1]
        ]
        objects = paint([change.geometry for change in scored], Box(0, 0, *truth.shape))
        real = are_real(objects, len(scored), truth)
        return MaskCounts(
            confusion(predicted, truth, len(self.classes)),
            object_counts(predicted, truth),
            calibration_bins([change.confidence for change in scored], real),
        )

    def _truth(self, prediction: Prediction) -> Labels | None:
        pair = prediction.pair
        if pair.mask is None:
            return None
        truth = self._dataset.read_mask(pair)
        if truth.shape != prediction.mask.shape:
            sizes = "is {1}×{0} pixels, but its later image is {3}×{2}"
            cause = sizes.format(*truth.shape, *prediction.mask.shape)
            raise DatasetError(pair.mask, cause, "save the mask at the size of the image")
        return truth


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
