"""A layer's fields as CSV and as a workbook, with a point inside each feature."""

import csv
import io
from datetime import date
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook

from terradiff.errors import OutputError
from terradiff.language.phrases import METRES
from terradiff.render.layers import Column, Layer, points_in
from terradiff.storage.files import atomic_path, write_bytes

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

MOST_ROWS, MOST_CHARACTERS, MOST_EXACT = 2**20 - 1, 2**15 - 1, 10**15
"""Excel's limits: on a sheet's rows below the header, on a cell's text, and on a whole number."""

_WIDEST = 50


def write_csv(path: Path, layer: Layer) -> None:
    columns = _columns(layer)
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(map(_inert, columns))
        table.writerows(zip(*(map(_inert, each.values) for each in columns.values()), strict=True))


def write_workbook(path: Path, layer: Layer) -> None:
    """Text is stored as text, so a key keeps its zeros and nothing runs as a formula."""
    if len(layer.features) > MOST_ROWS:
        raise OutputError(path, f"a sheet holds only {MOST_ROWS:,} rows", "export a .csv file")
    columns, content = _columns(layer), io.BytesIO()
    with Workbook(content, {"in_memory": True, "remove_timezone": True}) as book:
        sheet, bold = book.add_worksheet(layer.name), book.add_format({"bold": True})
        text, day = (book.add_format({"num_format": each}) for each in ("@", "yyyy-mm-dd"))
        for at, (name, column) in enumerate(columns.items()):
            # The column's format also serves what is typed into it later.
            is_day = isinstance(column.kind, type) and issubclass(column.kind, date)
            style = day if is_day else None if column.kind in (int, float, bool) else text
            longest = max(len(str(each)) for each in (name, "yyyy-mm-dd", *column.values))
            sheet.set_column(at, at, min(longest + 3, _WIDEST), style)
            sheet.write_string(0, at, name, bold)
            for row, value in enumerate(column.values, start=1):
                if isinstance(value, str) or (type(value) is int and abs(value) >= MOST_EXACT):
                    sheet.write_string(row, at, str(value)[:MOST_CHARACTERS], text)
                elif value is not None:
                    sheet.write(row, at, value, style)
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(layer.features), len(columns) - 1)
    write_bytes(path, content.getvalue())


def _columns(layer: Layer) -> dict[str, Column]:
    """In a result that is told in feet, each measure has a twin in those."""
    units, own, columns = layer.result.provenance.units, layer.columns(), {}
    for name, column in own.items():
        columns[name] = column
        stem, _, unit = name.rpartition("_")
        power = {"m": 1, "m2": 2}.get(unit) if name in layer.record.columns() else None
        if power and (twin := f"{stem}_{units}{unit[1:]}") not in own:
            factor = METRES[units] ** power
            columns[twin] = Column(float, [v and round(v / factor) for v in column.values])
    points = points_in([each.geometry for each in layer.features], layer.result.grid)
    return columns | {axis: Column(float, values) for axis, values in points.items()}


def _inert(value: Any) -> object:
    """Keep a spreadsheet from running a user's text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
