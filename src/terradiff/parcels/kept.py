"""The fields of the zones' file that ``--zone-keep`` carries to every output."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terradiff.parcels.zone_names import field_named
from terradiff.result.features import Change, KeptValue, Zone

_OF_FORMATS = ("fid", "geom", "geometry", "longitude", "latitude", "x", "y", "description")
"""Columns that a format adds, or that mean something to its readers."""

Columns = Mapping[str, NDArray[Any]]


def kept_columns(
    wanted: str | Sequence[str], columns: Columns, path: Path
) -> dict[str, list[KeptValue]]:
    """By the name that each has in the outputs: its own, or ``zone_…`` if that one is taken."""
    names = filter(None, map(str.strip, wanted.split(",") if isinstance(wanted, str) else wanted))
    fields = dict.fromkeys(field_named(name, columns, path, "--zone-keep") for name in names)
    return kept_as(fields, columns, {*_OF_FORMATS, *Change.columns(), *Zone.columns()}, "zone_")


def kept_as(
    fields: Iterable[str], columns: Columns, taken: set[str], prefix: str
) -> dict[str, list[KeptValue]]:
    """A name that is ``taken`` gets the prefix. A GeoPackage ignores the case of names."""
    kept = {}
    for field in fields:
        name = field
        while name.casefold() in taken:
            name = prefix + name
        taken.add(name.casefold())
        values = columns[field]
        if values.dtype == np.float32:  # Widened in binary, 0.1 would be 0.10000000149.
            values = values.astype(str).astype(float)
        kept[name] = list(map(_plain, values.tolist()))
    return kept


def _plain(value: object) -> KeptValue:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int | date) else str(value)
