"""Running a model over training data: crops a batch at a time, or a whole example."""

from collections.abc import Iterable, Iterator
from itertools import islice, product

import numpy as np
import torch
import torch.nn.functional as F

from terradiff.arrays import Floats, Rgb
from terradiff.imagery.resample import resize_image, resize_labels
from terradiff.inference.model import Model
from terradiff.inference.results import Detection
from terradiff.inference.sampling import Sampling
from terradiff.training.examples import Crop

BATCH = 8
WINDOW = 1024
"""Side in pixels of the windows in which a whole example is mapped."""


def detections(
    model: Model, crops: Iterable[Crop], first: int = 0
) -> Iterator[tuple[Crop, Detection]]:
    """Sample each crop's mask from pure noise. Each has its own, numbered from ``first``."""
    numbered = enumerate(crops, start=first)
    while batch := dict(islice(numbered, BATCH)):
        befores = [crop.before for crop in batch.values()]
        afters = [crop.after for crop in batch.values()]
        origins = [(number * model.card.tile, 0) for number in batch]
        found = model.compare(model.encode(befores), model.encode(afters), Sampling(), origins)
        yield from zip(batch.values(), found, strict=True)


def detect_whole(model: Model, before: Rgb, after: Rgb, gsd: float) -> Detection:
    """Map two images of ``gsd`` metres per pixel, and give the result on their own grid."""
    shape = before.shape[0], before.shape[1]
    height, width = (max(round(side * gsd / model.card.gsd), 1) for side in shape)
    before, after = (resize_image(image, (height, width)) for image in (before, after))
    labels, probability, built = (np.zeros((height, width), kind) for kind in "Bff")
    cover = np.zeros((2, 3, height, width), np.float32) if model.card.cover else None
    for row, column in product(range(0, height, WINDOW), range(0, width, WINDOW)):
        window = np.s_[row : row + WINDOW, column : column + WINDOW]
        found = model.detect(before[window], after[window], Sampling(), (row, column))
        labels[window], built[window] = found.labels, found.built
        probability[window] = found.probability
        if cover is not None:
            cover[:, :, *window] = found.cover[:, :3]
    return Detection(
        labels=resize_labels(labels, shape),
        probability=_resized(probability, shape),
        built=_resized(built, shape),
        tile_change=np.empty((0, 0), np.float32),  # The model's tiles are not this grid's.
        cover=None if cover is None else _resized(cover, shape),
    )


def _resized(planes: Floats, shape: tuple[int, int]) -> Floats:
    """(…, H, W) → (…, *shape)."""
    stack = torch.from_numpy(planes).reshape(1, -1, *planes.shape[-2:])
    return F.interpolate(stack, shape, mode="bilinear").numpy().reshape(*planes.shape[:-2], *shape)
