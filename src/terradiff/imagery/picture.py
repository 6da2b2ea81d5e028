"""One date's imagery as 8-bit RGB, from a file, a folder of tiles or an array."""

from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from terradiff.arrays import Flags, Rgb
from terradiff.imagery.bands import BandOrder, alpha_band, colour_bands, is_transparency
from terradiff.imagery.inputs import Input, open_folder, open_raster
from terradiff.imagery.ordinary import from_pillow
from terradiff.imagery.radiometry import Stretch, fit_stretch
from terradiff.imagery.raster import ArrayRaster, Box, Raster, Values

ImageLike = str | PathLike[str] | ArrayLike | Image.Image

_MOST_OPEN_FILES = 24
_SAMPLED_TILES = 16
_SAMPLED_PATCHES = 64
_PATCH = 64


class Picture:
    """Tiles that share one choice of bands and one stretch. A single file is one tile."""

    def __init__(self, tiles: list[Raster], source: Input, order: BandOrder = None) -> None:
        self.tiles = tiles
        self.input = source
        self.header = tiles[0].header
        self._colours = {tile: colour_bands(tile.header, order) for tile in tiles}
        self._open: dict[Raster, None] = {}

    @property
    def grey(self) -> bool:
        return len(self._colours[self.tiles[0]]) == 1 and self.header.palette is None

    def read(self, tile: Raster, box: Box, shrink: int = 1) -> tuple[Rgb, Flags]:
        """Part of a tile, and where it holds imagery. See ``Raster.read``."""
        values, present = self._read_values(tile, box, shrink)
        if tile.header.palette is not None:
            rgba = tile.header.palette.take(values[..., 0].astype(np.intp), axis=0, mode="clip")
            return rgba[..., :3], present & (rgba[..., 3] > 0)
        if values.shape[2] == 1:
            values = values.repeat(3, axis=2)
        if tile.header.dtype == np.uint8:
            return values.astype(np.uint8, copy=False), present
        return self._stretch.apply(values), present

    def close(self) -> None:
        for tile in self._open:
            tile.close()
        self._open.clear()

    def _read_values(self, tile: Raster, box: Box, shrink: int) -> tuple[Values, Flags]:
        colours = self._colours[tile]
        values, present = self._opened(tile).read(colours, box, shrink)
        if values.dtype.kind == "f":
            present &= np.isfinite(values).all(axis=2)
        if self._has_black_collar:
            present &= values.any(axis=2)
        alpha = alpha_band(tile.header, colours)
        if alpha is not None and self._alpha_is_transparency:
            present &= self._opened(tile).read([alpha], box, shrink)[0][..., 0] > 0
        return values, present

    def _opened(self, tile: Raster) -> Raster:
        """Note that a tile is in use, and close the one unused for longest."""
        self._open[tile] = self._open.pop(tile, None)
        if len(self._open) > _MOST_OPEN_FILES:
            oldest = next(iter(self._open))
            del self._open[oldest]
            oldest.close()
        return tile

    @cached_property
    def _stretch(self) -> Stretch:
        deep = [tile for tile in self.tiles if tile.header.dtype != np.uint8]
        sample = self._sample(_patches(deep))
        if len(sample) < _PATCH**2:  # The imagery is small, or a sliver that the patches missed.
            sample = self._sample(_overviews(deep))
        return fit_stretch(sample)

    def _sample(self, places: Iterator[tuple[Raster, Box, int]]) -> Values:
        """The values, (N, 3), of the imagery in those places. Untagged black fill is left out."""
        reads = (self._read_values(*place) for place in places)
        parts = [values[present & values.any(axis=2)] for values, present in reads]
        return np.concatenate([np.broadcast_to(part, (len(part), 3)) for part in parts])

    @cached_property
    def _alpha_is_transparency(self) -> bool:
        bands = {tile: alpha_band(tile.header, self._colours[tile]) for tile in self.tiles}
        tagged = {tile: band for tile, band in bands.items() if band is not None}
        parts = [
            self._opened(tile).read([tagged[tile]], box, shrink)[0].ravel()
            for tile, box, shrink in _patches(list(tagged))
        ]
        return is_transparency(np.concatenate(parts))

    @cached_property
    def _has_black_collar(self) -> bool:
        """Whether a photograph is framed in black that nothing marks as missing."""
        if not self.header.georeferenced or self.header.palette is not None:
            return False
        if not any(self._is_black(*corner) for corner in _corners(self.tiles)):
            return False
        levels = [
            np.unique(self._opened(tile).read(self._colours[tile], box, shrink)[0])
            for tile, box, shrink in _patches(self.tiles)
        ]
        return len(np.unique(np.concatenate(levels))) > 64

    def _is_black(self, tile: Raster, box: Box) -> bool:
        values, present = self._opened(tile).read(self._colours[tile], box)
        return bool(present.all() and not values.any())


def open_picture(image: ImageLike, name: str, order: BandOrder = None) -> Picture:
    """Open a file, folder or array. ``name`` stands for an array in messages."""
    if isinstance(image, str | PathLike):
        path = Path(image)
        tiles, files = open_folder(path) if path.is_dir() else open_raster(path)
        dates = [tile.header.date for tile in tiles if tile.header.date]
        return Picture(tiles, Input(str(path), path, max(dates, default=None), files), order)
    raster = (
        from_pillow(image, name) if isinstance(image, Image.Image) else ArrayRaster(image, name)
    )
    return Picture([raster], Input(name, content=raster), order)


def _spread(tiles: list[Raster]) -> list[Raster]:
    return tiles[:: -(-len(tiles) // _SAMPLED_TILES)]


def _patches(tiles: list[Raster]) -> Iterator[tuple[Raster, Box, int]]:
    """A lattice of small patches, so that statistics cost the same at any size of scene."""
    chosen = _spread(tiles)
    per_side = round((_SAMPLED_PATCHES / len(chosen)) ** 0.5)
    for tile in chosen:
        for row, height in _spans(tile.header.height, per_side):
            for col, width in _spans(tile.header.width, per_side):
                yield tile, Box(row, col, height, width), 1


def _spans(length: int, count: int) -> list[tuple[int, int]]:
    if length <= count * _PATCH:
        return [(0, length)]
    return [(int((index + 0.5) * length / count) - _PATCH // 2, _PATCH) for index in range(count)]


def _overviews(tiles: list[Raster]) -> Iterator[tuple[Raster, Box, int]]:
    for tile in _spread(tiles):
        shrink = -(-max(tile.header.height, tile.header.width) // 512)
        yield tile, Box(0, 0, *tile.header.shape_at(shrink)), shrink


def _corners(tiles: list[Raster]) -> Iterator[tuple[Raster, Box]]:
    for tile in _spread(tiles):
        height, width = min(tile.header.height, 4), min(tile.header.width, 4)
        for row in (0, tile.header.height - height):
            for col in (0, tile.header.width - width):
                yield tile, Box(row, col, height, width)
