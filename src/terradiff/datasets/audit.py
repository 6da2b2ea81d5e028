"""What is in a dataset, and what is wrong with it. Every file is read once, one pair at a time."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from terradiff.arrays import Labels, Rgb
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.findings import Audit, ClassCounts, SplitCounts, describe_size
from terradiff.datasets.masks import UnknownColourError
from terradiff.datasets.pairs import Pair
from terradiff.datasets.problems import Fault, Problem
from terradiff.datasets.words import claims_change
from terradiff.errors import DatasetError, ImageError, TerradiffError
from terradiff.imagery.plain import read_image
from terradiff.metrics.claims import Claims, read_claims
from terradiff.metrics.facts import contradictions, read_evidence
from terradiff.progress import Progress, silent


def audit_dataset(dataset: Dataset, progress: Progress = silent) -> Audit:
    """Faults in single files are listed, not raised."""
    auditor = _Auditor(dataset)
    for split, contents in dataset.contents.items():
        pairs = list(contents.pairs())
        for done, pair in enumerate(pairs, start=1):
            auditor.inspect(split, pair)
            progress(f"Reading {split}", done, len(pairs))
    gaps = [gap for contents in dataset.contents.values() for gap in contents.gaps()]
    return Audit(dataset, auditor.counts, [*gaps, *_strays(dataset), *auditor.problems])


def _strays(dataset: Dataset) -> Iterator[Problem]:
    """Masks without images, and images that no list names."""
    splits = dataset.contents.values()
    for folders in dict.fromkeys(split.folders for split in splits):
        used = {key for split in splits if split.folders == folders for key in split.names}
        for folder in filter(None, (folders.before, folders.after, folders.masks)):
            for key in sorted(folder.images.keys() - used):
                yield Problem(Fault.UNUSED_FILE, folder.images[key][0], "belongs to no pair")


class _Auditor:
    def __init__(self, dataset: Dataset) -> None:
        self.counts = {
            split: SplitCounts({name: ClassCounts() for name in dataset.classes})
            for split in dataset.splits
        }
        self.problems: list[Problem] = []
        self._dataset = dataset
        self._first_seen: dict[bytes, tuple[str, Path]] = {}

    def inspect(self, split: str, pair: Pair) -> None:
        counts = self.counts[split]
        counts.add_pair(pair)
        shapes = {}
        for path in (pair.before, pair.after):
            if (image := self._read_image(path)) is not None:
                shapes[path] = image.shape[:2]
                self._check_leak(split, path, image)
        if pair.mask and (mask := self._read_mask(pair, pair.mask)) is not None:
            shapes[pair.mask] = mask.shape
            counts.add_mask(mask)
            self.problems += _contradictions(pair, pair.mask, mask, self._dataset.classes)
        if pair.after in shapes:
            counts.sizes[describe_size(shapes[pair.after])] += 1
            self.problems += _odd_sizes(shapes, shapes[pair.after])

    def _read_image(self, path: Path) -> Rgb | None:
        try:
            return read_image(path)
        except ImageError as error:
            self.problems.append(Problem(Fault.UNREADABLE, path, _cause(error)))
            return None

    def _read_mask(self, pair: Pair, path: Path) -> Labels | None:
        try:
            return self._dataset.read_mask(pair)
        except DatasetError as error:
            unknown = isinstance(error, UnknownColourError)
            fault = Fault.UNKNOWN_COLOUR if unknown else Fault.UNREADABLE
            self.problems.append(Problem(fault, path, _cause(error)))
            return None

    def _check_leak(self, split: str, path: Path, image: Rgb) -> None:
        """Pixels are compared, so a new name or another lossless format hides nothing."""
        if np.array_equal(image[1:], image[:-1]) and (image[0] == image[0, 0]).all():
            return  # Blank margins are alike everywhere, and give nothing away.
        digest = hashlib.sha256(np.ascontiguousarray(image).data).digest()
        first_split, first_path = self._first_seen.setdefault(digest, (split, path))
        if first_split != split:
            detail = f"is in {split}, and in {first_split} as {first_path.name}"
            self.problems.append(Problem(Fault.IN_TWO_SPLITS, path, detail))


def _cause(error: TerradiffError) -> str:
    _, cause, _ = error.args
    return cause


def _odd_sizes(shapes: dict[Path, tuple[int, ...]], later: tuple[int, ...]) -> Iterator[Problem]:
    for path, shape in shapes.items():
        if shape != later:
            detail = f"is {describe_size(shape)} px, but the later image is {describe_size(later)}"
            yield Problem(Fault.SIZE_MISMATCH, path, detail)


def _contradictions(
    pair: Pair, path: Path, mask: Labels, classes: tuple[str, ...]
) -> Iterator[Problem]:
    """One problem for a pair, which quotes the first of its wrong captions."""
    if not pair.captions:
        return
    evidence = read_evidence(mask, classes)
    wrong = [
        f'"{" ".join(words)}" {clauses[0]}'
        for words in pair.captions
        if (clauses := contradictions(_claims(pair, words), evidence))
    ]
    if wrong:
        detail = f"disagrees with {len(wrong)} of {len(pair.captions)} captions: {wrong[0]}"
        yield Problem(Fault.CONTRADICTION, path, detail)


def _claims(pair: Pair, words: tuple[str, ...]) -> Claims:
    """Where no known object is named, as in another language, the pair's own flag decides."""
    claims = read_claims(words, claims_change(words))
    return claims if pair.changed or claims.objects else Claims(changed=False)
