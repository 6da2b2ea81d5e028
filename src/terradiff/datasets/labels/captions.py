"""Reference captions from LEVIR-CC's JSON, COCO annotations or a table."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from terradiff.datasets.names import file_name, pair_key, split_name
from terradiff.errors import DatasetError
from terradiff.language.claims import are_english
from terradiff.language.words import claims_change, tokenize
from terradiff.storage.documents import faults
from terradiff.tabular.tables import MissingColumnError, Row, read_table
from terradiff.tabular.text import read_bytes, warn_of_encoding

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
    changed: bool | None
    """The file's own flag, or else whether at least half of English captions claim a change."""
    split: str | None


def list_references(path: Path) -> list[References]:
    """The references of every pair in the file's order. Two splits may use the same name."""
    records = _json_records(path) if path.suffix.lower() == ".json" else _table_records(path)
    by_pair: dict[tuple[str, str], list[_Record]] = defaultdict(list)
    for record in records:
        by_pair[split_name(record.split), pair_key(record.name)].append(record)
    every = [words for own in by_pair.values() for each in own for words in each.captions if words]
    is_english = are_english(every)
    listed = [each for own in by_pair.values() if (each := _merge(own, is_english)).captions]
    if not listed:
        raise DatasetError(path, "holds no captions", "add some, or remove the file")
    return listed


@dataclass(frozen=True)
class _Record:
    """Some of one pair's captions: a file may spread them over rows or annotations."""

    name: str
    captions: list[tuple[str, ...]]
    split: str = ""
    changed: bool | None = None


def _merge(records: list[_Record], is_english: bool) -> References:
    captions = tuple(words for record in records for words in record.captions if words)
    flags = [record.changed for record in records if record.changed is not None]
    votes = flags or [claims_change(words) for words in captions if is_english]
    name, split = file_name(records[0].name), split_name(records[0].split)
    changed = 2 * sum(votes) >= len(votes) if votes else None
    return References(name, captions, changed, split or None)


def holds_captions(path: Path) -> bool:
    """Whether a table has a column of names and a column of captions."""
    try:
        read_table(path, _NAME, _CAPTION)
    except MissingColumnError:
        return False
    return True


def _table_records(path: Path) -> Iterator[_Record]:
    table = read_table(path, _NAME, _CAPTION)
    warn_of_encoding(table.notices)
    for row in table.rows:
        if not any(sentences := row.cells(_CAPTION)):
            continue
        if not (name := row.cell(_NAME)):
            raise DatasetError(
                row.place, "has a caption but no file name", "fill in the name on each row"
            )
        yield _Record(name, list(map(tokenize, sentences)), row.cell(["split"]), _changed(row))


def _changed(row: Row) -> bool | None:
    cell = row.cell(_CHANGED)
    if _YES.fullmatch(cell.lower()):
        return True
    if _NO.fullmatch(cell.lower()):
        return False
    if cell:
        raise DatasetError(row.place, f"has {cell!r} under 'changed'", "write 1 or 0, or nothing")
    return None


def _json_records(path: Path) -> Iterator[_Record]:
    remedy = "give a file in the form of LevirCCcaptions.json, COCO annotations or a CSV file"
    try:
        document = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise DatasetError(path, f"is not valid JSON ({error})", remedy) from error
    if not isinstance(document, dict):
        raise DatasetError(path, "has neither 'images' nor 'annotations'", remedy)
    schema = _CocoFile if "annotations" in document else _LevirFile
    try:
        return schema.model_validate(document).records()
    except ValidationError as error:
        raise DatasetError(path, f"has wrong fields: {faults(error)}", remedy) from error


class _LevirSentence(BaseModel):
    tokens: tuple[str, ...] = ()
    raw: str = ""


class _LevirImage(BaseModel):
    filename: str
    sentences: list[_LevirSentence]
    split: str = ""
    filepath: str = ""
    changeflag: bool | None = None


class _LevirFile(BaseModel):
    images: list[_LevirImage]

    def records(self) -> Iterator[_Record]:
        for image in self.images:
            # Published scores rest on the file's own tokens, so they are kept as they are.
            captions = [each.tokens or tokenize(each.raw) for each in image.sentences]
            yield _Record(image.filename, captions, image.split or image.filepath, image.changeflag)


class _CocoImage(BaseModel):
    id: int | str
    file_name: str = ""


class _CocoAnnotation(BaseModel):
    image_id: int | str
    caption: str


class _CocoFile(BaseModel):
    images: tuple[_CocoImage, ...] = ()
    annotations: list[_CocoAnnotation]

    def records(self) -> Iterator[_Record]:
        names = {image.id: image.file_name for image in self.images}
        for annotation in self.annotations:
            name = names.get(annotation.image_id) or str(annotation.image_id)
            yield _Record(name, [tokenize(annotation.caption)])
