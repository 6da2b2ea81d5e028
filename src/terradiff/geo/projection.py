"""Moving points between coordinate systems, and measuring the ground in them."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyproj
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj.exceptions import ProjError
from rasterio.crs import CRS

from terradiff.errors import ImageError

Points = NDArray[np.float64]
"""(..., 2) of x and y."""

Projection = Callable[[Points], Points]

LONLAT = CRS.from_wkt(
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],'
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],'
    'AXIS["Latitude",NORTH],AXIS["Longitude",EAST],AUTHORITY["EPSG","4326"]]'
)
"""Spelled out, since PROJ's database may be another program's until a file is opened."""
LOCAL_METRES = CRS.from_wkt('LOCAL_CS["Unknown",UNIT["metre",1]]')
"""Stands for the coordinates of world files that name no CRS."""

_TRUE_TO_SCALE = 0.002
"""UTM and national grids are this close to the ground, so that their metres count as true."""


def projection(source: CRS, target: CRS, name: str) -> Projection:
    """A function from (..., 2) of x and y in one CRS to the other. ``name`` is for messages."""
    if source == target:
        return lambda points: points
    try:
        transformer = _transformer(source.to_wkt(version="WKT2"), target.to_wkt(version="WKT2"))
    except ProjError as error:
        raise ImageError(
            name,
            "its coordinate system cannot be converted to that of the other inputs",
            "assign each its true CRS, for example with gdal_edit -a_srs or in QGIS",
        ) from error
    return lambda points: np.stack(transformer.transform(points[..., 0], points[..., 1]), axis=-1)


def apply(transform: Affine, points: Points) -> Points:
    matrix = np.reshape(transform[:6], (2, 3))
    return points @ matrix[:, :2].T + matrix[:, 2]


def from_corners(corners: Points, width: int, height: int) -> Affine:
    """From (col, row) to where a picture's top left, top right and bottom left corners lie."""
    origin, right, down = corners
    axes = (right - origin) / width, (down - origin) / height
    return Affine(*np.column_stack([*axes, origin]).ravel().tolist())


def transform_all(geometries: Sequence[shapely.Geometry], affine: Affine) -> NDArray[Any]:
    return shapely.transform(np.array(geometries, object), lambda points: apply(affine, points))


def unwrapped(points: Points, crs: CRS, near_x: float) -> Points:
    """Carry x on past 180°, so that ground across that line stays in one piece."""
    if (turn := _turn(crs.wkt)) is None:
        return points
    with np.errstate(invalid="ignore"):
        return points - np.round((points[..., :1] - near_x) / turn) * (turn, 0)


def could_be_lonlat(points: Points) -> bool:
    return bool((np.abs(points) <= (360, 90)).all())


def utm_zone(crs: CRS, point: Points, name: str) -> CRS:
    """The WGS 84 UTM zone that holds a point."""
    longitude, latitude = projection(crs, LONLAT, name)(point)
    return CRS.from_epsg((32601 if latitude >= 0 else 32701) + int((longitude + 180) % 360 // 6))


def metres_per_unit(crs: CRS, point: Points) -> Points:
    """The ground length of one unit of x and of one of y at a point. NaN if it is off the globe.

    The two multiply to the true area, also where the projection's axes are skewed.
    """
    system = pyproj.CRS.from_wkt(crs.to_wkt(version="WKT2"))
    nominal = np.full(2, system.axis_info[0].unit_conversion_factor)
    ellipsoid = system.get_geod()
    if ellipsoid is None or system.geodetic_crs is None:
        return nominal
    step = 1e-4 if system.is_geographic else 10 / nominal[0]
    to_angles = _transformer(system.to_wkt(), system.geodetic_crs.to_wkt())
    degrees = np.degrees(system.geodetic_crs.axis_info[0].unit_conversion_factor)
    x, y = (point + np.array([(0, 0), (step, 0), (0, step)])).T
    lon, lat = np.array(to_angles.transform(x, y)) * degrees
    bearings, _, lengths = ellipsoid.inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])
    true = lengths / step * np.sqrt(abs(np.sin(np.radians(bearings[0] - bearings[1]))))
    return nominal if np.abs(true / nominal - 1).max() < _TRUE_TO_SCALE else true


@lru_cache(maxsize=32)
def _turn(wkt: str) -> float | None:
    """By how much x differs after a turn round the globe, where a map has such an edge."""
    crs = CRS.from_wkt(wkt)
    if crs.is_geographic:
        return math.tau / crs.units_factor[1]
    return math.tau * 6_378_137 if crs == CRS.from_epsg(3857) else None


@lru_cache(maxsize=32)
def _transformer(source_wkt: str, target_wkt: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(source_wkt, target_wkt, always_xy=True)
