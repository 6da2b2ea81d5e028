"""Reference captions from LEVIR-CC's JSON, COCO annotations or a table."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from terradiff.datasets.json_files import reading_json
from terradiff.datasets.names import file_name, pair_key, split_name
from terradiff.errors import DatasetError
from terradiff.language.claims import are_english
from terradiff.language.words import claims_change, tokenize
from terradiff.tabular.tables import MissingColumnError, Row, read_table
from terradiff.tabular.text import warn_of_encoding

_NAME = (
    *("filename", "file", "imagename", "image", "imageid", "imagepath", "path"),
    *("name", "pair", "before", "id"),
)
_CAPTION = ("caption", "captions", "sentence", "description", "reference", "text")
_CHANGED = ("changed", "changeflag")
_YES = re.compile(r"true|y(es)?|1([.,]0+)?(e\+?0+)?")
_NO = re.compile(r"false|no?|0([.,]0+)?(e\+?0+)?")


@dataclass(frozen=True)
class References:
    """What a captions file says about one pair."""

    name: str
    captions: tuple[tuple[str, ...], ...]
    changed: bool | None = None
    """The file's own flag, or else whether at least half of English captions claim a change."""
    split: str | None = None
    number: int | str | None = field(default=None, compare=False)
    """By which a file of results may name the pair."""


def list_references(path: Path) -> list[References]:
    """The references of every pair in the file's order. Two splits may use the same name."""
    records = _json_records(path) if path.suffix.lower() == ".json" else _table_records(path)
    by_pair: dict[tuple[str, str], list[References]] = defaultdict(list)
    for record in records:
        by_pair[split_name(record.split or ""), pair_key(record.name)].append(record)
    every = [words for own in by_pair.values() for each in own for words in each.captions if words]
    is_english = are_english(every)
    listed = [each for own in by_pair.values() if (each := _merge(own, is_english)).captions]
    if not listed:
        raise DatasetError(path, "holds no captions", "add some, or remove the file")
    return listed


def _merge(records: list[References], is_english: bool) -> References:
    """A file may spread one pair's captions over rows or annotations."""
    captions = tuple(words for record in records for words in record.captions if words)
    flags = [record.changed for record in records if record.changed is not None]
    votes = flags or [claims_change(words) for words in captions if is_english]
    name, split = file_name(records[0].name), split_name(records[0].split or "")
    changed = 2 * sum(votes) >= len(votes) if votes else None
    return References(name, captions, changed, split or None, records[0].number)


def holds_captions(path: Path) -> bool:
    """Whether a table has a column of names and a column of captions."""
    try:
        read_table(path, _NAME, _CAPTION)
    except MissingColumnError:
        return False
    return True


def _table_records(path: Path) -> Iterator[References]:
    table = read_table(path, _NAME, _CAPTION)
    warn_of_encoding(table.notices)
    for row in table.rows:
        if not any(sentences := row.cells(_CAPTION)):
            continue
        if not (name := row.cell(_NAME)):
            raise DatasetError(
                row.place, "has a caption but no file name", "fill in the name on each row"
            )
        yield References(name, tuple(map(tokenize, sentences)), _changed(row), row.cell(["split"]))


def _changed(row: Row) -> bool | None:
    cell = row.cell(_CHANGED)
    if _YES.fullmatch(cell.lower()):
        return True
    if _NO.fullmatch(cell.lower()):
        return False
    if cell:
        raise DatasetError(row.place, f"has {cell!r} under 'changed'", "write 1 or 0, or nothing")
    return None


def _json_records(path: Path) -> Iterator[References]:
    remedy = "give a file in the form of LevirCCcaptions.json, COCO annotations or a CSV file"
    with reading_json(path, "a file of references", remedy) as document:
        if not isinstance(document, dict):
            raise DatasetError(path, "has neither 'images' nor 'annotations'", remedy)
        schema = _CocoFile if "annotations" in document else _LevirFile
        return schema.model_validate(document).records()


class _LevirSentence(BaseModel):
    tokens: tuple[str, ...] = ()
    raw: str = ""


class _LevirImage(BaseModel):
    filename: str
    sentences: list[_LevirSentence]
    split: str = ""
    filepath: str = ""
    changeflag: bool | None = None
    imgid: int | str | None = None


class _LevirFile(BaseModel):
    images: list[_LevirImage]

    def records(self) -> Iterator[References]:
        for image in self.images:
            # Published scores rest on the file's own tokens, so they are kept as they are.
            captions = tuple(each.tokens or tokenize(each.raw) for each in image.sentences)
            split = image.split or image.filepath
            yield References(image.filename, captions, image.changeflag, split, image.imgid)


class _CocoImage(BaseModel):
    id: int | str
    file_name: str = ""


class CocoCaption(BaseModel):
    image_id: int | str
    caption: str


class _CocoFile(BaseModel):
    images: tuple[_CocoImage, ...] = ()
    annotations: list[CocoCaption]

    def records(self) -> Iterator[References]:
        names = {image.id: image.file_name for image in self.images}
        for annotation in self.annotations:
            name = names.get(annotation.image_id) or str(annotation.image_id)
            yield References(name, (tokenize(annotation.caption),), number=annotation.image_id)
