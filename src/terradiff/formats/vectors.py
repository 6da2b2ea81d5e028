"""The layers as a styled GeoPackage, as GeoJSON and as a shapefile."""

import io
import shutil
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import MISSING, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyogrio.raw
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from terradiff.formats.styles import qgis_style
from terradiff.geo.grid import Grid
from terradiff.geo.layers import ROW_KEY, Features, literal_path, read_features
from terradiff.geo.projection import transform_all
from terradiff.geo.quiet import ignoring_warnings
from terradiff.render.layers import Layer
from terradiff.result.features import Feature, Footprint, Zone
from terradiff.storage.files import atomic_path, write_bytes
from terradiff.storage.journal import damaged_result

INCOMPLETE = "only part of it reached the disk"

_SHORT_NAMES = {
    "observed_fraction": "observed",
    "unexplained_m2": "unexpl_m2",
    "permitted_m2": "permit_m2",
    "permit_list": "permit_lst",
}
"""Those that would lose their meaning if they were only cut to a shapefile's length."""

F = TypeVar("F", bound=Feature)


def read_stored(path: Path, name: str) -> Features:
    """A layer of a result's GeoPackage, as it lies there."""
    try:
        return read_features(literal_path(path), name)
    except (DataSourceError, DataLayerError) as error:
        raise damaged_result(path, f"has no readable layer {name}") from error


def read_layer(
    path: Path, name: str, record: type[F], grid: Grid, kept: Sequence[str] = ()
) -> tuple[F, ...]:
    """A column that is newer than the file gets its default."""
    _, geometries, arrays, _ = read_stored(path, name)
    # An empty field is None, or NaN, which differs from itself.
    stored = {
        column: [value if value == value else None for value in array.tolist()]
        for column, array in arrays.items()
    }
    known = record.columns()
    table = {known[column]: stored[column] for column in known.keys() & stored.keys() - {*kept}}
    if missing := [column for column in kept if column not in stored]:
        raise damaged_result(path, f"its layer {name} lacks {missing[0]}")
    if kept:
        rows = zip(*(stored[column] for column in kept), strict=True)
        table["kept"] = [dict(zip(kept, row, strict=True)) for row in rows]
    table["geometry"] = list(transform_all(list(geometries), ~grid.to_gis))
    for field in fields(record):
        if field.name not in table and field.default is field.default_factory is MISSING:
            raise damaged_result(path, f"its layer {name} lacks {field.name}")
        if field.default is not None and any(each is None for each in table.get(field.name, ())):
            raise damaged_result(path, f"its layer {name} has rows with no {field.name}")
    rows = zip(*table.values(), strict=True)
    return tuple(record(**dict(zip(table, row, strict=True))) for row in rows)


def write_geopackage(path: Path, layers: Sequence[Layer]) -> None:
    with _drafting(path, "draft.gpkg") as (draft, scratch):
        for layer in layers:
            # The GDAL inside older long-term releases of QGIS warns about the newest version.
            version = {"VERSION": "1.2"}
            key = {"FID": ROW_KEY} if issubclass(layer.record, Footprint) else {}
            _write_layer(draft, layer, driver="GPKG", dataset_options=version, layer_options=key)
        _write_styles(draft, [layer.name for layer in layers])
        _verify(draft, layers)
        shutil.copyfile(draft, scratch)


def write_geojson(path: Path, layer: Layer) -> None:
    """RFC 7946: longitude and latitude, wound by the right-hand rule, cut at the antimeridian."""
    content = io.BytesIO()
    _write_layer(content, layer, driver="GeoJSON", layer_options={"RFC7946": "YES"})
    write_bytes(path, content.getvalue())


def write_shapefile(path: Path, layer: Layer) -> None:
    """In a ZIP archive, with its style. The format cuts names to 10 bytes, and text to 254."""
    with _drafting(path, f"{layer.name}.shp") as (draft, scratch):
        with ignoring_warnings():
            _write_layer(draft, layer, _SHORT_NAMES, driver="ESRI Shapefile", encoding="UTF-8")
        draft.with_suffix(".qml").write_text(qgis_style(layer.name), "utf-8")
        with ZipFile(scratch, "w", ZIP_DEFLATED) as archive:
            for file in sorted(draft.parent.iterdir()):
                archive.write(file, file.name)


@contextmanager
def _drafting(path: Path, name: str) -> Iterator[tuple[Path, Path]]:
    """A file for GDAL to write, and the scratch file that becomes ``path``.

    pyogrio cannot write to a path with ! in it, nor SQLite on every shared drive.
    """
    with atomic_path(path) as scratch, TemporaryDirectory() as folder:
        try:
            yield Path(folder, name), scratch
        except (DataSourceError, DataLayerError, sqlite3.Error) as error:
            raise OSError(INCOMPLETE) from error


def _verify(path: Path, layers: Sequence[Layer]) -> None:
    """GDAL indexes a layer as it closes the file, and a full disk then raises nothing."""
    rows = {f"rtree_{layer.name}_geom_rowid": len(layer.features) for layer in layers}
    with closing(sqlite3.connect(path)) as database:
        for table, expected in (rows | {"layer_styles": len(layers)}).items():
            if database.execute(f"SELECT count(*) FROM {table}").fetchone() != (expected,):
                raise OSError(INCOMPLETE)


def _write_layer(
    target: Path | io.BytesIO, layer: Layer, renamed: Mapping[str, str] = {}, **options: Any
) -> None:
    grid = layer.result.grid
    arrays = {name: column.array() for name, column in layer.columns().items()}
    geometries = transform_all([each.geometry for each in layer.features], grid.to_gis)
    is_multi = issubclass(layer.record, Zone) or any(
        each.geom_type != "Polygon" for each in geometries
    )
    with ignoring_warnings(message="'crs' was not provided"):
        pyogrio.raw.write(
            target,
            shapely.to_wkb(geometries),
            [array.data for array in arrays.values()],
            [renamed.get(name, name) for name in arrays],
            field_mask=list(map(np.ma.getmaskarray, arrays.values())),
            layer=layer.name,
            geometry_type="MultiPolygon" if is_multi else "Polygon",
            promote_to_multi=is_multi,
            crs=grid.wkt,
            **options,
        )


def _write_styles(path: Path, names: Sequence[str]) -> None:
    """The table in which QGIS looks for each layer's default style."""
    columns = {
        **dict.fromkeys(("f_table_catalog", "f_table_schema"), ""),
        "f_table_name": names,
        "f_geometry_column": "geom",
        "styleName": names,
        "styleQML": list(map(qgis_style, names)),
        "styleSLD": "",
        "useAsDefault": True,
        **dict.fromkeys(("description", "owner", "ui"), ""),
        "update_time": np.datetime64("NaT", "ms"),
    }
    values = [np.full(len(names), each) for each in columns.values()]
    values = [each.astype(object) if each.dtype.kind == "U" else each for each in values]
    pyogrio.raw.write(path, None, values, list(columns), layer="layer_styles", driver="GPKG")
