"""What a run learns from: the pairs, classes, words and terms of one or more datasets."""

import hashlib
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from terradiff.datasets.dataset import Dataset
from terradiff.datasets.layouts import WHOLE, open_dataset
from terradiff.datasets.pairs import Pair
from terradiff.errors import DatasetError, TerradiffWarning

HELD_OUT = 10
"""Without a val split, one training pair in this many is kept for validation."""

Member = tuple[Dataset, Pair]


@dataclass(frozen=True)
class Corpus:
    datasets: list[Dataset]
    train: list[Member]
    val: list[Member]
    """From the first dataset alone."""

    @property
    def lacks_masks(self) -> bool:
        return any(pair.mask is None for _, pair in self.train + self.val)

    def classes(self) -> list[str]:
        masked = {id(dataset): dataset for dataset, pair in self.train + self.val if pair.mask}
        return [name for dataset in masked.values() for name in dataset.classes]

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
            sizes = [path.stat().st_size for path in (pair.before, pair.after, pair.mask) if path]
            digest.update(repr((pair.name, sizes, pair.captions)).encode())
        return digest.hexdigest()


def open_corpus(roots: Sequence[Path]) -> Corpus:
    datasets = [open_dataset(root) for root in roots]
    first, *others = (_labelled(dataset, _training_split(dataset)) for dataset in datasets)
    if "val" in datasets[0].splits:
        val = _labelled(datasets[0], "val")
    else:
        first, val = _hold_out(first, roots[0])
    return Corpus(datasets, first + [member for other in others for member in other], val)


def _training_split(dataset: Dataset) -> str:
    return WHOLE if dataset.splits == (WHOLE,) else "train"


def _labelled(dataset: Dataset, split: str) -> list[Member]:
    members = [(dataset, pair) for pair in dataset.pairs(split) if pair.mask or pair.captions]
    if not members:
        raise DatasetError(
            dataset.root,
            f"has neither masks nor captions in its {split} split",
            "add masks in label/, or captions in captions.csv",
        )
    return members


def _hold_out(members: list[Member], root: Path) -> tuple[list[Member], list[Member]]:
    if len(members) < 2:
        raise DatasetError(root, "has one pair and no val split", "add a pair to validate on")
    val = members[::HELD_OUT]
    message = f"{root}: has no val split, so {len(val)} of its pairs are kept out of training."
    warnings.warn(message, TerradiffWarning, stacklevel=2)
    return [member for index, member in enumerate(members) if index % HELD_OUT], val


def without_repeats(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in names if name))
