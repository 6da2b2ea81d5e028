"""The layers as a styled GeoPackage, as GeoJSON and as CSV."""

import csv
import io
import sqlite3
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import numpy as np
import pyogrio.raw
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

from terradiff.files import atomic_path, write_bytes
from terradiff.imagery.projection import LONLAT, projection
from terradiff.survey.features import Change, Feature, Site, Zone
from terradiff.survey.ground import Ground, transform_all
from terradiff.survey.outputs.rasters import INCOMPLETE
from terradiff.survey.outputs.styles import qgis_style
from terradiff.survey.pipeline import Findings

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Layer(NamedTuple):
    name: str
    kind: type[Feature]
    features: Sequence[Feature]
    ground: Ground


def layers_of(findings: Findings) -> list[Layer]:
    layers = [
        Layer("changes", Change, findings.changes, findings.ground),
        Layer("sites", Site, findings.sites, findings.ground),
    ]
    if findings.zones:
        layers.append(Layer("zones", Zone, findings.zones, findings.ground))
    return layers


def write_geopackage(path: Path, layers: Sequence[Layer]) -> None:
    with atomic_path(path) as scratch:
        try:
            for layer in layers:
                # The GDAL inside older long-term releases of QGIS warns about the newest version.
                _write_layer(scratch, layer, driver="GPKG", dataset_options={"VERSION": "1.2"})
            _write_styles(scratch, [layer.name for layer in layers])
            _verify(scratch, layers)
        except (DataSourceError, DataLayerError, sqlite3.Error) as error:
            raise OSError(INCOMPLETE) from error


def write_geojson(path: Path, layer: Layer) -> None:
    """RFC 7946: longitude and latitude, wound by the right-hand rule, cut at the antimeridian."""
    content = io.BytesIO()
    _write_layer(content, layer, driver="GeoJSON", layer_options={"RFC7946": "YES"})
    write_bytes(path, content.getvalue())


def write_csv(path: Path, layer: Layer) -> None:
    """The attributes, and a point inside each polygon."""
    inside = shapely.point_on_surface(np.array([each.geometry for each in layer.features], object))
    points = shapely.get_coordinates(inside)
    if layer.ground.on_globe:
        points = projection(CRS.from_wkt(layer.ground.crs), LONLAT, str(path))(points)
    axes = ("longitude", "latitude") if layer.ground.on_globe else ("x", "y")
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow([*layer.kind.columns(), *axes])
        for feature, point in zip(layer.features, points.round(7).tolist(), strict=True):
            table.writerow([*map(_inert, feature.properties.values()), *point])


def _inert(value: object) -> object:
    """Keep a spreadsheet from running a user's text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def _verify(path: Path, layers: Sequence[Layer]) -> None:
    """GDAL indexes a layer as it closes the file, and a full disk then raises nothing."""
    rows = {f"rtree_{layer.name}_geom_rowid": len(layer.features) for layer in layers}
    with closing(sqlite3.connect(path)) as database:
        for table, expected in (rows | {"layer_styles": len(layers)}).items():
            if database.execute(f"SELECT count(*) FROM {table}").fetchone() != (expected,):
                raise OSError(INCOMPLETE)


def _write_layer(target: Path | io.BytesIO, layer: Layer, **options: Any) -> None:
    columns, types = layer.kind.columns(), get_type_hints(layer.kind)
    dtypes = {int: np.int32, float: np.float64}
    values = [
        np.array([getattr(each, name) for each in layer.features], dtypes.get(types[name], object))
        for name in columns.values()
    ]
    geometries = transform_all([each.geometry for each in layer.features], layer.ground.to_gis)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.raw.write(
            target,
            shapely.to_wkb(geometries),
            values,
            list(columns),
            layer=layer.name,
            geometry_type="MultiPolygon" if layer.kind is Zone else "Polygon",
            promote_to_multi=layer.kind is Zone,
            crs=layer.ground.crs,
            **options,
        )


def _write_styles(path: Path, names: Sequence[str]) -> None:
    """The table in which QGIS looks for each layer's default style."""
    rows = [
        {
            "f_table_catalog": "",
            "f_table_schema": "",
            "f_table_name": name,
            "f_geometry_column": "geom",
            "styleName": name,
            "styleQML": qgis_style(name),
            "styleSLD": "",
            "useAsDefault": True,
            "description": "",
            "owner": "",
            "ui": "",
            "update_time": np.datetime64("NaT", "ms"),
        }
        for name in names
    ]
    values = [np.array([row[column] for row in rows]) for column in rows[0]]
    values = [each.astype(object) if each.dtype.kind == "U" else each for each in values]
    pyogrio.raw.write(path, None, values, list(rows[0]), layer="layer_styles", driver="GPKG")
