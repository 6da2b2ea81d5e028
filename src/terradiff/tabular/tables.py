"""A user's table: a CSV file with any separator, or a workbook, as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product
from pathlib import Path
from typing import TypeVar

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from terradiff.errors import DatasetError
from terradiff.notices import Notice
from terradiff.tabular.text import encoding_of, read_bytes, suffix_of

K = TypeVar("K")

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *_WORKBOOK_SUFFIXES)

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 30

Headings = Sequence[str]
"""The headings that one column may have; earlier ones win. Case, spaces and signs don't count."""

_Line = tuple[int, list[str]]
"""A row's number as an editor shows it, and its trimmed cells."""

Sheets = Mapping[str, Sequence[list[str]]]
"""By name, the rows of a workbook's sheets or of a file's layers."""


class MissingColumnError(DatasetError):
    """A table in which no row holds all the headings that are needed."""


@dataclass(frozen=True, slots=True)
class Row:
    """A row below the header. A workbook's numbers are written in full, its dates as ISO 8601."""

    path: Path
    line: int
    texts: tuple[str, ...]
    _keys: tuple[str, ...]

    @property
    def place(self) -> str:
        """The subject of an error about this row."""
        return f"{self.path}, line {self.line}"

    @property
    def is_remark(self) -> bool:
        """A row of one cell is a note or a total."""
        return sum(map(bool, self.texts)) < 2

    def cells(self, headings: Headings) -> list[str]:
        """The cells under the first heading that the table has, also numbered, as in Caption 2."""
        return [self.texts[column] for column in _columns(self._keys, headings)]

    def cell(self, headings: Headings) -> str:
        """The first of `cells`; empty if the table has no such column."""
        return next(iter(self.cells(headings)), "")


@dataclass(frozen=True)
class Table:
    headings: tuple[str, ...]
    """As the file spells them."""
    rows: tuple[Row, ...]
    notices: Sequence[Notice] = ()

    def columns(self, headings: Headings) -> list[int]:
        """The places of the columns that `Row.cells` reads."""
        return _columns(_keys(self.headings), headings)


def read_table(path: Path, *needed: Headings, encoding: str | None = None) -> Table:
    """The table whose header is the first row with a column for each of ``needed``.

    If nothing is needed, it is the widest row near the top. Titles above the header, blank rows
    and repeats of the header are passed over.
    """
    if suffix_of(path) in _WORKBOOK_SUFFIXES:
        return table_in(_read_sheets(path), path, needed)
    encoding, notices = encoding_of(content := read_bytes(path), path, encoding)
    lines = io.StringIO(content.decode(encoding), newline=None).readlines()
    # The header also tells the separator, which commas in the cells would confuse.
    above, separator = _headers(path, _possible_headers(lines), needed)[0]
    return _table(path, _split(path, lines, above, separator), notices)


def table_in(
    sheets: Sheets, path: Path, needed: Sequence[Headings], notices: Sequence[Notice] = ()
) -> Table:
    """As `read_table`, from the one sheet that has the header."""
    tops = {
        (name, above): row
        for name, rows in sheets.items()
        for above, row in enumerate(rows[: _LINES_ABOVE_HEADER + 1])
    }
    (name, above), *_ = headers = _headers(path, tops, needed)
    if len(names := dict.fromkeys(name for name, _ in headers)) > 1:
        raise DatasetError(
            path,
            f"has such a table on several sheets ({', '.join(names)})",
            "put the rows on one sheet, or hide the others",
        )
    return _table(path, islice(enumerate(sheets[name], start=1), above, None), notices)


def _table(path: Path, lines: Iterator[_Line], notices: Sequence[Notice]) -> Table:
    _, headings = next(lines)
    keys, rows = _keys(headings), []
    for number, cells in lines:
        row = Row(path, number, (*cells, *[""] * len(keys))[: len(keys)], keys)
        if any(cells[len(keys) :]):
            remedy = "put quotation marks around a cell that holds the separator"
            raise DatasetError(row.place, "has more cells than the header", remedy)
        if any(cells) and not (heading_key(cells[0]) == keys[0] and _keys(row.texts) == keys):
            rows.append(row)
    return Table(tuple(headings), tuple(rows), notices)


@lru_cache(maxsize=1024)
def heading_key(heading: str) -> str:
    """Without its case, spaces and signs."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def _keys(headings: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(heading_key, headings))


def _columns(keys: Sequence[str], headings: Headings) -> list[int]:
    for wanted in _keys(headings):
        columns = [at for at, key in enumerate(keys) if wanted in (key, key.strip("0123456789"))]
        if columns:
            return sorted(columns, key=lambda at: keys[at] != wanted)
    return []


def _headers(path: Path, rows: Mapping[K, list[str]], needed: Sequence[Headings]) -> list[K]:
    """Those of the rows that could be the header. There is at least one."""
    widest = max(([cell for cell in row if cell] for row in rows.values()), key=len, default=[])
    needed = needed or [[heading] for heading in widest or ["a name"]]
    if found := [at for at in rows if all(_columns(_keys(rows[at]), each) for each in needed)]:
        return found
    wanted = " and ".join(repr(headings[0]) for headings in needed)
    seen = f" (its columns seem to be: {', '.join(widest)[:300]})" if widest else ""
    remedy = "head the columns with those names"
    raise MissingColumnError(path, f"has no header with {wanted}{seen}", remedy)


def _possible_headers(lines: list[str]) -> dict[tuple[int, str], list[str]]:
    """By the number of lines above, and the separator."""
    headers = {}
    for above, separator in product(range(min(len(lines), _LINES_ABOVE_HEADER + 1)), _SEPARATORS):
        # A heading may be wrapped within its cell.
        start = [line[:10_000] for line in lines[above : above + 10]]
        reader = csv.reader(start, delimiter=separator, skipinitialspace=True)
        headers[above, separator] = next(reader)
    return headers


def _split(path: Path, lines: list[str], above: int, separator: str) -> Iterator[_Line]:
    csv.field_size_limit(2**31 - 1)  # A portal's table may hold each outline as text.
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True, strict=True)
    number = above + 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise DatasetError(
            f"{path}, line {number}",
            f"is not valid CSV ({error})",
            "check its quotation marks, or save it again from a spreadsheet",
        ) from error


def _read_sheets(path: Path) -> dict[str, list[list[str]]]:
    merges = suffix_of(path) != ".ods"  # Calamine refuses to give those of OpenDocument.
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        shown = [each for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        sheets = (book.get_sheet_by_name(each.name, load_merged_cells=merges) for each in shown)
        return {sheet.name: _texts(sheet, merges) for sheet in sheets}
    except CalamineError as error:
        raise DatasetError(
            path,
            f"is not a workbook that can be read ({error})",
            "save it again without a password, or as CSV",
        ) from error


def _texts(sheet: CalamineSheet, merges: bool) -> list[list[str]]:
    rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    # A cell that is merged down over several rows speaks for each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def cell_text(value: object) -> str:
    """A whole number keeps every digit, and has no decimals. None and NaN are blank."""
    if value is None or value != value:
        return ""
    whole = isinstance(value, float) and value.is_integer()
    return f"{value:.0f}" if whole else str(value).strip()
