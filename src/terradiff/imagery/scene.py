"""Two dates of one place, read as aligned 8-bit RGB on one grid."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from affine import Affine

from terradiff.arrays import Flags, Rgb
from terradiff.errors import ImageError, SettingsError
from terradiff.imagery.bands import BandOrder, names_its_colours, parse_bands
from terradiff.imagery.grid import Grid, Placement
from terradiff.imagery.layer import blocks_over, upright_shape
from terradiff.imagery.lock import RASTERIO_LOCK
from terradiff.imagery.picture import ImageLike, Picture, open_picture
from terradiff.imagery.place_plain import place_plain
from terradiff.imagery.raster import Box
from terradiff.imagery.registration import Registration, register
from terradiff.imagery.resample import resize_image, resize_labels

if TYPE_CHECKING:
    from terradiff.imagery.vectors import Region

_CACHED_BLOCKS = 128
_PREVIEW_SIDE = 1024
"""Smaller previews are made from one of this size, as each costs a pass over both inputs."""


@dataclass(frozen=True)
class SceneOptions:
    gsd: float | None = None
    """Metres per pixel of the later image, if it has no georeference."""
    bands: str | None = None
    """``3,2,1``, ``1``, ``rgb``, ``bgr`` or ``auto``; or one for each date, parted by a slash."""
    aoi: Path | None = None
    """A vector file outside whose polygons nothing is observed."""
    ignore: Path | None = None
    """A vector file inside whose polygons nothing is observed."""
    align: bool = True


class PairWindow(NamedTuple):
    """The same ground on both dates. What either date lacks is black in both."""

    before: Rgb
    after: Rgb
    observed: Flags


class Scene:
    """Reads any window of the grid in bounded memory. Threads may share one."""

    def __init__(self, placement: Placement, options: SceneOptions) -> None:
        before, after = placement.before.picture, placement.after.picture
        self.grid = placement.grid
        self.georeferenced = after.header.georeferenced
        self.native_shape = self.grid.shape if self.georeferenced else upright_shape(after)
        self.gsd = placement.gsd
        self.gsd_assumed = placement.gsd_assumed
        self.overlap = placement.overlap
        self.inputs = (before.input, after.input)
        self._placement = placement
        self._aoi = _region(options.aoi, self.grid)
        self._ignore = _region(options.ignore, self.grid)
        self._registration = None if options.align else Registration("off")
        self._block = lru_cache(_CACHED_BLOCKS)(self._render)
        self._whole = lru_cache(1)(self._render_whole)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with RASTERIO_LOCK:
            self._forget()
            self._placement.before.picture.close()
            self._placement.after.picture.close()

    @property
    def registration(self) -> Registration:
        """Measured on first use. Another process saves that work by assigning this one's."""
        with RASTERIO_LOCK:
            if self._registration is None:
                self._registration = register(self._placement)
            return self._registration

    @registration.setter
    def registration(self, registration: Registration) -> None:
        with RASTERIO_LOCK:
            self._registration = registration
            self._forget()

    @property
    def alignment(self) -> dict[str, Any]:
        """What was found and what remains, for JSON. Asking for it measures it."""
        return self.registration.report(self.grid)

    @property
    def warnings(self) -> list[str]:
        """Sentences for the user. One on alignment joins them once that has been measured."""
        warnings = list(dict.fromkeys(self._placement.warnings))
        return warnings + (self._registration.warnings(self.grid) if self._registration else [])

    def read(self, row: int, col: int, height: int, width: int) -> PairWindow:
        """A window of the grid. Any part beyond the grid's edge is unobserved.

        Windows are cut from fixed blocks, so a pixel has one value whatever window holds it.
        """
        with RASTERIO_LOCK:
            return _assemble(Box(row, col, height, width), self.grid.shape, self._block)

    def view(self, to_grid: Affine, shape: tuple[int, int]) -> PairWindow:
        """A small picture at any scale, whose pixels ``to_grid`` maps to the grid's."""
        with RASTERIO_LOCK:
            return self._render(Box(0, 0, *shape), to_grid)

    def preview(self, max_side: int) -> PairWindow:
        """The whole grid, shrunk if need be so that neither side exceeds ``max_side``."""
        whole, shape = self._whole(max(max_side, _PREVIEW_SIDE)), self._shape_within(max_side)
        observed = resize_labels(whole.observed.view(np.uint8), shape) > 0
        before, after = (resize_image(date, shape) * observed[..., None] for date in whole[:2])
        return PairWindow(before, after, observed)

    def _forget(self) -> None:
        self._block.cache_clear()
        self._whole.cache_clear()

    def _shape_within(self, max_side: int) -> tuple[int, int]:
        shrink = max(1, max(self.grid.shape) / max_side)
        height, width = (max(1, round(side / shrink)) for side in self.grid.shape)
        return height, width

    def _render_whole(self, max_side: int) -> PairWindow:
        height, width = shape = self._shape_within(max_side)
        if shape == self.grid.shape:
            return self.read(0, 0, *shape)
        scale = Affine.scale(self.grid.width / width, self.grid.height / height)
        with RASTERIO_LOCK:
            return _assemble(Box(0, 0, *shape), shape, lambda block: self._render(block, scale))

    def _render(self, block: Box, scale: Affine | None = None) -> PairWindow:
        to_grid = (scale or Affine.identity()) @ Affine.translation(block.col, block.row)
        shape = (block.height, block.width)
        observed = np.ones(shape, bool) if self._aoi is None else self._aoi.covers(to_grid, shape)
        if self._ignore is not None:
            observed &= ~self._ignore.covers(to_grid, shape)
        if not observed.any():
            return _unobserved(shape)
        correction = self.registration.correction
        before, before_observed = self._placement.before.render(correction @ to_grid, shape)
        after, after_observed = self._placement.after.render(to_grid, shape)
        observed &= before_observed & after_observed
        if not observed.all():
            before[~observed] = after[~observed] = 0
        return PairWindow(before, after, observed)


def open_scene(
    before: ImageLike, after: ImageLike, resolution: float, options: SceneOptions | None = None
) -> Scene:
    """Open two files, folders of tiles or arrays, to be read at ``resolution`` metres per pixel."""
    options = options or SceneOptions()
    if options.gsd is not None and not 0 < options.gsd < math.inf:
        raise SettingsError(
            "--gsd", f"{options.gsd:g} is not a pixel size", "give metres per pixel, such as 0.5"
        )
    orders = parse_bands(options.bands)
    earlier = open_picture(before, "the earlier image", orders[0])
    later = open_picture(after, "the later image", orders[1])
    placement = _place(earlier, later, resolution, options)
    placement.warnings += _band_warnings(earlier, orders[0]) + _band_warnings(later, orders[1])
    return Scene(placement, options)


def _place(before: Picture, after: Picture, resolution: float, options: SceneOptions) -> Placement:
    if before.header.georeferenced != after.header.georeferenced:
        plain, mapped = (after, before) if before.header.georeferenced else (before, after)
        raise ImageError(
            plain.input.name,
            f"has no georeference, while {mapped.input.name} has one",
            "give it a world file, or save both as plain images of the same ground",
        )
    if not after.header.georeferenced:
        return place_plain(before, after, resolution, options.gsd)
    from terradiff.imagery.place_mapped import place_mapped

    placement = place_mapped(before, after, resolution, options.aoi)
    if options.gsd is not None and not math.isclose(options.gsd, placement.gsd, rel_tol=0.05):
        placement.warnings.append(
            f"--gsd is ignored: the georeference gives {placement.gsd:.2f} m per pixel."
        )
    return placement


def _band_warnings(picture: Picture, order: BandOrder) -> list[str]:
    name, count = picture.input.name, len(picture.header.roles)
    if picture.grey:
        return [f"{name} is read as one grey band, and the model was trained on colour."]
    if order is None and count > 4 and not names_its_colours(picture.header):
        return [
            f"{name} does not say which of its {count} bands are red, green and blue. "
            "The first three are used; choose others with --bands."
        ]
    return []


def _region(path: Path | None, grid: Grid) -> Region | None:
    if path is None:
        return None
    from terradiff.imagery.vectors import Region

    return Region(path, grid)


def _unobserved(shape: tuple[int, int]) -> PairWindow:
    black = np.zeros((*shape, 3), np.uint8)
    return PairWindow(black, black.copy(), np.zeros(shape, bool))


def _assemble(box: Box, shape: tuple[int, int], render: Callable[[Box], PairWindow]) -> PairWindow:
    window = _unobserved((box.height, box.width))
    for block in blocks_over(box, shape):
        if shared := block.intersection(box):
            for target, source in zip(window, render(block), strict=True):
                target[shared.within(box).slices] = source[shared.within(block).slices]
    return window
