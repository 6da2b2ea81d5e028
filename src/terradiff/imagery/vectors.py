"""Polygons from a vector file, in the grid's coordinates."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.features import geometry_mask

from terradiff.arrays import Flags
from terradiff.errors import ImageError
from terradiff.imagery.grid import Grid
from terradiff.imagery.projection import LONLAT, apply, could_be_lonlat, projection


@dataclass(frozen=True)
class Polygons:
    """The features of one layer that have an area, in the file's order."""

    geometries: NDArray[np.object_]
    """Valid two-dimensional polygons and multipolygons."""
    attributes: dict[str, NDArray[Any]]
    """For each field, one value per geometry."""


def read_polygons(path: Path, crs: CRS | None) -> Polygons:
    """Read the first polygon layer of a GeoPackage, shapefile, GeoJSON or other vector file.

    It is reprojected to ``crs``, which is the grid's. A file that names no CRS is taken to be in
    that one, unless its coordinates could be degrees.
    """
    if crs is None:
        raise ImageError(
            path,
            "cannot be placed on images that have no georeference",
            "leave it out, or give the images world files",
        )
    own_crs, polygons = _read_layer(path)
    if own_crs is None:
        points = shapely.get_coordinates(polygons.geometries)
        on_globe = crs.is_projected or crs.is_geographic
        own_crs = LONLAT if on_globe and could_be_lonlat(points) else crs
    geometries = polygons.geometries
    if own_crs != crs:
        # Long straight edges curve in another projection.
        longest = np.maximum(
            shapely.length(geometries) / 32, 1e-3 if own_crs.is_geographic else 100
        )
        project = projection(own_crs, crs, str(path))
        geometries = shapely.transform(shapely.segmentize(geometries, longest), project)
    if not np.isfinite(shapely.get_coordinates(geometries)).all():
        raise ImageError(
            path,
            "some of its coordinates cannot be converted to the images' CRS",
            "check the CRS that it names (GeoJSON means degrees), or cut it down to the scene",
        )
    valid = shapely.make_valid(geometries, method="structure", keep_collapsed=False)
    return Polygons(valid, polygons.attributes)


class Region:
    """The ground that a vector file's polygons cover."""

    def __init__(self, path: Path, grid: Grid) -> None:
        geometries = read_polygons(path, grid.crs).geometries
        in_pixels = shapely.transform(geometries, lambda points: apply(~grid.transform, points))
        self._tree = shapely.STRtree(in_pixels)

    def covers(self, to_grid: Affine, shape: tuple[int, int]) -> Flags:
        """Which of a block's pixel centres lie within it."""
        bounds = (*(to_grid @ (-1, -1)), *(to_grid @ (shape[1] + 1, shape[0] + 1)))
        near = self._tree.geometries[self._tree.query(shapely.box(*bounds))]
        parts = [part for part in shapely.clip_by_rect(near, *bounds) if part.area > 0]
        if not parts:
            return np.zeros(shape, bool)
        with warnings.catch_warnings(action="ignore"):  # The first block's map is the identity.
            return geometry_mask(parts, shape, to_grid, invert=True)


def _read_layer(path: Path) -> tuple[CRS | None, Polygons]:
    from pyogrio import errors, list_layers, raw

    if not path.exists():
        raise ImageError(path, "there is no such file", "check the path")
    try:
        with warnings.catch_warnings(action="ignore"):
            names = [name for name, kind in list_layers(path.absolute()) if kind is not None]
            layers = (raw.read(path.absolute(), layer=name, force_2d=True) for name in names)
            return _first_with_polygons(path, layers)
    except (errors.DataSourceError, errors.DataLayerError, errors.CRSError) as error:
        raise ImageError(
            path,
            "is not a vector file that can be read",
            "give a GeoPackage, a GeoJSON file, or a shapefile with its .shx and .dbf",
        ) from error


def _first_with_polygons(path: Path, layers: Any) -> tuple[CRS | None, Polygons]:
    has_features = False
    for meta, _, wkb, columns in layers:
        geometries = shapely.from_wkb(wkb, on_invalid="fix")
        has_features |= len(geometries) > 0
        keep = shapely.get_dimensions(geometries) == 2
        keep &= ~shapely.is_empty(geometries)
        if keep.any():
            fields = zip(meta["fields"], columns, strict=True)
            attributes = {str(name): column[keep] for name, column in fields}
            crs = CRS.from_user_input(meta["crs"]) if meta["crs"] else None
            return crs, Polygons(geometries[keep], attributes)
    if has_features:
        raise ImageError(path, "holds no polygons", "draw areas, not points or lines")
    return None, Polygons(np.empty(0, object), {})
