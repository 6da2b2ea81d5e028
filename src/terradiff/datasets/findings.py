"""The result of an audit, as JSON and as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from terradiff.arrays import Labels
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.names import some_of
from terradiff.datasets.pairs import Pair
from terradiff.datasets.problems import Fault, Problem

FORMAT_VERSION = 1
PROBLEMS_SHOWN = 5
"""Of each kind, in the text. The JSON has them all."""


def describe_size(shape: Sequence[int]) -> str:
    height, width = shape
    return f"{width}x{height}"


@dataclass
class ClassCounts:
    pairs: int = 0
    pixels: int = 0


@dataclass
class SplitCounts:
    classes: dict[str, ClassCounts]
    pairs: int = 0
    captioned_pairs: int = 0
    changed_pairs: int = 0
    """By their captions."""
    captions: int = 0
    masks: int = 0
    """Those that could be read."""
    empty_masks: int = 0
    mask_pixels: int = 0
    sizes: Counter[str] = field(default_factory=Counter)

    def add_pair(self, pair: Pair) -> None:
        self.pairs += 1
        self.captioned_pairs += bool(pair.captions)
        self.changed_pairs += bool(pair.changed)
        self.captions += len(pair.captions)

    def add_mask(self, mask: Labels) -> None:
        self.masks += 1
        self.empty_masks += not mask.any()
        self.mask_pixels += mask.size
        for label, counts in enumerate(self.classes.values(), start=1):
            pixels = int(np.count_nonzero(mask == label))
            counts.pairs += pixels > 0
            counts.pixels += pixels


@dataclass(frozen=True)
class Audit:
    dataset: Dataset
    splits: dict[str, SplitCounts]
    problems: list[Problem]

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "layout": self.dataset.layout,
            "classes": list(self.dataset.classes),
            "terms": self.dataset.terms,
            "caveat": self.dataset.caveat,
            "splits": {name: _counts_to_json(counts) for name, counts in self.splits.items()},
            "problems": [
                {"kind": each.fault.value, "file": self._file(each), "detail": each.detail}
                for each in self.problems
            ],
        }

    def to_text(self) -> str:
        terms = self.dataset.terms and f"Terms: {self.dataset.terms}"
        heading = [f"Layout: {self.dataset.layout}", terms, self.dataset.caveat]
        splits = [_describe_split(name, counts) for name, counts in self.splits.items()]
        problems = [*map(self._describe_problems, Fault)] if self.problems else [["No problems."]]
        paragraphs = ("\n".join(filter(None, lines)) for lines in (heading, *splits, *problems))
        return "\n\n".join(filter(None, paragraphs))

    def _describe_problems(self, fault: Fault) -> list[str]:
        problems = [each for each in self.problems if each.fault is fault]
        if not problems:
            return []
        lines = [f"  {self._file(each)} {each.detail}" for each in problems[:PROBLEMS_SHOWN]]
        if len(problems) > PROBLEMS_SHOWN:
            lines.append(f"  and {len(problems) - PROBLEMS_SHOWN:,} more, which --json lists")
        return [f"{fault.replace('_', ' ').capitalize()}: {len(problems):,}", *lines]

    def _file(self, problem: Problem) -> str:
        return problem.path.relative_to(self.dataset.root).as_posix()


def _counts_to_json(counts: SplitCounts) -> dict[str, Any]:
    classes = {name: vars(each) for name, each in counts.classes.items()}
    return vars(counts) | {"classes": classes, "sizes": dict(counts.sizes.most_common())}


def _describe_split(name: str, counts: SplitCounts) -> Iterator[str]:
    yield name
    yield f"  pairs: {counts.pairs:,}"
    yield f"  sizes: {some_of(f'{size} px ({n:,})' for size, n in counts.sizes.most_common())}"
    yield f"  captions: {counts.captions:,}"
    if counts.captions:
        yield f"    changed pairs: {counts.changed_pairs:,} of {counts.captioned_pairs:,}"
    yield f"  masks: {counts.masks:,}"
    if counts.masks:
        yield f"    empty: {counts.empty_masks:,}"
        for class_name, each in counts.classes.items():
            share = each.pixels / counts.mask_pixels
            yield f"    {class_name}: in {each.pairs:,}, on {share:.2%} of all pixels"
