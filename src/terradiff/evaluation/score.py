"""Scoring anyone's caption files against a file of references."""

from collections.abc import Collection, Sequence
from pathlib import Path

from terradiff.datasets.dataset import LEVIR_PAIRS
from terradiff.datasets.labels.captions import References, list_references
from terradiff.datasets.names import in_split_order, pair_key, split_name
from terradiff.errors import DatasetError
from terradiff.evaluation.candidates import likely_splits, match, name_candidates, read_candidates
from terradiff.evaluation.reporting.protocol import Protocol
from terradiff.evaluation.reporting.report import (
    Comparison,
    Report,
    Setup,
    build_reports,
    compare_reports,
)


def score_files(
    captions: Sequence[Path], references: Path, protocol: Protocol, split: str | None = None
) -> Report | Comparison:
    """The report on one file, or the paired test of two. The split defaults to the first's."""
    candidates = [read_candidates(path) for path in captions]
    listed = list_references(references)
    named = [name_candidates(each, references) for each in candidates]
    if split is None:
        splits = likely_splits([name for name, _ in named[0]], listed)
    else:
        splits = {split_name(split), None}
    chosen = _choose(references, listed, splits)
    systems = [
        (str(path), match(path, each, chosen)) for path, each in zip(captions, named, strict=True)
    ]
    reports = build_reports(systems, Setup(protocol, notes=_caveats(references, len(chosen))))
    return compare_reports(*reports) if len(reports) > 1 else reports[0]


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


def _caveats(references: Path, pairs: int) -> list[str]:
    if references.name.lower() != "levircccaptions.json" or pairs in LEVIR_PAIRS.values():
        return []
    return [
        "This is not one whole LEVIR-CC split, so scores are not comparable with published ones."
    ]
