"""Decoding and resampling each pair once, before training, so that a bad file shows at once."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from terradiff.arrays import Labels, Rgb
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.pairs import Pair
from terradiff.errors import DatasetError
from terradiff.files import atomic_path
from terradiff.imagery.plain import read_image
from terradiff.imagery.resample import resize_image, resize_labels
from terradiff.inference.model import Model
from terradiff.inference.sampling import Sampling
from terradiff.progress import Progress
from terradiff.training.corpus import Corpus
from terradiff.training.examples import Example, Examples

LABELLING_WINDOW = 1024
"""Side in pixels of the windows in which missing masks are predicted."""


@dataclass(frozen=True)
class Preparation:
    data_gsd: float
    model_gsd: float
    classes: tuple[str, ...]
    labeller: Model | None
    """Predicts the masks that the data lacks."""

    def examples(self, corpus: Corpus, folder: Path, progress: Progress) -> Examples:
        """Pairs that ``folder`` already holds are not read again."""
        members = corpus.train + corpus.val
        examples = []
        for index, (dataset, pair) in enumerate(members):
            path = folder / f"{index}.npy"
            if not path.exists():
                layers = self._layers(dataset, pair)
                with atomic_path(path) as scratch:
                    np.save(scratch, layers)
            examples.append(Example.stored(pair, path))
            progress("Reading pairs", index + 1, len(members))
        return Examples(train=examples[: len(corpus.train)], val=examples[len(corpus.train) :])

    def _layers(self, dataset: Dataset, pair: Pair) -> Rgb:
        before, after = read_image(pair.before), read_image(pair.after)
        _require_same_size(pair.before, before, after)
        if pair.mask:
            labels, classes = dataset.read_mask(pair), dataset.classes
            _require_same_size(pair.mask, labels, after)
        else:
            labels, classes = self._predicted(before, after)
        renumbered = np.array([0, *(self.classes.index(name) + 1 for name in classes)], np.uint8)
        shape = self._shape(after, self.model_gsd)
        images = [resize_image(image, shape) for image in (before, after)]
        return np.dstack([*images, resize_labels(renumbered[labels], shape)])

    def _predicted(self, before: Rgb, after: Rgb) -> tuple[Labels, tuple[str, ...]]:
        assert self.labeller
        shape = self._shape(after, self.labeller.card.gsd)
        before, after = resize_image(before, shape), resize_image(after, shape)
        labels = np.zeros(shape, dtype=np.uint8)
        for row, column in product(*(range(0, side, LABELLING_WINDOW) for side in shape)):
            window = np.s_[row : row + LABELLING_WINDOW, column : column + LABELLING_WINDOW]
            found = self.labeller.detect(before[window], after[window], Sampling(), (row, column))
            labels[window] = found.labels
        return labels, self.labeller.card.classes

    def _shape(self, image: Rgb, gsd: float) -> tuple[int, int]:
        height, width = (max(round(side * self.data_gsd / gsd), 1) for side in image.shape[:2])
        return height, width


def _require_same_size(path: Path, layer: Rgb | Labels, after: Rgb) -> None:
    if layer.shape[:2] != after.shape[:2]:
        own, other = ("{1} × {0}".format(*each.shape) for each in (layer, after))
        raise DatasetError(
            path,
            f"is {own} px, but the later image is {other} px",
            "give both images and the mask of a training pair one size",
        )
