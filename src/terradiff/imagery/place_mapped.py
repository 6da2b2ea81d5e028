"""Laying two georeferenced pictures on one north-up grid over the ground that they share."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS
from shapely import Geometry

from terradiff.errors import ImageError
from terradiff.imagery.grid import Grid, Overlap, Placement, check_detail, check_size
from terradiff.imagery.layer import Layer, Points, Projection, TileGroup
from terradiff.imagery.picture import Picture
from terradiff.imagery.projection import (
    LOCAL_METRES,
    LONLAT,
    apply,
    could_be_lonlat,
    metres_per_unit,
    projection,
    utm_zone,
)
from terradiff.imagery.raster import Raster
from terradiff.imagery.vectors import read_polygons


@dataclass
class _Mapped:
    """A picture whose every tile has a CRS."""

    picture: Picture
    groups: list[tuple[CRS, list[Raster]]]

    @property
    def name(self) -> str:
        return self.picture.input.name

    @property
    def crs(self) -> CRS:
        """That of the first tile."""
        return self.groups[0][0]

    def gsd(self) -> float:
        header = self.picture.header
        scale = metres_per_unit(self.crs, header.corners.mean(axis=0))
        if not np.isfinite(scale).all():
            raise ImageError(
                self.name,
                "its coordinates lie outside its coordinate system",
                "assign it its true CRS, for example with gdal_edit -a_srs or in QGIS",
            )
        return math.sqrt(abs(header.transform.determinant) * scale.prod())

    def footprint(self, target: CRS) -> Geometry:
        # Straight edges curve in another projection, so each is cut into pieces.
        steps = np.linspace(0, 1, 8, endpoint=False)[:, None]
        outlines = []
        for crs, tiles in self.groups:
            corners = np.array([tile.header.corners for tile in tiles])[:, :, None]
            rings = corners + (np.roll(corners, -1, axis=1) - corners) * steps
            rings = projection(crs, target, self.name)(rings.reshape(len(tiles), -1, 2))
            outlines.extend(shapely.polygons(rings[np.isfinite(rings).all(axis=(1, 2))]))
        return shapely.union_all(shapely.make_valid(outlines))

    def layer(self, grid: Grid) -> Layer:
        groups = [TileGroup(tiles, self._from_grid(grid, crs)) for crs, tiles in self.groups]
        return Layer(self.picture, groups)

    def _from_grid(self, grid: Grid, crs: CRS) -> Projection:
        project = projection(grid.crs, crs, self.name)
        return lambda points: project(apply(grid.transform, points))


def place_mapped(before: Picture, after: Picture, resolution: float, aoi: Path | None) -> Placement:
    """Choose the grid: the later image's CRS, or its UTM zone if that is in degrees."""
    fallback, warnings = _fallback_crs(before, after)
    earlier, later = _with_crs(before, fallback), _with_crs(after, fallback)
    gsd = later.gsd()
    warnings += check_detail(earlier.name, earlier.gsd(), resolution)
    warnings += check_detail(later.name, gsd, resolution)
    crs = later.crs
    if crs.is_geographic:
        crs = utm_zone(crs, _centre(later.footprint(crs)), later.name)
    footprints = earlier.footprint(crs), later.footprint(crs)
    shared = shapely.intersection(*footprints)
    names = f"{earlier.name} and {later.name}"
    if shared.area < 1e-9 * min(footprint.area for footprint in footprints) or shared.is_empty:
        raise ImageError(
            names, "they do not overlap", "give two images of one place, and check the CRS of each"
        )
    wanted = shared if aoi is None else _within_aoi(shared, aoi, crs)
    scale = metres_per_unit(crs, _centre(wanted))
    # In step with the later image's pixels, so that one at the model's resolution is not blurred.
    anchor = after.header.corners[0] if crs == later.crs else np.zeros(2)
    pixel_width, pixel_height = (resolution / scale).tolist()
    lattice = Affine.translation(*anchor.tolist()) @ Affine.scale(pixel_width, -pixel_height)
    grid = _grid_over(wanted, lattice, crs, resolution)
    check_size(names, grid)
    fractions = (min(1.0, shared.area / footprint.area) for footprint in footprints)
    overlap = Overlap(float(wanted.area * scale.prod() / 1e6), *fractions)
    return Placement(grid, earlier.layer(grid), later.layer(grid), overlap, gsd, False, warnings)


def _fallback_crs(before: Picture, after: Picture) -> tuple[CRS, list[str]]:
    """The CRS for tiles that name none, and a warning if there are any."""
    headers = [tile.header for picture in (after, before) for tile in picture.tiles]
    named = next((header for header in headers if header.crs), None)
    unnamed = next((header for header in headers if not header.crs), None)
    if unnamed is None:
        return LOCAL_METRES, []
    if could_be_lonlat(unnamed.corners) and abs(unnamed.transform.determinant) < 1e-7:
        crs, guess = LONLAT, "WGS 84 degrees"
    elif named is not None:
        crs, guess = named.crs, f"in that of {named.name}"
    else:
        crs, guess = LOCAL_METRES, "metres"
    return crs, [f"{unnamed.name} names no CRS. Its coordinates are taken to be {guess}."]


def _with_crs(picture: Picture, fallback: CRS) -> _Mapped:
    groups: dict[str, tuple[CRS, list[Raster]]] = {}
    for tile in picture.tiles:
        crs = tile.header.crs or fallback
        groups.setdefault(crs.wkt, (crs, []))[1].append(tile)
    return _Mapped(picture, list(groups.values()))


def _within_aoi(shared: Geometry, aoi: Path, crs: CRS) -> Geometry:
    wanted = shared.intersection(shapely.union_all(read_polygons(aoi, crs).geometries))
    if wanted.area == 0:
        raise ImageError(
            aoi,
            "none of its polygons lies on ground that both images cover",
            "draw the area over the images, and check its CRS",
        )
    return wanted


def _centre(area: Geometry) -> Points:
    return np.reshape(area.bounds, (2, 2)).mean(axis=0)


def _grid_over(area: Geometry, lattice: Affine, crs: CRS, resolution: float) -> Grid:
    """The pixels of the lattice that lie within the area's bounds, or very nearly."""
    (west, south), (east, north) = apply(~lattice, np.reshape(area.bounds, (2, 2)))
    left, top = math.ceil(west - 0.1), math.ceil(north - 0.1)
    right, bottom = math.floor(east + 0.1), math.floor(south + 0.1)
    transform = lattice @ Affine.translation(left, top)
    return Grid(max(1, bottom - top), max(1, right - left), transform, crs, resolution)
