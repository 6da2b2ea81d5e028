"""Roofs that lie elsewhere on the earlier date, as when two flights look from different sides."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from terradiff.arrays import BUILDING, CORE, Integers, widened
from terradiff.training.data.examples import LIKELY, UNLABELLED, Crop

FURTHEST_M = 8


def leaned(crop: Crop, gsd: float, random: np.random.Generator) -> Crop:
    """The whole earlier date slips, and each roof that is marked moves on by its own height."""
    if (crop.built[crop.labels > 0] < UNLABELLED).any():
        return crop  # A mask of removals follows the earlier date.
    angle = random.uniform(0, 2 * np.pi)
    whole = np.array([np.sin(angle), np.cos(angle)]) * random.uniform(0.25, 1) * FURTHEST_M / gsd
    by_ground = random.random()
    slip = (by_ground * whole).round().astype(int)
    before, cover = _shifted(crop.before, slip), _shifted(crop.before_cover, slip)

    buildings, _ = ndimage.label(cover[..., BUILDING] > LIKELY)
    wall = random.uniform(35, 220) + random.uniform(-12, 12, 3)
    picture, marks = before.copy(), cover.copy()
    for number, box in enumerate(ndimage.find_objects(buildings), start=1):
        offset = (1 - by_ground) * whole * random.uniform(0.3, 1)
        window = widened(box, int(abs(offset).max()) + 2)
        roof, steps = buildings[window] == number, offset.round().astype(int)
        for step in np.linspace(0, offset, abs(steps).max(), endpoint=False).round().astype(int):
            storey = _shifted(roof, step)
            before[window][storey] = wall * random.uniform(0.7, 1)
            cover[window][storey, : CORE + 1] = UNLABELLED
        moved = _shifted(roof, steps)
        before[window][moved] = _shifted(picture[window], steps)[moved]
        cover[window][moved] = _shifted(marks[window], steps)[moved]
    return replace(crop, before=before, before_cover=cover)


def _shifted(layer: NDArray[np.generic], by: Integers) -> np.ndarray:
    """Moved down and to the right, and mirrored where that leaves a gap."""
    reach = int(abs(by).max())
    padded = np.pad(layer, [(reach, reach)] * 2 + [(0, 0)] * (layer.ndim - 2), mode="symmetric")
    top, left = reach - by
    return padded[top : top + layer.shape[0], left : left + layer.shape[1]].copy()
