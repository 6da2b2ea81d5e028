"""Captions in a CSV file, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from terradiff.datasets.text import read_text
from terradiff.errors import DatasetError

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 30

# Headings are compared by their letters alone, so "Caption 2" is "caption". Earlier ones win.
_NAME_HEADINGS = (
    *("filename", "file", "imagename", "image", "imageid", "imagepath", "path"),
    *("name", "pair", "before", "id"),
)
_CAPTION_HEADINGS = ("caption", "captions", "sentence", "description", "reference", "text")
_CHANGED_HEADINGS = ("changed", "changeflag")
_YES = re.compile(r"true|y(es)?|1([.,]0+)?(e\+?0+)?")
_NO = re.compile(r"false|no?|0([.,]0+)?(e\+?0+)?")


@dataclass(frozen=True)
class CaptionRow:
    name: str
    sentences: tuple[str, ...]
    split: str
    changed: bool | None


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    headings: list[str]

    def cells(self, row: list[str], wanted: tuple[str, ...]) -> tuple[str, ...]:
        """The cells under the first of the wanted headings that the table has."""
        heading = next((each for each in wanted if each in self.headings), None)
        return tuple(cell for own, cell in zip(self.headings, row, strict=False) if own == heading)

    def cell(self, row: list[str], wanted: tuple[str, ...]) -> str:
        return next(iter(self.cells(row, wanted)), "")


def holds_captions(path: Path) -> bool:
    """Whether a CSV file has a column of names and a column of captions."""
    return _find_header(_read_lines(path)) is not None


def read_caption_rows(path: Path) -> Iterator[CaptionRow]:
    """The rows under the header. Titles above it, blank rows and repeats of it are skipped."""
    lines = _read_lines(path)
    header = _find_header(lines)
    if header is None:
        raise DatasetError(
            path,
            "has no header with a column of file names and a column of captions",
            "start it with the row: filename,caption",
        )
    for line, row in _rows_below(header, lines, path):
        if any(header.cells(row, _CAPTION_HEADINGS)) and _headings(row) != header.headings:
            yield _parse_row(row, header, f"{path}, line {line}")


def _read_lines(path: Path) -> list[str]:
    return io.StringIO(read_text(path), newline=None).readlines()


def _headings(row: list[str]) -> list[str]:
    return [re.sub(r"[\W\d_]", "", cell.casefold()) for cell in row]


def _find_header(lines: list[str]) -> _Header | None:
    """The header also tells the delimiter, which the commas inside captions would confuse."""
    for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER + 1), start=1):
        for delimiter in _DELIMITERS:
            headings = _headings(line.split(delimiter))
            if set(headings) & set(_NAME_HEADINGS) and set(headings) & set(_CAPTION_HEADINGS):
                return _Header(number, delimiter, _headings(_split(line, delimiter)))
    return None


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _rows_below(header: _Header, lines: list[str], path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number, and its trimmed cells."""
    reader = csv.reader(
        lines[header.line :], delimiter=header.delimiter, skipinitialspace=True, strict=True
    )
    line = header.line + 1
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise DatasetError(
            f"{path}, line {line}",
            f"is not valid CSV ({error})",
            "check its quotation marks, or save it again from a spreadsheet",
        ) from error


def _parse_row(row: list[str], header: _Header, place: str) -> CaptionRow:
    if any(row[len(header.headings) :]):
        raise DatasetError(
            place,
            "has more cells than the header",
            f"put quotation marks around a caption that holds {header.delimiter!r}",
        )
    name = header.cell(row, _NAME_HEADINGS)
    if not name:
        raise DatasetError(place, "has a caption but no file name", "fill in the name on each row")
    sentences, split = header.cells(row, _CAPTION_HEADINGS), header.cell(row, ("split",))
    changed = _parse_answer(header.cell(row, _CHANGED_HEADINGS), place)
    return CaptionRow(name, sentences, split, changed)


def _parse_answer(cell: str, place: str) -> bool | None:
    if _YES.fullmatch(cell.lower()):
        return True
    if _NO.fullmatch(cell.lower()):
        return False
    if cell:
        raise DatasetError(place, f"has {cell!r} under 'changed'", "write 1 or 0, or nothing")
    return None
