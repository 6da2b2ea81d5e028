"""The result of an audit, as JSON and as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from terradiff.arrays import Flags, Labels
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.pairs import Pair
from terradiff.datasets.problems import Fault, Problem
from terradiff.language.phrases import some_of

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
class FootprintCounts:
    images: int = 0
    empty_images: int = 0
    pixels: int = 0
    marked_pixels: int = 0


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
    removed_pixels: int = 0
    """Of the masks' changes, those that the dataset calls removals."""
    declared_unchanged: int = 0
    """Pairs that have no labels, in which the dataset says that nothing changed."""
    footprints: dict[str, FootprintCounts] = field(default_factory=dict)
    """For imagery of one date: the layers ``buildings`` and ``roads``, if it has them."""
    sizes: Counter[str] = field(default_factory=Counter)

    def add_pair(self, pair: Pair) -> None:
        self.pairs += 1
        self.captioned_pairs += bool(pair.captions)
        self.changed_pairs += bool(pair.changed)
        self.captions += len(pair.captions)
        self.declared_unchanged += pair.known_unchanged and not pair.one_date

    def add_footprints(self, layer: str, marked: Flags) -> None:
        counts = self.footprints.setdefault(layer, FootprintCounts())
        counts.images += 1
        counts.empty_images += not marked.any()
        counts.pixels += marked.size
        counts.marked_pixels += int(np.count_nonzero(marked))

    def add_mask(self, mask: Labels, removed: Flags | None) -> None:
        self.masks += 1
        self.empty_masks += not mask.any()
        self.mask_pixels += mask.size
        self.removed_pixels += 0 if removed is None else int(np.count_nonzero(mask[removed]))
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
    return asdict(counts) | {"sizes": dict(counts.sizes.most_common())}


def _describe_split(name: str, counts: SplitCounts) -> Iterator[str]:
    yield name
    yield f"  pairs: {counts.pairs:,}"
    yield f"  sizes: {some_of(f'{size} px ({n:,})' for size, n in counts.sizes.most_common())}"
    for layer, own in counts.footprints.items():
        share, marked = own.marked_pixels / own.pixels, own.images - own.empty_images
        yield f"  {layer}: in {marked:,} of {own.images:,} images, on {share:.2%} of their pixels"
    if counts.declared_unchanged:
        yield f"  declared unchanged: {counts.declared_unchanged:,}"
    yield f"  captions: {counts.captions:,}"
    if counts.captions:
        yield f"    changed pairs: {counts.changed_pairs:,} of {counts.captioned_pairs:,}"
    yield f"  masks: {counts.masks:,}"
    if counts.masks:
        yield f"    empty: {counts.empty_masks:,}"
        for class_name, each in counts.classes.items():
            share = each.pixels / counts.mask_pixels
            yield f"    {class_name}: in {each.pairs:,}, on {share:.2%} of all pixels"
        if counts.removed_pixels:
            yield f"    removals: on {counts.removed_pixels / counts.mask_pixels:.2%} of all pixels"
