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
from terradiff.imagery.scene import Scene, SceneOptions, open_scene
from terradiff.inference.model import Model
from terradiff.inference.sampling import Sampling
from terradiff.progress import Progress
from terradiff.training.corpus import Corpus
from terradiff.training.examples import Example, Examples

LABELLING_WINDOW = 1024
"""Side in pixels of the windows in which missing masks are predicted."""

MAX_ENLARGEMENT = 5
_COARSER_THAN_ANY_IMAGE = 1000.0


@dataclass(frozen=True)
class Preparation:
    data_gsd: float
    """Metres per pixel of the images that have no georeference."""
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
        gsd = inspected(pair, self.data_gsd).gsd
        shape = _shape(after, self._enlargement(pair, gsd))
        if pair.mask:
            labels, classes = dataset.read_mask(pair), dataset.classes
            _require_same_size(pair.mask, labels, after)
        else:
            labels, classes = self._predicted(before, after, gsd)
        renumbered = np.array([0, *(self.classes.index(name) + 1 for name in classes)], np.uint8)
        images = [resize_image(image, shape) for image in (before, after)]
        return np.dstack([*images, resize_labels(renumbered[labels], shape)])

    def _enlargement(self, pair: Pair, gsd: float) -> float:
        if gsd > MAX_ENLARGEMENT * self.model_gsd:
            raise DatasetError(
                pair.after,
                f"has {gsd:.3g} m per pixel, far coarser than the model's {self.model_gsd:g}",
                'check --gsd, or set gsd = "data" in a --config file',
            )
        return gsd / self.model_gsd

    def _predicted(self, before: Rgb, after: Rgb, gsd: float) -> tuple[Labels, tuple[str, ...]]:
        assert self.labeller
        shape = _shape(after, gsd / self.labeller.card.gsd)
        before, after = resize_image(before, shape), resize_image(after, shape)
        labels = np.zeros(shape, dtype=np.uint8)
        for row, column in product(*(range(0, side, LABELLING_WINDOW) for side in shape)):
            window = np.s_[row : row + LABELLING_WINDOW, column : column + LABELLING_WINDOW]
            found = self.labeller.detect(before[window], after[window], Sampling(), (row, column))
            labels[window] = found.labels
        return labels, self.labeller.card.classes


def inspected(pair: Pair, gsd: float | None) -> Scene:
    """The pair as a closed scene, which knows its pixel size from a georeference or ``gsd``."""
    options = SceneOptions(gsd=gsd, align=False)
    with open_scene(pair.before, pair.after, _COARSER_THAN_ANY_IMAGE, options) as scene:
        return scene


def _shape(image: Rgb, enlargement: float) -> tuple[int, int]:
    height, width = (max(round(side * enlargement), 1) for side in image.shape[:2])
    return height, width


def _require_same_size(path: Path, layer: Rgb | Labels, after: Rgb) -> None:
    if layer.shape[:2] != after.shape[:2]:
        own, other = ("{1} × {0}".format(*each.shape) for each in (layer, after))
        raise DatasetError(
            path,
            f"is {own} px, but the later image is {other} px",
            "give both images and the mask of a training pair one size",
        )
