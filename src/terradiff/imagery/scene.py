"""Two dates of one place, read as aligned 8-bit RGB on one grid."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely
from affine import Affine
from PIL import Image, ImageDraw

from terradiff.arrays import Labels, PairWindow, Rgb
from terradiff.geo.box import Box
from terradiff.geo.projection import transform_all
from terradiff.geo.vectors import Region
from terradiff.imagery.placing.place import place
from terradiff.imagery.placing.placement import Placement
from terradiff.imagery.placing.registration import Registration, register
from terradiff.imagery.placing.warp import shrink_for
from terradiff.imagery.resample import resize_pair
from terradiff.imagery.sources.source import ImageLike, Source
from terradiff.notices import Notice
from terradiff.options import Options

BLOCK = 256
"""The side of the squares in which a grid is rendered."""

_CACHED_BLOCKS = 128
_HELD_BLOCKS = 256
"""A pair of no more is kept whole, so its pictures need no second reading."""
_OUTLINE_COLOUR = "#F0E442"
_PREVIEW_PIXELS = 1024**2
"""Every preview is made from one of this size, as that may cost a pass over both inputs."""


class Scene:
    """Reads any window of the grid in bounded memory. Threads may share one."""

    def __init__(self, placement: Placement, options: Options, may_hold: bool = False) -> None:
        self.grid = placement.grid
        self.native = placement.native
        self.overlap = placement.overlap
        self.sources = tuple(date.mosaic.source for date in placement.dates)
        self.steps: Sequence[Scene] = [self]
        """Each date with the next."""
        self.periods: Sequence[Scene] = [self]
        """For each date but the first: that date against the latest one that saw the ground."""
        self._placement = placement
        self._aoi = None if options.aoi is None else Region(Path(options.aoi), self.grid)
        self._ignore = None if options.ignore is None else Region(Path(options.ignore), self.grid)
        self.is_one_image = len(self.sources) == 1
        self.footprints = shapely.STRtree([])
        """With one image: the outlines, in the grid's pixels, that stand for the earlier date."""
        is_aligned = options.align and not self.is_one_image
        self._registration = None if is_aligned else Registration("off")
        self._measuring = threading.Lock()
        self.is_large = math.prod(-(-side // BLOCK) for side in self.grid.shape) > _HELD_BLOCKS
        self._is_held = may_hold and not self.is_large
        self._block = lru_cache(_HELD_BLOCKS if self._is_held else _CACHED_BLOCKS)(self._render)
        self.preview_shape = self._shrunk(math.sqrt(math.prod(self.grid.shape) / _PREVIEW_PIXELS))
        self.whole_preview: PairWindow | None = None
        """The grid at `preview_shape`, once it has been read or a scan has pieced it together."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._forget()
        for date in self._placement.dates:
            date.mosaic.close()

    @property
    def registration(self) -> Registration:
        """Measured on first use."""
        with self._measuring:
            if self._registration is None:
                self._registration = register(self._placement)
            return self._registration

    @property
    def registrations(self) -> tuple[Registration, ...]:
        """What `adopt` takes."""
        return tuple(step.registration for step in self.steps)

    def adopt(self, registrations: Sequence[Registration]) -> None:
        """Take what another process measured, and save measuring it again."""
        for step, registration in zip(self.steps, registrations, strict=True):
            step._registration = registration
            step._forget()

    def correction(self) -> Affine:
        """From a pixel of the grid to where the earlier date is read for it."""
        return self.registration.correction(self.grid)

    @property
    def alignment(self) -> dict[str, Any]:
        """What was found and what remains, for JSON. Asking for it measures it."""
        return self.registration.report(self.grid)

    def gaps(self, box: Box) -> Labels:
        """For each pixel of a period, how many dates before its last did not see it."""
        return np.zeros(box[2:], np.uint8)

    @cached_property
    def notices(self) -> list[Notice]:
        """Those that are known before the scene is read. Asking measures the alignment."""
        notices = list(self._placement.notices)
        notices += [each for date in self._placement.dates for each in date.mosaic.notices()]
        for step in self.steps:
            notices += [self.about(step, each) for each in step.registration.notices()]
        return list(dict.fromkeys(notices))

    def about(self, step: "Scene", notice: Notice) -> Notice:
        """A notice on one of its steps, which says which if there are several."""
        names = " and ".join(source.name for source in step.sources)
        return notice if step is self else replace(notice, finding=f"{names}: {notice.finding}")

    def fill_notices(self) -> list[Notice]:
        """On the fill in all that has been read so far."""
        return [each for date in self._placement.dates for each in date.mosaic.fill_notices()]

    @property
    def shows_photographs(self) -> bool:
        placement = self._placement
        return placement.before.mosaic.is_photograph and placement.after.mosaic.is_photograph

    def covers(self, box: Box) -> bool:
        """False if the outlines of the sheets and of ``--aoi`` miss a box. No pixel is read."""
        to_grid, shape = Affine.translation(box.col, box.row), (box.height, box.width)
        correction = self.correction()
        return (
            self._placement.after.covers(to_grid, shape)
            and self._placement.before.covers(correction @ to_grid, shape)
            and (self._aoi is None or bool(self._aoi.covers(to_grid, shape).any()))
        )

    def fingerprints(self) -> list[str]:
        """For each date, what changes if any pixel that is read from it could."""
        return [
            date.mosaic.source.fingerprint(shrink_for(self.grid.resolution / date.mosaic.gsd) > 1)
            for date in self._placement.dates
        ]

    def read(self, row: int, col: int, height: int, width: int) -> PairWindow:
        """A window of the grid. Any part beyond the grid's edge is unobserved.

        Windows are cut from fixed blocks, so a pixel has one value whatever window holds it.
        """
        return _assemble(Box(row, col, height, width), self.grid.shape, self._block)

    def view(self, to_grid: Affine, shape: tuple[int, int]) -> PairWindow:
        """A small mosaic at any scale, whose pixels ``to_grid`` maps to the grid's."""
        return self._render(Box(0, 0, *shape), to_grid)

    def preview(self, max_side: int) -> PairWindow:
        """The whole grid, shrunk if need be so that neither side exceeds ``max_side``."""
        self.whole_preview = self.whole_preview or self._render_whole()
        return resize_pair(self.whole_preview, self._shrunk(max(self.grid.shape) / max_side))

    def _forget(self) -> None:
        self._block.cache_clear()
        self.whole_preview = None

    def _shrunk(self, factor: float) -> tuple[int, int]:
        height, width = (max(1, round(side / max(factor, 1))) for side in self.grid.shape)
        return height, width

    def _render_whole(self) -> PairWindow:
        height, width = shape = self.preview_shape
        if self._is_held or shape == self.grid.shape:
            return resize_pair(self.read(*self.grid.box), shape)
        scale = Affine.scale(self.grid.width / width, self.grid.height / height)
        return _assemble(Box(0, 0, *shape), shape, lambda block: self._render(block, scale))

    def _render(self, block: Box, scale: Affine | None = None) -> PairWindow:
        to_grid = (scale or Affine.identity()) @ Affine.translation(block.col, block.row)
        shape = (block.height, block.width)
        observed = np.ones(shape, bool) if self._aoi is None else self._aoi.covers(to_grid, shape)
        if self._ignore is not None:
            observed &= ~self._ignore.covers(to_grid, shape)
        if not observed.any():
            return _unobserved(shape)
        after, seen_after = self._placement.after.render(to_grid, shape)
        if self.is_one_image:
            before, seen_before = self._outlined(after, to_grid), seen_after
        else:
            before, seen_before = self._placement.before.render(self.correction() @ to_grid, shape)
        observed &= seen_before & seen_after
        if not observed.all():
            before[~observed] = after[~observed] = 0
        return PairWindow(before, after, observed)

    def _outlined(self, rgb: Rgb, to_grid: Affine) -> Rgb:
        picture = Image.fromarray(rgb)
        ground = shapely.box(*(to_grid @ (0, 0)), *(to_grid @ picture.size))
        near = self.footprints.geometries[self.footprints.query(ground)]
        rings = list(shapely.get_rings(shapely.get_parts(near)))
        for ring in transform_all(rings, ~to_grid):
            points = shapely.get_coordinates(ring).ravel().tolist()
            ImageDraw.Draw(picture).line(points, _OUTLINE_COLOUR, 1 if to_grid.a > 1 else 2)
        return np.array(picture)


def open_scene(
    before: ImageLike | Source,
    after: ImageLike | Source,
    resolution: float | None,
    options: Options | None = None,
) -> Scene:
    """Open two files, folders of sheets or arrays, to be read at ``resolution`` metres per pixel.

    With no resolution, they are read at the later image's own.
    """
    options = options or Options()
    return Scene(place([before, after], resolution, options), options, may_hold=True)


def _unobserved(shape: tuple[int, int]) -> PairWindow:
    black = np.zeros((*shape, 3), np.uint8)
    return PairWindow(black, black.copy(), np.zeros(shape, bool))


def _assemble(box: Box, shape: tuple[int, int], render: Callable[[Box], PairWindow]) -> PairWindow:
    window = _unobserved((box.height, box.width))
    for block in Box(0, 0, *shape).squares_under(box, BLOCK):
        if shared := block.intersection(box):
            for target, source in zip(window, render(block), strict=True):
                target[shared.within(box).slices] = source[shared.within(block).slices]
    return window
