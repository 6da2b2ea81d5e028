"""Captions in a table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from terradiff.errors import DatasetError
from terradiff.notices import warn_of
from terradiff.tabular.tables import MissingColumnError, Row, read_table

_NAME = (
    *("filename", "file", "imagename", "image", "imageid", "imagepath", "path"),
    *("name", "pair", "before", "id"),
)
_CAPTION = ("caption", "captions", "sentence", "description", "reference", "text")
_CHANGED = ("changed", "changeflag")
_YES = re.compile(r"true|y(es)?|1([.,]0+)?(e\+?0+)?")
_NO = re.compile(r"false|no?|0([.,]0+)?(e\+?0+)?")


@dataclass(frozen=True)
class CaptionRow:
    name: str
    sentences: list[str]
    split: str
    changed: bool | None


def holds_captions(path: Path) -> bool:
    """Whether a table has a column of names and a column of captions."""
    try:
        read_table(path, _NAME, _CAPTION)
    except MissingColumnError:
        return False
    return True


def read_caption_rows(path: Path) -> Iterator[CaptionRow]:
    table = read_table(path, _NAME, _CAPTION)
    warn_of(replace(each, advice="If that is wrong, save it as UTF-8.") for each in table.notices)
    for row in table.rows:
        if not any(sentences := row.cells(_CAPTION)):
            continue
        if not (name := row.cell(_NAME)):
            raise DatasetError(
                row.place, "has a caption but no file name", "fill in the name on each row"
            )
        yield CaptionRow(name, sentences, row.cell(["split"]), _changed(row))


def _changed(row: Row) -> bool | None:
    cell = row.cell(_CHANGED)
    if _YES.fullmatch(cell.lower()):
        return True
    if _NO.fullmatch(cell.lower()):
        return False
    if cell:
        raise DatasetError(row.place, f"has {cell!r} under 'changed'", "write 1 or 0, or nothing")
    return None
