"""One date's picture, placed on a grid."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from terradiff.arrays import Flags, Rgb
from terradiff.imagery.picture import Picture
from terradiff.imagery.raster import Box, Raster
from terradiff.imagery.warp import Shape, warp

Points = NDArray[np.float64]
"""(..., 2) of x and y."""

Projection = Callable[[Points], Points]

BLOCK = 256
"""The side of the squares in which a grid is rendered."""


class TileGroup:
    """Tiles in one CRS, with the projection that takes the grid's pixels into it."""

    def __init__(self, tiles: Sequence[Raster], project: Projection) -> None:
        self._tiles = tiles
        self._project = project
        corners = np.array([tile.header.corners for tile in tiles])
        self._low, self._high = corners.min(axis=1), corners.max(axis=1)

    def under(self, to_grid: Affine, shape: Shape) -> Iterator[tuple[Raster, Affine]]:
        """The tiles near a block, each with the map from the block's pixels to its own."""
        height, width = shape
        # The margin takes in tiles that only the resampling kernel reaches.
        margin = 16
        outline = np.array([(x, y) for y in (0, height) for x in (0, width)], float)
        mapped = self._project(np.array([to_grid @ tuple(point) for point in outline]))
        if not np.isfinite(mapped).all():
            return
        across = (mapped[1] - mapped[0] + mapped[3] - mapped[2]) / (2 * width)
        down = (mapped[2] - mapped[0] + mapped[3] - mapped[1]) / (2 * height)
        origin = mapped.mean(axis=0) - (across * width + down * height) / 2
        to_map = Affine(*np.column_stack([across, down, origin]).ravel().tolist())
        reach = margin * (np.abs(across) + np.abs(down))
        near = (self._low < mapped.max(axis=0) + reach) & (self._high > mapped.min(axis=0) - reach)
        for index in np.flatnonzero(near.all(axis=1)).tolist():
            yield self._tiles[index], ~self._tiles[index].header.transform @ to_map


class Layer:
    """A picture that can be rendered anywhere on the grid."""

    def __init__(self, picture: Picture, groups: Sequence[TileGroup]) -> None:
        self.picture = picture
        self._groups = groups

    def render(self, to_grid: Affine, shape: Shape) -> tuple[Rgb, Flags]:
        """A block whose pixels ``to_grid`` maps to the grid's, and where it is observed."""
        tiles = (placed for group in self._groups for placed in group.under(to_grid, shape))
        return warp(self.picture, tiles, shape)


def plain_layer(picture: Picture, shape: Shape) -> Layer:
    """Stretch a picture that has no georeference over the whole of a grid."""
    scale = np.array(upright_shape(picture)[::-1]) / shape[::-1]
    return Layer(picture, [TileGroup(picture.tiles, lambda points: points * scale)])


def upright_shape(picture: Picture) -> Shape:
    width, height = np.ptp(picture.header.corners, axis=0)
    return round(height), round(width)


def blocks_over(box: Box, shape: Shape) -> Iterator[Box]:
    """The blocks of a grid of that shape that ``box`` touches, row by row."""
    whole = Box(0, 0, *shape)
    if (inside := box.intersection(whole)) is None:
        return
    for row in range(inside.row // BLOCK * BLOCK, inside.row + inside.height, BLOCK):
        for col in range(inside.col // BLOCK * BLOCK, inside.col + inside.width, BLOCK):
            yield Box(row, col, min(BLOCK, whole.height - row), min(BLOCK, whole.width - col))
