"""Scoring anyone's caption files against a file of references."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from terradiff.datasets.dataset import LEVIR_PAIRS
from terradiff.datasets.json_files import reading_json
from terradiff.datasets.labels.captions import CocoCaption, References, list_references
from terradiff.datasets.names import in_split_order, pair_key, split_name
from terradiff.errors import DatasetError
from terradiff.evaluation.reporting.cases import Case
from terradiff.evaluation.reporting.protocol import Protocol
from terradiff.evaluation.reporting.report import Comparison, Report, Setup, score_systems
from terradiff.language.phrases import some_of
from terradiff.language.words import tokenize

_RESULTS = TypeAdapter[list[CocoCaption]](Annotated[list[CocoCaption], Field(min_length=1)])


def score_files(
    captions: Sequence[Path], references: Path, protocol: Protocol, split: str | None = None
) -> Report | Comparison:
    """The report on one file, or the paired test of two. The split defaults to the first's."""
    listed = list_references(references)
    named = [_read_captions(path, listed) for path in captions]
    if split is None:
        splits = _likely_splits([name for name, _ in named[0]], listed)
    else:
        splits = {split_name(split), None}
    chosen = _choose(references, listed, splits)
    systems = [
        (str(path), _match(path, each, chosen)) for path, each in zip(captions, named, strict=True)
    ]
    return score_systems(systems, Setup(protocol, notes=_caveats(references, len(chosen))))


def _read_captions(path: Path, references: Sequence[References]) -> list[tuple[str, str]]:
    """Each file name and caption of COCO results. A number is looked up in the references."""
    remedy = 'give a JSON list such as [{"image_id": "test_1.png", "caption": "a road appears"}]'
    with reading_json(path, "a list of captions", remedy) as document:
        captions = _RESULTS.validate_python(document)
    names = {str(each.number): each.name for each in references if each.number is not None}
    return [(names.get(str(each.image_id), str(each.image_id)), each.caption) for each in captions]


def _likely_splits(names: Collection[str], references: Sequence[References]) -> set[str | None]:
    """The splits that these pairs cover for the most part; failing that, the one with the most."""
    keys = set(map(pair_key, names))
    sizes = Counter(each.split for each in references)
    found = Counter(each.split for each in references if pair_key(each.name) in keys)
    covered = {split for split, count in found.items() if 2 * count > sizes[split]}
    return covered or {split for split, _ in (found or sizes).most_common(1)}


def _choose(
    path: Path, listed: Sequence[References], splits: Collection[str | None]
) -> dict[str, References]:
    chosen = [each for each in listed if each.split in splits]
    by_key = {pair_key(each.name): each for each in chosen}
    if not chosen or len(by_key) < len(chosen):
        cause = "uses the same names in several splits" if chosen else "has no such split"
        known = in_split_order(each.split for each in listed if each.split)
        raise DatasetError(path, cause, f"give --split one of {', '.join(known)}")
    return by_key


def _match(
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


def _caveats(references: Path, pairs: int) -> list[str]:
    if references.name.lower() != "levircccaptions.json" or pairs in LEVIR_PAIRS.values():
        return []
    return [
        "This is not one whole LEVIR-CC split, so scores are not comparable with published ones."
    ]
