"""Which field of a layer names its zones."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terradiff.errors import SettingsError
from terradiff.geo.vectors import Polygons
from terradiff.tabular.tables import heading_key

# Headings are matched in lower case without signs. Shapefiles cut them to ten characters.
_BEST_FIRST = (
    r"(apn|ain|pin|pid|bbl|uprn|folio|(tax)?(par(cel)?|prop(erty)?|lot|tax))"
    r"(id|no|nr|nu?m\w*|key|pin|apn|name|\d*)",
    r"name",
    r"(?!street|file).*name.*",
    r"(?!(object|f|ogcf|global)id).*(id|code|no|nr|num|number|key)\d*",
    r".*",
)
_NEVER = re.compile(r"^own|owner|payer|grant|mail|user|editor|^shape|description")
"""People's names and addresses, and what a GIS adds."""


def field_named(name: str, columns: Collection[str], path: Path, flag: str) -> str:
    """The file's own spelling of a field that the user named in any case."""
    spellings = {each.casefold(): each for each in columns}
    if name.casefold() not in spellings:
        remedy = f"choose one of {', '.join(columns)}" if columns else "leave it out"
        raise SettingsError(flag, f"{path} has no field named {name}", remedy)
    return name if name in columns else spellings[name.casefold()]


def name_field(polygons: Polygons, path: Path, asked: str | None) -> str | None:
    """The field that was asked for, or the likeliest one that tells most of the zones apart."""
    if asked is not None:
        parts = _parts(asked, polygons)
        return "+".join(
            field_named(each, polygons.attributes, path, "--zone-field") for each in parts
        )
    keys = {field: heading_key(field) for field in polygons.attributes}
    likely = (
        field
        for pattern in _BEST_FIRST
        for field, key in keys.items()
        if re.fullmatch(pattern, key) and not _NEVER.search(key)
    )
    return next((field for field in likely if _tells_apart(polygons.attributes[field])), None)


def id_field(polygons: Polygons) -> str | None:
    """The first field that tells all the features apart. A file's row numbers come last."""
    fields = sorted(polygons.attributes.items(), key=lambda each: each[0].casefold() == "fid")
    unique = (
        field
        for field, values in fields
        if _tells_apart(values) and len(set(map(_text, values)) - {""}) == len(values)
    )
    return next(unique, None)


def zone_names(polygons: Polygons, field: str | None, noun: str = "Zone ") -> list[str]:
    """A name for each polygon. One with no value in ``field`` is named by its place in the file."""
    names: Iterable[str] = [""] * len(polygons.geometries)
    if field:
        columns = (map(_text, polygons.attributes[each]) for each in _parts(field, polygons))
        names = map(joined_key, zip(*columns, strict=True))
    return [name or f"{noun}{number}" for number, name in enumerate(names, start=1)]


def joined_key(parts: Iterable[str]) -> str:
    """A key that is made of several columns, such as a section and a number."""
    return "-".join(filter(None, parts))


def _parts(field: str, polygons: Polygons) -> list[str]:
    return [field] if field in polygons.attributes else list(map(str.strip, field.split("+")))


def _tells_apart(values: NDArray[Any]) -> bool:
    is_measure = values.dtype.kind == "f" and (np.nan_to_num(values) % 1).any()
    if is_measure or values.dtype.kind in "bM":
        return False
    return 2 * len(set(map(_text, values)) - {""}) > len(values)


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else np.format_float_positional(value, trim="-")
    return "" if value is None else str(value).strip()
