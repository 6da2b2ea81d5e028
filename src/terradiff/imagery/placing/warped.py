"""One date's mosaic, placed on a grid."""

from collections.abc import Iterator, Sequence

import numpy as np
from affine import Affine

from terradiff.arrays import Flags, Rgb, Shape
from terradiff.geo.projection import Projection
from terradiff.imagery.pixels.mosaic import Mosaic
from terradiff.imagery.placing.warp import warp
from terradiff.imagery.sources.raster import Raster


class SheetGroup:
    """Sheets in one CRS, with the projection that takes the grid's pixels into it."""

    def __init__(self, sheets: Sequence[Raster], project: Projection) -> None:
        self._sheets = sheets
        self._project = project
        corners = np.array([sheet.header.corners for sheet in sheets])
        self._low, self._high = corners.min(axis=1), corners.max(axis=1)

    def under(self, to_grid: Affine, shape: Shape) -> Iterator[tuple[Raster, Affine]]:
        """The sheets near a block, each with the map from the block's pixels to its own."""
        height, width = shape
        # The margin takes in sheets that only the resampling kernel reaches.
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
            yield self._sheets[index], ~self._sheets[index].header.transform @ to_map


class WarpedMosaic:
    """A mosaic that can be rendered anywhere on the grid."""

    def __init__(self, mosaic: Mosaic, groups: Sequence[SheetGroup], gsd: float) -> None:
        self.mosaic = mosaic
        mosaic.gsd = gsd
        self._groups = groups

    def covers(self, to_grid: Affine, shape: Shape) -> bool:
        """Whether any sheet lies near a block. No pixel is read."""
        return any(any(group.under(to_grid, shape)) for group in self._groups)

    def render(self, to_grid: Affine, shape: Shape) -> tuple[Rgb, Flags]:
        """A block whose pixels ``to_grid`` maps to the grid's, and where it is observed."""
        sheets = (placed for group in self._groups for placed in group.under(to_grid, shape))
        return warp(self.mosaic, sheets, shape)
