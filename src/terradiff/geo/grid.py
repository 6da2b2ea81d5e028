"""A lattice of pixels on the ground: from pixels to places on the map, and to square metres."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS
from shapely import Geometry

from terradiff.arrays import Doubles
from terradiff.geo.box import Box
from terradiff.geo.projection import (
    apply,
    from_corners,
    metres_per_unit,
    projection,
    transform_all,
)


@dataclass(frozen=True)
class Grid:
    height: int
    width: int
    transform: Affine
    """From (col, row) to the map. Without a CRS, the map is the later image's pixels."""
    crs: CRS | None
    resolution: float
    """A pixel's side on the ground, in metres, at the grid's centre."""
    gsd: float
    """The same for a pixel of the later image."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def box(self) -> Box:
        return Box(0, 0, *self.shape)

    @cached_property
    def wkt(self) -> str | None:
        return None if self.crs is None else self.crs.to_wkt(version="WKT2")

    @property
    def on_globe(self) -> bool:
        """Whether places have a longitude and latitude, which those of a local grid do not."""
        return self.crs is not None and (self.crs.is_projected or self.crs.is_geographic)

    @property
    def to_gis(self) -> Affine:
        """From the map to the files. A GIS hangs an image with no georeference below y = 0."""
        return Affine.scale(1, -1) if self.crs is None else Affine.identity()

    @property
    def from_metres(self) -> Affine:
        """From metres east and south of the corner to (col, row)."""
        return Affine.scale(1 / self.resolution)

    @cached_property
    def area_lattice(self) -> Doubles:
        """(3, 3): a pixel's true m² at the corners, sides and centre. Maps distort areas."""
        units = abs(self.transform.determinant)
        if self.crs is None:
            return np.full((3, 3), units * self.gsd**2)
        rows, cols = np.meshgrid(*(np.linspace(0, side, 3) for side in self.shape), indexing="ij")
        points = apply(self.transform, np.column_stack([cols.ravel(), rows.ravel()]))
        return np.reshape([units * metres_per_unit(self.crs, at).prod() for at in points], (3, 3))

    def pixel_areas(self, rows: Doubles, cols: Doubles) -> Doubles:
        """The m² of the pixel at each place, interpolated over the lattice."""
        down, across = (
            (1 - np.abs(2 * places[:, None] / side - np.arange(3))).clip(min=0)
            for places, side in zip((rows, cols), self.shape, strict=True)
        )
        return np.einsum("nr,rc,nc->n", down, self.area_lattice, across)

    def area_of(self, geometry: Geometry) -> float:
        """The m² on the ground of a shape on the map, to a tenth."""
        col, row = ~self.transform @ geometry.centroid.coords[0]
        pixels = geometry.area / abs(self.transform.determinant)
        return round(float(pixels * self.pixel_areas(np.array([row]), np.array([col]))[0]), 1)

    def onto(self, other: "Grid") -> Affine:
        """From these pixels to the other's. Between two CRSs it holds for a small image only."""
        corners = apply(
            self.transform, np.array([(0, 0), (self.width, 0), (0, self.height)], float)
        )
        if self.crs is not None and other.crs is not None:
            corners = projection(self.crs, other.crs, "The image")(corners)
        return from_corners(apply(~other.transform, corners), self.width, self.height)

    def to_map(self, geometries: Sequence[Geometry]) -> list[Geometry]:
        return list(shapely.orient_polygons(transform_all(geometries, self.transform)))

    def to_pixels(self, geometries: Sequence[Geometry]) -> list[Geometry]:
        return list(transform_all(geometries, ~self.transform))
