"""Parting buildings whose changes touch: each core takes the changed pixels nearest to it."""

from dataclasses import dataclass

import numpy as np

from terradiff import defaults
from terradiff.arrays import Flags, Numbers
from terradiff.geo.grid import Grid
from terradiff.result.band import Bytes
from terradiff.survey.objects.planes import BUILT, CORE

LEAST_CORE_M2 = 6
"""The core of a building of 20 m²."""

LEVELS = np.array([(70, 90), (60, 80), (50, 70), (40, 60), (30, 50), (0, 0)], np.uint8)
"""Percent. A core is a region above the first level that rises to the second. So a dip parts two
buildings whether the model is sure of both or of neither, and a ripple on one roof does not."""

_WITHIN_A_LEVEL = np.pad([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], [(1, 1), (0, 0), (0, 0)])


@dataclass(frozen=True)
class Splitter:
    grid: Grid
    min_area: float

    def parts(self, inside: Flags, planes: Bytes) -> Numbers:
        """Number from 1 the buildings of one whole patch of change, (H, W), from its planes.

        It depends on nothing outside the patch. No part is too small to be kept, so the mask
        loses no pixel.
        """
        least = (max(self.min_area, defaults.MIN_AREA) + 0.05) / self.grid.area_lattice.min()
        if np.count_nonzero(inside) < 2 * least:
            return inside.astype(np.int32)
        cores = self._cores(inside, planes)
        while cores.max() > 1:
            parts = _grow(cores, inside)
            pixels = np.bincount(parts[inside])[1:]
            if pixels.min() >= least:
                return parts
            cores = _only(cores, pixels > pixels.min())
        return inside.astype(np.int32)

    def _cores(self, inside: Flags, planes: Bytes) -> Numbers:
        """Those of what was built and of what was removed never join."""
        from scipy import ndimage

        cores, is_built = np.zeros(inside.shape, np.int32), planes[BUILT] >= 50
        least, (levels, peaks) = LEAST_CORE_M2 / self.grid.resolution**2, LEVELS.T[..., None, None]
        for side in (inside & is_built, inside & ~is_built):
            if (sureness := planes[CORE] * side).any():
                regions, _ = ndimage.label(sureness > levels, _WITHIN_A_LEVEL)
                for number in np.flatnonzero(np.bincount(regions[sureness > peaks]) >= least):
                    region = (regions == number).any(axis=0)
                    if not cores[region].any():
                        cores[region] = cores.max() + 1
        return cores


def _only(numbers: Numbers, kept: Flags) -> Numbers:
    """Without the others, and numbered from 1 again."""
    return np.array([0, *np.cumsum(kept) * kept], np.int32)[numbers]


def _grow(cores: Numbers, inside: Flags) -> Numbers:
    """A pixel at a time, from edge to edge, so that each part stays in one piece."""
    padded = np.pad(cores, 1)
    parts = padded[1:-1, 1:-1]
    sides = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    while (free := inside & (parts == 0)).any():
        parts[free] = np.max([side[free] for side in sides], axis=0)
    return parts
