"""A system's captions in the COCO results format, matched to their references."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from terradiff.datasets.labels.captions import References
from terradiff.datasets.names import pair_key
from terradiff.errors import DatasetError
from terradiff.evaluation.reporting.cases import Case
from terradiff.language.phrases import some_of
from terradiff.language.words import tokenize
from terradiff.storage.documents import faults
from terradiff.tabular.text import read_bytes

_FORMAT = 'give a JSON list such as [{"image_id": "test_1.png", "caption": "a road appears"}]'


class Candidate(BaseModel):
    image_id: int | str
    caption: str


def read_candidates(path: Path) -> list[Candidate]:
    try:
        document = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise DatasetError(path, f"is not valid JSON ({error})", _FORMAT) from error
    if not isinstance(document, list) or not document:
        raise DatasetError(path, "is not a list of captions", _FORMAT)
    try:
        return TypeAdapter(list[Candidate]).validate_python(document)
    except ValidationError as error:
        raise DatasetError(path, f"has wrong fields: {faults(error)}", _FORMAT) from error


def name_candidates(candidates: Sequence[Candidate], references: Path) -> list[tuple[str, str]]:
    """Each file name and caption. A number is looked up among the references' image ids."""
    numbered = any(str(each.image_id).isdecimal() for each in candidates)
    names = _names_by_id(references) if numbered and references.suffix.lower() == ".json" else {}
    return [(names.get(str(c.image_id), str(c.image_id)), c.caption) for c in candidates]


def _names_by_id(references: Path) -> dict[str, str]:
    images = json.loads(read_bytes(references)).get("images", [])
    return {
        str(image[number]): image[name]
        for image in images
        for number, name in (("id", "file_name"), ("imgid", "filename"))
        if number in image and image.get(name)
    }


def likely_splits(names: Collection[str], references: Sequence[References]) -> set[str | None]:
    """The splits that these pairs cover for the most part; failing that, the one with the most."""
    keys = set(map(pair_key, names))
    sizes = Counter(each.split for each in references)
    found = Counter(each.split for each in references if pair_key(each.name) in keys)
    covered = {split for split, count in found.items() if 2 * count > sizes[split]}
    return covered or {split for split, _ in (found or sizes).most_common(1)}


def match(
    path: Path, captions: Sequence[tuple[str, str]], references: Mapping[str, References]
) -> list[Case]:
    """One case for each of the references, which are keyed by `pair_key`."""
    given = defaultdict(list)
    for name, caption in captions:
        given[pair_key(name)].append((name, caption))
    culprits = {
        "missing": [each.name for key, each in references.items() if key not in given],
        "extra": [entries[0][0] for key, entries in given.items() if key not in references],
        "repeated": [entries[0][0] for entries in given.values() if len(entries) > 1],
    }
    if listed := [f"{fault} ids: {some_of(names)}" for fault, names in culprits.items() if names]:
        raise DatasetError(
            path,
            f"has {'; '.join(listed)}",
            f"give one caption for each of the {len(references):,} pairs, or check --split",
        )
    return [
        Case(each.name, tokenize(given[key][0][1]), each.captions, each.changed)
        for key, each in sorted(references.items())
    ]
