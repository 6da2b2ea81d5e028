"""Running a model over training data: crops a batch at a time, or a whole example."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import torch
import torch.nn.functional as F

from terradiff.arrays import HIDDEN, Floats, Rgb
from terradiff.imagery.resample import resize_image, resize_labels
from terradiff.inference.model import Model
from terradiff.inference.results import Detection
from terradiff.inference.sampling import Sampling
from terradiff.survey.windows import plan_windows
from terradiff.training.data.examples import Crop

BATCH = 8


def detections(
    model: Model, crops: Iterable[Crop], first: int = 0
) -> Iterator[tuple[Crop, Detection]]:
    """Sample each crop's mask from pure noise. Each has its own, numbered from ``first``."""
    numbered = enumerate(crops, start=first)
    while batch := dict(islice(numbered, BATCH)):
        pictures = [each for crop in batch.values() for each in (crop.before, crop.after)]
        distinct = {each.tobytes(): each for each in pictures}
        places = [list(distinct).index(each.tobytes()) for each in pictures]
        encoded = model.encode(list(distinct.values()))
        before, after = encoded.take(places[::2]), encoded.take(places[1::2])
        origins = [(number * model.card.tile, 0) for number in batch]
        found = model.compare(before, after, Sampling(), origins)
        yield from zip(batch.values(), found, strict=True)


def detect_whole(model: Model, before: Rgb, after: Rgb, gsd: float) -> Detection:
    """Map two images of ``gsd`` metres per pixel, and give the result on their own grid."""
    shape = before.shape[0], before.shape[1]
    height, width = (max(round(side * gsd / model.card.gsd), 1) for side in shape)
    before, after = (resize_image(image, (height, width)) for image in (before, after))
    labels, probability, built = (np.zeros((height, width), kind) for kind in "Bff")
    cover = np.zeros((2, HIDDEN, height, width), np.float32) if model.card.cover else None
    for frame, core in plan_windows((height, width), model.card):
        found = model.detect(before[frame.slices], after[frame.slices], Sampling(), frame[:2])
        kept, inner = core.slices, core.within(frame).slices
        labels[kept], built[kept] = found.labels[inner], found.built[inner]
        probability[kept] = found.probability[inner]
        if cover is not None and found.cover is not None:
            cover[:, :, *kept] = found.cover[:, :HIDDEN, *inner]
    return Detection(
        labels=resize_labels(labels, shape),
        probability=_resized(probability, shape),
        built=_resized(built, shape),
        tile_change=np.empty((0, 0), np.float32),  # The model's tiles are not this grid's.
        features=np.empty((0, 0, 0), np.float32),
        cover=None if cover is None else _resized(cover, shape),
    )


def _resized(planes: Floats, shape: tuple[int, int]) -> Floats:
    """(…, H, W) → (…, *shape)."""
    stack = torch.from_numpy(planes).reshape(1, -1, *planes.shape[-2:])
    return F.interpolate(stack, shape, mode="bilinear").numpy().reshape(*planes.shape[:-2], *shape)
