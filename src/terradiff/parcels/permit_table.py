"""The table that a permit office exports, and what each of its columns is for."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from terradiff.errors import DatasetError
from terradiff.geo.layers import read_table_or_layer
from terradiff.language.phrases import shorten
from terradiff.options import Options
from terradiff.parcels.choices import Chosen, choose, sorting_columns
from terradiff.parcels.zone_names import joined_key
from terradiff.tabular.tables import MissingColumnError, Row, Table, heading_key

_TOTAL = re.compile(r"(grand |sub-? ?)?totals?( permits| records)?[\W\d]*", re.IGNORECASE)
_NUMBER = r"(permit|application|record|case|job|file)(no|nr|num|number|id|ref\w*)?|no|number|ref\w*"
_DATE = r".*issue.*date.*|date.*issue.*|issued", r".*date.*"


@dataclass(frozen=True)
class PermitTable:
    path: Path
    table: Table
    """The rows that have a key."""
    keyless: int
    keys: list[tuple[int, ...]]
    """For each key that a row may have, the columns of its parts."""
    date: int | None
    """The column that ``--permit-date`` names, or else the likeliest."""
    area: int | None
    chosen: Chosen
    shown: list[int]
    """The columns that describe a permit: its number, date, kind and status."""

    def key_cells(self, row: Row) -> list[str]:
        return _key_cells(row, self.keys)

    def is_chosen(self, row: Row) -> bool:
        return all(row.texts[column] in values for column, values in self.chosen.items())

    def describe(self, row: Row) -> str:
        cells = (shorten(" ".join(row.texts[column].split())) for column in self.shown)
        return ", ".join(filter(None, cells)) or f"line {row.line}"


def read_permits(options: Options, zone_field: str) -> PermitTable:
    path, key = Path(str(options.permits)), options.permit_key or zone_field
    named = options.permit_date, options.permit_area
    table, keys = _read(path, key, list(filter(None, named)), options.encoding)
    date, area = (table.columns([each])[0] if each else None for each in named)
    rows = [row for row in table.rows if not _is_total(row, keys[0][0])]
    table = replace(table, rows=tuple(row for row in rows if _key_cells(row, keys)))
    if not table.rows:
        cause = f"has no row with a key under {key}"
        raise DatasetError(path, cause, "export the permits again, or leave --permits out")
    keyless = sum(not (row.is_remark or _key_cells(row, keys)) for row in rows)

    of_keys = {column for parts in keys for column in parts}
    roles = sorting_columns(table, of_keys | {each for each in (date, area) if each is not None})
    chosen = choose(path, table, roles, options.permit_choices)
    plainest = {role: column for column, role in reversed(roles.items())}
    of_chosen = {roles.get(column) for column in chosen}
    sorts = [*chosen, *(column for role, column in plainest.items() if role not in of_chosen)]
    day = _headed(table, *_DATE) if date is None else [date]
    shown = dict.fromkeys([*_headed(table, _NUMBER), *day, *sorted(sorts)])
    described = [column for column in shown if column not in of_keys]
    return PermitTable(path, table, keyless, keys, next(iter(day), None), area, chosen, described)


def _read(
    path: Path, key: str, others: list[str], encoding: str | None
) -> tuple[Table, list[tuple[int, ...]]]:
    """``key`` is like ``PIN1,PIN2`` or ``SECTION+LOT``, or else one heading with such a sign."""
    listed = [each.split("+") for each in key.split(",")]
    for keys in (listed, [[key]]):
        headings = [*(part for parts in keys for part in parts), *others]
        try:
            table = read_table_or_layer(path, *([each] for each in headings), encoding=encoding)
        except MissingColumnError as error:
            cause = error.args[1]
            continue
        # PIN stands for PIN1, PIN2 and so on as well.
        columns = ([table.columns([part]) for part in parts] for parts in keys)
        return table, [each for parts in columns for each in zip(*parts, strict=False)]
    remedy = "name its columns with --permit-key, --permit-date and --permit-area"
    raise DatasetError(path, cause, remedy)


def _key_cells(row: Row, keys: list[tuple[int, ...]]) -> list[str]:
    return [cell for parts in keys if (cell := joined_key(row.texts[each] for each in parts))]


def _is_total(row: Row, key: int) -> bool:
    """Its count may stand under the keys, and pass for one."""
    return any(map(_TOTAL.fullmatch, (row.texts[key], next(filter(None, row.texts)))))


def _headed(table: Table, *patterns: str) -> list[int]:
    """The first column whose heading fits the earliest pattern that any fits."""
    keys = list(enumerate(map(heading_key, table.headings)))
    return [at for pattern in patterns for at, key in keys if re.fullmatch(pattern, key)][:1]
