"""What one period shows of one window, and which of that ground is hidden."""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from terradiff.arrays import HIDDEN, Flags, Floats, Labels, PairWindow
from terradiff.geo.box import Box
from terradiff.imagery.pixels.clouds import find_clouds
from terradiff.imagery.scene import Scene
from terradiff.language.phrases import format_area
from terradiff.notices import Notice

LEAST_HIDDEN_M = 12
"""A patch that is nowhere so wide is the shadow of a house or a tree, which every flight has."""

RIM_M = 4
"""So much ground beside what is hidden is left out with it."""


@dataclass(frozen=True)
class Sight:
    frame: Box
    pair: PairWindow
    gaps: Labels
    """As `Scene.gaps`, and counting the dates that were hidden."""
    hidden: Flags
    """(2, H, W): where each date has pixels but shows no ground."""
    checksum: int
    """Of the pixels as they were read."""

    @classmethod
    def of(cls, period: Scene, frame: Box, last: Self | None) -> Self:
        """Where the ``last`` period ended hidden, this one begins where that one began."""
        pair, gaps = period.read(*frame), period.gaps(frame)
        checksum = checksum_of(pair)
        if last is not None:
            passed = last.hidden[1] & pair.observed
            pair.before[passed], gaps[passed] = last.pair.before[passed], last.gaps[passed] + 1
        return cls(frame, pair, gaps, np.zeros((2, *pair.observed.shape), bool), checksum)

    @property
    def observed(self) -> Flags:
        return self.pair.observed & ~self.hidden.any(axis=0)

    def within(self, box: Box) -> PairWindow:
        """For the network, with black for what is not observed."""
        kept = box.within(self.frame).slices
        observed = self.observed[kept]
        before, after = (date[kept] * observed[..., None] for date in self.pair[:2])
        return PairWindow(before, after, observed)

    def hide_plain_cloud(self, period: Scene) -> None:
        """By its look, for a model that cannot tell."""
        if self.pair.observed.any() and period.shows_photographs:
            self.hidden[:] = find_clouds(self.pair, self.frame, period.grid.resolution, period.read)

    def hide_as_mapped(self, box: Box, cover: Floats, gsd: float) -> None:
        """``cover`` is the model's, of that part of the frame."""
        from scipy import ndimage

        kept = box.within(self.frame).slices
        hidden = (cover[:, HIDDEN] > 0.5) & self.pair.observed[kept]
        if hidden.any():
            least, rim = (math.ceil(each / gsd / 2) for each in (LEAST_HIDDEN_M, 2 * RIM_M))
            wide = ndimage.minimum_filter(hidden, 2 * least + 1, axes=(1, 2))
            whole = [ndimage.binary_propagation(wide[date], mask=hidden[date]) for date in (0, 1)]
            hidden = ndimage.maximum_filter(whole, 2 * rim + 1, axes=(1, 2))
            self.hidden[:, *kept] = hidden & self.pair.observed[kept]


def checksum_of(pair: PairWindow) -> int:
    return zlib.crc32(pair.after.data, zlib.crc32(pair.before.data))


def hidden_notices(scene: Scene, pixels: Sequence[int]) -> Iterator[Notice]:
    """``pixels`` are those that each date hides."""
    for source, count in zip(scene.sources, pixels, strict=True):
        if count:
            area = format_area(count * scene.grid.resolution**2)
            share = max(count / math.prod(scene.grid.shape), 0.01)
            yield Notice(
                "cloud",
                f"{source.name}: cloud, snow or deep shadow hides {area}, or {share:.0%} of the "
                "scene, which is not observed.",
                "If that is ground, add --no-cloud-mask.",
            )
