"""Laying two georeferenced mosaics on one north-up grid over the ground that they share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS
from shapely import Geometry

from terradiff.errors import ImageError
from terradiff.geo.grid import Grid
from terradiff.geo.projection import (
    LOCAL_METRES,
    LONLAT,
    Points,
    Projection,
    apply,
    could_be_lonlat,
    metres_per_unit,
    projection,
    unwrapped,
    utm_zone,
)
from terradiff.geo.vectors import read_polygons
from terradiff.imagery.pixels.mosaic import Mosaic
from terradiff.imagery.placing.placement import Overlap, Placement, check_detail, check_size
from terradiff.imagery.placing.warped import SheetGroup, WarpedMosaic
from terradiff.imagery.sources.raster import Header, Raster
from terradiff.imagery.sources.services.tiles import TileService
from terradiff.notices import Notice
from terradiff.options import PathName


@dataclass
class _Georeferenced:
    """A mosaic, with a CRS for every sheet."""

    mosaic: Mosaic
    fallback: CRS
    """For sheets that name none."""

    @property
    def name(self) -> str:
        return self.mosaic.source.name

    @property
    def crs(self) -> CRS:
        """That of the first sheet."""
        return self.mosaic.header.crs or self.fallback

    @cached_property
    def gsd(self) -> float:
        header = self.mosaic.header
        scale = metres_per_unit(self.crs, header.corners.mean(axis=0))
        if not np.isfinite(scale).all():
            raise ImageError(
                self.name,
                "its coordinates lie outside its coordinate system",
                "assign it its true CRS, for example with gdal_edit -a_srs or in QGIS",
            )
        return math.sqrt(abs(header.transform.determinant) * scale.prod())

    def footprint(self, target: CRS, near_x: float) -> Geometry:
        """Its outline, on the same side of 180° as ``near_x``."""
        outlines = []
        for crs, sheets in self._by_crs(self.mosaic.source.sheets):
            # Straight edges curve in another projection, so each is cut into pieces.
            steps = np.linspace(0, 1, 1 if crs == target else 8, endpoint=False)[:, None]
            corners = np.array([sheet.header.corners for sheet in sheets])[:, :, None]
            rings = corners + (np.roll(corners, -1, axis=1) - corners) * steps
            rings = projection(crs, target, self.name)(rings.reshape(len(sheets), -1, 2))
            rings = unwrapped(rings, target, near_x)
            outlines.extend(shapely.polygons(rings[np.isfinite(rings).all(axis=(1, 2))]))
        return shapely.union_all(shapely.make_valid(outlines))

    def warped(self, grid: Grid) -> WarpedMosaic:
        groups = [
            SheetGroup(sheets, self._from_grid(grid, crs, sheets[0].header.transform.c))
            for crs, sheets in self._by_crs(self.mosaic.sheets)
        ]
        return WarpedMosaic(self.mosaic, groups, self.gsd)

    def _by_crs(self, sheets: Iterable[Raster]) -> Iterable[tuple[CRS, list[Raster]]]:
        groups: dict[tuple[str, bool], tuple[CRS, list[Raster]]] = {}
        for sheet in sheets:
            crs = sheet.header.crs or self.fallback
            across_180 = sheet.header.transform.c * self.mosaic.header.transform.c < -(90**2)
            groups.setdefault((crs.wkt, across_180), (crs, []))[1].append(sheet)
        return groups.values()

    def _from_grid(self, grid: Grid, crs: CRS, near_x: float) -> Projection:
        project = projection(grid.crs, crs, self.name)
        return lambda points: unwrapped(project(apply(grid.transform, points)), crs, near_x)


def place_georeferenced(
    mosaics: Sequence[Mosaic],
    resolution: float | None,
    given_gsd: float | None,
    aoi: PathName | None,
) -> Placement:
    """Choose the grid over all ground that two dates share.

    It is in the last image's CRS, or in its UTM zone if that is in degrees.
    """
    fallback, notices = _fallback_crs(mosaics, given_gsd)
    dates = [_Georeferenced(mosaic, fallback) for mosaic in mosaics]
    _narrow_services(dates, resolution, aoi)
    later, after = dates[-1], mosaics[-1]
    gsd, resolution = later.gsd, resolution or later.gsd
    notices += [each for date in dates for each in check_detail(date.name, date.gsd, resolution)]
    if given_gsd is not None and not math.isclose(given_gsd, gsd, rel_tol=0.05):
        finding = f"The georeference gives {gsd:.2f} m per pixel."
        notices.append(Notice("pixel_size", finding, "--gsd is ignored."))
    crs, near_x = later.crs, after.header.transform.c
    if crs.is_geographic:
        crs = utm_zone(crs, _centre(later.footprint(crs, near_x)), later.name)
    footprints = [date.footprint(crs, near_x) for date in dates]
    shared = shapely.union_all([a & b for a, b in combinations(footprints, 2)] or footprints)
    names = " and ".join(date.name for date in dates)
    if any((shared & each).area <= 1e-9 * min(f.area for f in footprints) for each in footprints):
        raise ImageError(
            names, "they do not overlap", "give images of one place, and check the CRS of each"
        )
    wanted = shared if aoi is None else _within_aoi(shared, Path(aoi), crs)
    scale = metres_per_unit(crs, _centre(wanted))
    # In step with the later image's pixels, so that one at the model's resolution is not blurred.
    anchor = after.header.corners[0] if crs == later.crs else np.zeros(2)
    pixel_width, pixel_height = (resolution / scale).tolist()
    lattice = Affine.translation(*anchor.tolist()) @ Affine.scale(pixel_width, -pixel_height)
    grid = _grid_over(wanted, lattice, crs, resolution, gsd)
    check_size(names, grid)
    fractions = (min(1.0, shared.area / each.area) for each in (footprints[0], footprints[-1]))
    overlap = Overlap(float(wanted.area * scale.prod() / 1e6), *fractions)
    header = after.header
    native = Grid(header.height, header.width, header.transform, later.crs, gsd, gsd)
    return Placement(grid, [date.warped(grid) for date in dates], overlap, native, notices=notices)


def _narrow_services(
    dates: Sequence[_Georeferenced], gsd: float | None, aoi: PathName | None
) -> None:
    """A tile service is read only where the other dates lie, within ``aoi``."""
    files = [date for date in dates if not isinstance(date.mosaic.sheets[0], TileService)]
    for date in dates:
        if isinstance(service := date.mosaic.sheets[0], TileService):
            area = shapely.Polygon(service.whole.corners)
            if files:
                area &= shapely.union_all([each.footprint(date.crs, 0) for each in files])
            if area.is_empty:
                cause = "does not reach the other date's ground"
                raise ImageError(date.name, cause, "check the layer, and the CRS of each")
            service.narrow(area if aoi is None else _within_aoi(area, Path(aoi), date.crs), gsd)


def _fallback_crs(mosaics: Sequence[Mosaic], gsd: float | None) -> tuple[CRS, list[Notice]]:
    """The CRS for sheets that name none, and that guess if there are any."""
    headers = [sheet.header for mosaic in mosaics[::-1] for sheet in mosaic.source.sheets]
    named = next((header for header in headers if header.crs), None)
    unnamed = next((header for header in headers if not header.crs), None)
    if unnamed is None:
        return LOCAL_METRES, []
    if could_be_lonlat(unnamed.corners) and abs(unnamed.transform.determinant) < 1e-7:
        crs, guess = LONLAT, "WGS 84 degrees"
    elif named is not None:
        crs, guess = named.crs, f"in that of {named.name}"
    else:
        return _local_crs(unnamed, gsd), []
    taken = f"{unnamed.name} names no CRS. Its coordinates are taken to be {guess}."
    return crs, [Notice("units", f"{taken} If they are not, put a .prj file beside it.")]


def _local_crs(header: Header, gsd: float | None) -> CRS:
    """A CRS off the globe, in whatever unit gives the sheet's pixels that size."""
    if gsd is None:
        raise ImageError(
            header.name,
            "names no CRS, so its coordinates could be metres or feet",
            "put a .prj file beside it, or give the metres per pixel (--gsd)",
        )
    unit = gsd / math.sqrt(abs(header.transform.determinant))
    if math.isclose(unit, 1, rel_tol=1e-3):
        return LOCAL_METRES
    return CRS.from_wkt(f'LOCAL_CS["Unknown",UNIT["unknown",{unit:.12g}]]')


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


def _grid_over(area: Geometry, lattice: Affine, crs: CRS, resolution: float, gsd: float) -> Grid:
    """The pixels of the lattice that lie within the area's bounds, or very nearly."""
    (west, south), (east, north) = apply(~lattice, np.reshape(area.bounds, (2, 2)))
    left, top = math.ceil(west - 0.1), math.ceil(north - 0.1)
    right, bottom = math.floor(east + 0.1), math.floor(south + 0.1)
    transform = lattice @ Affine.translation(left, top)
    return Grid(max(1, bottom - top), max(1, right - left), transform, crs, resolution, gsd)
