"""From the scene's pixels to places on the map and to square metres on the ground."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from shapely import Geometry

from terradiff.imagery.projection import apply, metres_per_unit
from terradiff.imagery.scene import Scene

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Ground:
    shape: tuple[int, int]
    transform: Affine
    """From (col, row) to the map, or without a CRS to the later image's pixels."""
    lattice: Doubles
    """(3, 3): a pixel's true m² at the scene's corners, sides and centre. Maps distort areas."""
    crs: str | None = None
    """As WKT."""
    on_globe: bool = False
    """Whether places have a longitude and latitude, which those of a local grid do not."""

    @classmethod
    def of(cls, scene: Scene) -> Self:
        grid = scene.grid
        units = abs(grid.transform.determinant)
        if grid.crs is None:
            return cls(grid.shape, grid.transform, np.full((3, 3), units * scene.gsd**2))
        rows, cols = np.meshgrid(*(np.linspace(0, side, 3) for side in grid.shape), indexing="ij")
        points = apply(grid.transform, np.column_stack([cols.ravel(), rows.ravel()]))
        areas = [units * metres_per_unit(grid.crs, point).prod() for point in points]
        crs = grid.crs.to_wkt(version="WKT2")
        return cls(
            grid.shape, grid.transform, np.reshape(areas, (3, 3)), crs, grid.crs.is_projected
        )

    @property
    def to_gis(self) -> Affine:
        """From the map to the files. A GIS hangs an image with no georeference below y = 0."""
        return Affine.scale(1, -1) if self.crs is None else Affine.identity()

    @property
    def resolution(self) -> float:
        """A pixel's side in metres, at the centre."""
        return float(np.sqrt(self.lattice[1, 1]))

    def pixel_areas(self, rows: Doubles, cols: Doubles) -> Doubles:
        """The m² of the pixel at each place, interpolated over the lattice."""
        down, across = (
            (1 - np.abs(2 * places[:, None] / side - np.arange(3))).clip(min=0)
            for places, side in zip((rows, cols), self.shape, strict=True)
        )
        return np.einsum("nr,rc,nc->n", down, self.lattice, across)

    def to_map(self, geometries: Sequence[Geometry]) -> list[Geometry]:
        return list(shapely.orient_polygons(transform_all(geometries, self.transform)))

    def to_pixels(self, geometries: Sequence[Geometry]) -> list[Geometry]:
        return list(transform_all(geometries, ~self.transform))


def transform_all(geometries: Sequence[Geometry], affine: Affine) -> NDArray[Any]:
    return shapely.transform(np.array(geometries, object), lambda points: apply(affine, points))
