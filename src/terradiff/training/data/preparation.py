"""Decoding and resampling each pair once, before training, so that a bad file shows at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from terradiff.arrays import BUILDING, CORE, ROAD, PairWindow
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.labels.footprints import read_footprints
from terradiff.datasets.labels.vector_labels import is_vector
from terradiff.datasets.pairs import Pair
from terradiff.datasets.reading import open_pair
from terradiff.errors import DatasetError
from terradiff.imagery.resample import regrid_labels, resize_image
from terradiff.imagery.scene import Scene
from terradiff.inference.model import Model
from terradiff.inference.results import Detection
from terradiff.progress import Progress
from terradiff.storage.files import atomic_path
from terradiff.training.data import marking
from terradiff.training.data.corpus import HELD_OUT, Corpus
from terradiff.training.data.detecting import detect_whole
from terradiff.training.data.examples import (
    LIKELY,
    NO,
    UNLABELLED,
    YES,
    Crop,
    Example,
    Examples,
    Marks,
)

LEAST_STRIP_M = 128
"""Held out of a lone mosaic: a tile of the bundled models."""


@dataclass(frozen=True)
class Preparation:
    data_gsd: float | None
    """Metres per pixel of the images that have no georeference."""
    model_gsd: float
    classes: tuple[str, ...]
    labeller: Model | None
    """Predicts the masks that the data lacks."""
    filled_in: Sequence[Dataset] = ()
    """Where the labeller also gives real pairs the direction and the cover that they lack."""

    def examples(self, corpus: Corpus, folder: Path, progress: Progress) -> Examples:
        """Pairs that ``folder`` already holds are not read again."""
        members = corpus.train + corpus.val + corpus.other_val
        examples = []
        for index, (dataset, pair) in enumerate(members):
            path = folder / f"{index}.npy"
            if not path.exists():
                planes = self._whole(dataset, pair, is_held_out=index >= len(corpus.train))
                with atomic_path(path) as scratch:
                    np.save(scratch, planes.stacked())
            example = Example.stored(pair, path, corpus.datasets.index(dataset))
            if pair.captions and pair.changed is None:
                changed = bool(example.whole().labels.any())
                example = replace(example, pair=replace(pair, changed=changed))
            examples.append(example)
            progress("Reading pairs", index + 1, len(members))
        _require_footprints(examples)
        train, val = len(corpus.train), len(corpus.train) + len(corpus.val)
        held_out = examples[train:val]
        if not held_out:
            examples[0], *held_out = _divided(examples[0], self.model_gsd)
        return Examples(examples[:train], held_out, examples[val:])

    def _whole(self, dataset: Dataset, pair: Pair, is_held_out: bool) -> Crop:
        gsd = dataset.manifest.gsd or self.data_gsd or dataset.gsd
        with open_pair(pair, self.model_gsd, gsd) as scene:
            window = scene.read(*scene.grid.box)
        whole = (
            _one_date(pair, scene, window)
            if pair.one_date
            else self._two_dates(dataset, pair, scene, window)
        )
        fills_in = dataset in self.filled_in
        if pair.one_date:
            is_layer = pair.buildings is not None and is_vector(pair.buildings)
            # Held-out images too, or a layer that is out of register would choose the checkpoint.
            return self._reconciled(whole) if fills_in and is_layer else whole

        predicts = fills_in and not is_held_out and self._adds_to(pair, whole)
        found = self._predicted(whole) if predicts else None
        if found:
            whole = marking.with_predicted_direction(whole, found.built)
        else:  # Most data shows little but construction.
            whole = replace(whole, built=np.where(whole.built == UNLABELLED, YES, whole.built))
        if "building" in self.classes:
            buildings = whole.labels == self.classes.index("building") + 1
            whole = marking.with_changed_buildings(whole, buildings, self.model_gsd)
        if found and found.cover is not None and self.labeller:
            for name, layers in (("building", [BUILDING, CORE]), ("road", [ROAD])):
                if name not in self.labeller.card.cover:
                    found.cover[:, layers] = 0.5  # It never learned them, so they stay unlabelled.
            whole = marking.with_predicted_cover(whole, found.cover, pair.known_unchanged)
        return whole

    def _reconciled(self, whole: Crop) -> Crop:
        """A user's layer is seldom of the image's date, or quite in its place."""
        knows = self.labeller and "building" in self.labeller.card.cover
        if not knows or (cover := self._predicted(whole).cover) is None:
            return whole
        marks = marking.reconciled(whole.after_cover, cover[1, BUILDING], self.model_gsd)
        return replace(whole, before_cover=marks, after_cover=marks)

    def _adds_to(self, pair: Pair, whole: Crop) -> bool:
        """Whether the labeller knows anything that the pair's labels leave out."""
        maps_cover = self.labeller and self.labeller.card.cover and not pair.captions
        return bool(maps_cover or (whole.built[whole.labels > 0] == UNLABELLED).any())

    def _two_dates(self, dataset: Dataset, pair: Pair, scene: Scene, window: PairWindow) -> Crop:
        whole = _unlabelled(window)
        if pair.mask:
            labels, classes = dataset.read_mask(pair, scene.native), dataset.classes
            if (removed := dataset.read_removals(pair, labels)) is not None:
                built = np.where(removed, NO, YES).astype(np.uint8)
                whole = replace(whole, built=regrid_labels(built, scene.native, scene.grid))
            labels = regrid_labels(labels, scene.native, scene.grid)
        elif pair.known_unchanged:
            return whole
        else:
            assert self.labeller
            labels, classes = self._predicted(whole).labels, self.labeller.card.classes
        renumbered = np.array([0, *(self.classes.index(name) + 1 for name in classes)], np.uint8)
        return replace(whole, labels=renumbered[labels] * window.observed)

    def _predicted(self, whole: Crop) -> Detection:
        assert self.labeller
        return detect_whole(self.labeller, whole.before, whole.after, self.model_gsd)


def _divided(mosaic: Example, gsd: float) -> Iterator[Example]:
    """Its greater part, and then a strip along its right edge."""
    strip = max(mosaic.width // HELD_OUT, round(LEAST_STRIP_M / gsd))
    if mosaic.width < 2 * strip:
        cause = f"is the only image, and is under {2 * LEAST_STRIP_M} m wide"
        raise DatasetError(mosaic.pair.after, cause, "add another to validate on")
    for name, part in (("train", np.s_[:, :-strip]), ("val", np.s_[:, -strip:])):
        if not (path := mosaic.path.with_stem(name)).exists():
            with atomic_path(path) as scratch:
                np.save(scratch, np.load(mosaic.path, mmap_mode="r")[part])
        yield Example.stored(mosaic.pair, path)


def _require_footprints(examples: list[Example]) -> None:
    """A layer that misses all its images would teach that they hold nothing."""
    for layer, name in ((BUILDING, "buildings"), (ROAD, "roads")):
        served = defaultdict(list)
        for example in examples:
            if (path := getattr(example.pair, name)) and path.stem.lower() == name:
                served[path].append(example)
        for path, own in served.items():
            if not any(each.whole().after_cover[..., layer].max() > LIKELY for each in own):
                raise DatasetError(path, "has no feature on any of its images", "check its CRS")


def _unlabelled(window: PairWindow) -> Crop:
    labels = np.zeros(window.observed.shape, np.uint8)
    cover = marking.unlabelled_cover(labels.shape)
    return Crop(window.before, window.after, labels, np.full_like(labels, UNLABELLED), cover, cover)


def _one_date(pair: Pair, scene: Scene, window: PairWindow) -> Crop:
    marks = marking.footprint_marks(read_footprints(pair, scene.native))
    cover = _regridded(marks, scene) * window.observed[..., None]
    return replace(_unlabelled(window), before_cover=cover, after_cover=cover)


def _regridded(marks: Marks, scene: Scene) -> Marks:
    """From the image's own pixels to the grid's."""
    if scene.grid.crs is None:
        return resize_image(marks, scene.grid.shape)
    layers = np.moveaxis(marks, 2, 0)
    return np.dstack([regrid_labels(layer, scene.native, scene.grid) for layer in layers])
