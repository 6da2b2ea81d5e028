"""What a run learns from: the pairs, classes, words and terms of one or more datasets."""

import hashlib
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from terradiff.datasets.dataset import Dataset
from terradiff.datasets.layouts import WHOLE, open_dataset
from terradiff.datasets.pairs import Pair
from terradiff.errors import DatasetError, TerradiffWarning
from terradiff.sequences import spread

HELD_OUT = 10
"""Without a val split, one training pair in this many is kept for validation."""

MOST_OTHER_VAL = 64
"""Pairs from each dataset but the first."""

Member = tuple[Dataset, Pair]


@dataclass(frozen=True)
class Corpus:
    datasets: list[Dataset]
    train: list[Member]
    val: list[Member]
    """From the first dataset alone. Empty if that is one mosaic, of which a strip then serves."""
    other_val: list[Member]
    """Some of each other dataset's. They join in fitting the confidence."""

    @property
    def lacks_masks(self) -> bool:
        return any(not pair.mask and not pair.known_unchanged for _, pair in self.train + self.val)

    def classes(self) -> list[str]:
        masked = {id(dataset): dataset for dataset, pair in self.train + self.val if pair.mask}
        named = [name for dataset in masked.values() for name in dataset.classes]
        return named + ["building"] * ("building" in self.cover())

    def cover(self) -> list[str]:
        """Which of "building" and "road" the footprints label."""
        pairs = [pair for _, pair in self.train]
        labelled = any(pair.buildings for pair in pairs), any(pair.roads for pair in pairs)
        return list(compress(("building", "road"), labelled))

    def words(self, min_count: int) -> list[str]:
        """The training captions' words. Rare ones are dropped, unless that leaves none."""
        captions = (caption for _, pair in self.train for caption in pair.captions)
        counts = Counter(word for caption in captions for word in caption)
        return sorted(word for word, count in counts.items() if count >= min_count) or sorted(
            counts
        )

    def fingerprint(self) -> str:
        """Changes with the pairs' names, file sizes and captions, but not with their folder."""
        digest = hashlib.sha256()
        for _, pair in self.train + self.val:
            files = pair.before, pair.after, pair.mask, pair.buildings, pair.roads
            sizes = [path.stat().st_size for path in files if path]
            digest.update(repr((pair.name, sizes, pair.captions)).encode())
        for dataset in self.datasets:
            facts = {"removed", "direction", "unchanged", "gsd"}
            if stated := dataset.manifest.model_dump(include=facts, exclude_defaults=True):
                digest.update(repr(stated).encode())
        return digest.hexdigest()


def open_corpus(roots: Sequence[Path]) -> Corpus:
    datasets = [open_dataset(root) for root in roots]
    first, *others = (_labelled(dataset, _training_split(dataset)) for dataset in datasets)
    if "val" in datasets[0].splits:
        val = _labelled(datasets[0], "val")
    else:
        first, val = _hold_out(first, roots[0])
    other_val = [
        (dataset, pair)
        for dataset in datasets[1:]
        if "val" in dataset.splits
        for pair in spread(dataset.pairs("val"), MOST_OTHER_VAL)
        if pair.mask or pair.buildings or pair.known_unchanged
    ]
    train = first + [member for other in others for member in other]
    return Corpus(datasets, train, val, other_val)


def _training_split(dataset: Dataset) -> str:
    return WHOLE if dataset.splits == (WHOLE,) else "train"


def _labelled(dataset: Dataset, split: str) -> list[Member]:
    members = [(dataset, pair) for pair in dataset.pairs(split) if _teaches(pair)]
    if not members:
        raise DatasetError(
            dataset.root,
            f"has neither masks nor captions in its {split} split",
            "add masks in label/, or captions in captions.csv; "
            "or, if nothing changed, write unchanged = true in dataset.toml",
        )
    return members


def _teaches(pair: Pair) -> bool:
    if pair.one_date:
        return bool(pair.buildings or pair.roads)
    return bool(pair.mask or pair.captions or pair.known_unchanged)


def _hold_out(members: list[Member], root: Path) -> tuple[list[Member], list[Member]]:
    is_mosaic = len(members) == 1
    if is_mosaic and members[0][1].captions:
        raise DatasetError(root, "has one pair and no val split", "add a pair to validate on")
    val = [] if is_mosaic else members[::HELD_OUT]
    part = "a strip of its imagery is" if is_mosaic else f"{len(val)} of its pairs are"
    message = f"{root}: has no val split, so {part} kept out of training."
    warnings.warn(message, TerradiffWarning, stacklevel=2)
    return [each for index, each in enumerate(members) if index % HELD_OUT or is_mosaic], val


def without_repeats(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in names if name))
