"""Polygons from a vector file, in the grid's coordinates."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from terradiff.geo.grid import Grid
from terradiff.geo.layers import FileLayer, list_layers, not_vectors, read_features, reading_vectors
from terradiff.geo.projection import LONLAT, could_be_lonlat, projection
from terradiff.geo.quiet import ignoring_warnings
from terradiff.language.phrases import count
from terradiff.notices import Notice
from terradiff.tabular.tables import TABLE_SUFFIXES, read_table
from terradiff.tabular.text import suffix_of

_COLLECTION = shapely.GeometryType.GEOMETRYCOLLECTION
_OUTLINE = ("WKT", "the_geom", "geometry", "geom", "shape")
"""The headings under which a table holds its outlines, as well-known text."""


@dataclass(frozen=True)
class Polygons:
    """The features of one layer that have an area, in the file's order."""

    geometries: NDArray[np.object_]
    """Valid two-dimensional polygons and multipolygons."""
    attributes: dict[str, NDArray[Any]]
    """For each field, one value per geometry. A gap is None, but NaN in floats and NaT in dates."""
    layer: str | None = None
    """None for an empty file, and for several folders of a KML file."""
    crs_assumed: bool = False
    notices: Sequence[Notice] = ()
    as_given: Sequence[shapely.Geometry] = ()
    own_crs: CRS | None = None
    """The geometries as the file has them, and their CRS."""

    def sha256(self) -> str:
        """Of the features: a shapefile is many files, and a GIS rewrites what it opens."""
        digest = hashlib.sha256(b"".join(shapely.to_wkb(self.geometries)))
        for name, values in self.attributes.items():
            digest.update(repr((name, values.tolist())).encode())
        return digest.hexdigest()


def read_polygons(
    path: Path,
    crs: CRS | None,
    layer: str | None = None,
    layer_flag: str | None = None,
    lines: bool = False,
    encoding: str | None = None,
    keyed: bool = False,
) -> Polygons:
    """Read the polygon layer of a vector file, or of a folder or an archive that holds one.

    Among several, ``layer`` must choose, and ``layer_flag`` is how the user gives it. The polygons
    are reprojected to ``crs``, which is the grid's. A file that names no CRS is taken to be in that
    one, unless its coordinates could be degrees. With ``lines``, those are kept too.
    """
    if crs is None:
        raise ImageError(
            path,
            "cannot be placed on images that have no georeference",
            "leave it out, or give the images world files",
        )
    dimensions, suffix = 1 if lines else 2, suffix_of(path)
    with reading_vectors(path):
        # GDAL knows a CSV file's .prj and .csvt, but finds outlines only under the heading WKT.
        layers = list_layers(path) if suffix == ".csv" or suffix not in TABLE_SUFFIXES else []
        if not layers and suffix in TABLE_SUFFIXES:
            polygons = _from_table(path, dimensions, encoding)
        else:
            chosen = _choose(path, layers, layer, layer_flag, dimensions)
            polygons = _joined(chosen, dimensions, encoding, keyed)
    if (own_crs := polygons.own_crs) is None:
        points = shapely.get_coordinates(polygons.geometries)
        on_globe = crs.is_projected or crs.is_geographic
        own_crs = LONLAT if on_globe and could_be_lonlat(points) else crs
    geometries = polygons.geometries
    if not (np.abs(shapely.get_coordinates(geometries)) < 1e9).all():
        raise ImageError(path, "has coordinates that are of no place", "repair it in a GIS")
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
    return replace(
        polygons,
        geometries=valid,
        crs_assumed=polygons.own_crs is None,
        as_given=list(polygons.geometries),
        own_crs=own_crs,
    )


class Region:
    """The ground that a vector file's polygons cover."""

    def __init__(self, path: Path, grid: Grid) -> None:
        polygons = read_polygons(path, grid.crs)
        self._tree = shapely.STRtree(grid.to_pixels(list(polygons.geometries)))
        if polygons.crs_assumed and len(self._tree) and not self._tree.query(grid.box.outline).size:
            raise ImageError(
                path,
                "names no CRS, and none of its polygons lies in the scene",
                "put its .prj beside it, or assign its CRS in a GIS",
            )

    def covers(self, to_grid: Affine, shape: tuple[int, int]) -> Flags:
        """Which of a block's pixel centres lie within it."""
        bounds = (*(to_grid @ (-1, -1)), *(to_grid @ (shape[1] + 1, shape[0] + 1)))
        near = self._tree.geometries[self._tree.query(shapely.box(*bounds))]
        parts = [part for part in shapely.clip_by_rect(near, *bounds) if part.area > 0]
        if not parts:
            return np.zeros(shape, bool)
        with ignoring_warnings():  # The first block's map is the identity.
            return geometry_mask(parts, shape, to_grid, invert=True)


def _from_table(path: Path, dimensions: int, encoding: str | None) -> Polygons:
    table = read_table(path, _OUTLINE, encoding=encoding)
    column = table.columns(_OUTLINE)[0]
    cells = np.array([row.texts for row in table.rows], object).reshape(-1, len(table.headings))
    outlines = shapely.force_2d(shapely.from_wkt(cells[:, column], on_invalid="ignore"))
    for row, outline in zip(table.rows, outlines, strict=True):
        if outline is None and row.texts[column]:
            remedy = "export the layer as a GeoPackage, since a workbook cuts long text short"
            raise ImageError(row.place, "its outline is not well-known text", remedy)
    keep = _span(outlines, dimensions)
    fields = {name: cells[keep, at] for at, name in enumerate(table.headings) if at != column}
    return Polygons(outlines[keep], fields, notices=table.notices)


def _choose(
    path: Path, layers: list[FileLayer], name: str | None, flag: str | None, dimensions: int
) -> list[FileLayer]:
    """One layer, or the folders of a KML file. None if the file is empty."""
    if not layers:
        raise not_vectors(path)
    if name is not None:
        names = ", ".join(layer.name for layer in layers)
        layers = [layer for layer in layers if layer.name.casefold() == name.casefold()]
        if not layers:
            raise ImageError(path, f"has no layer named {name}", f"choose one of {names}")
    samples = [(layer, layer.first_geometries()) for layer in layers]
    chosen = [layer for layer, geometries in samples if _span(geometries, dimensions).any()]
    if not chosen and any(len(geometries) for _, geometries in samples):
        raise ImageError(path, "holds no polygons", "draw areas, not points or lines")
    if len({layer.dataset if layer.is_kml_folder else layer for layer in chosen}) > 1:
        raise ImageError(
            path,
            f"has several layers of polygons ({', '.join(layer.name for layer in chosen)})",
            f"choose one with {flag}" if flag else "save the one you mean as a file of its own",
        )
    return chosen


def _joined(
    layers: list[FileLayer], dimensions: int, encoding: str | None, keyed: bool
) -> Polygons:
    if not layers:
        return Polygons(np.empty(0, object), {})
    contents = (read_features(layer.dataset, layer.index, encoding, keyed) for layer in layers)
    systems, shapes, tables, (notices, *_) = zip(*contents, strict=True)
    geometries = np.concatenate(shapes)
    # A KML placemark often holds a point for its label beside its polygon.
    for index in np.flatnonzero(shapely.get_type_id(geometries) == _COLLECTION):
        parts = shapely.get_parts(shapely.get_parts(geometries[index]))
        geometries[index] = shapely.MultiPolygon(list(parts[_span(parts, 2)]))
    keep = _span(geometries, dimensions)
    attributes = {
        field: np.concatenate(
            [t.get(field, np.full(len(s), None)) for t, s in zip(tables, shapes, strict=True)]
        )[keep]
        for field in dict.fromkeys(field for table in tables for field in table)
    }
    name = layers[0].name if len(layers) == 1 else None
    if lost := int(shapely.is_missing(geometries).sum()):
        finding = (
            f"Left out of {name or 'the file'}, for lack of an outline: {count(lost, 'feature')}."
        )
        notices.append(Notice("outlines", finding))
    return Polygons(geometries[keep], attributes, name, notices=notices, own_crs=systems[0])


def _span(geometries: NDArray[np.object_], dimensions: int) -> Flags:
    """Which have at least that many dimensions: 2 for an area, and 1 for a line."""
    return (shapely.get_dimensions(geometries) >= dimensions) & ~shapely.is_empty(geometries)
