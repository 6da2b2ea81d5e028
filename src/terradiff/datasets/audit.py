"""What is in a dataset, and what is wrong with it. Every file is read once, one pair at a time."""

import hashlib
import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from terradiff.arrays import Labels, Rgb
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.findings import Audit, ClassCounts, SplitCounts, describe_size
from terradiff.datasets.folders import children
from terradiff.datasets.labels.footprints import read_marked
from terradiff.datasets.labels.masks import UnknownColourError, WrongSizeError
from terradiff.datasets.names import pair_key
from terradiff.datasets.pairs import Pair
from terradiff.datasets.problems import Fault, Problem
from terradiff.errors import DatasetError, ImageError
from terradiff.imagery.whole import read_image
from terradiff.language.claims import Claims, read_claims, road_labels
from terradiff.language.contradictions import contradictions, read_mask_facts
from terradiff.language.phrases import some_of
from terradiff.language.words import claims_change
from terradiff.progress import Progress, silent

_LABELS = re.compile(r"label|mask|annot|truth", re.IGNORECASE)
_FAULTS: dict[type, Fault] = {
    UnknownColourError: Fault.UNKNOWN_COLOUR,
    WrongSizeError: Fault.SIZE_MISMATCH,
}


def audit_dataset(dataset: Dataset, progress: Progress = silent) -> Audit:
    """Faults in single files are listed, not raised."""
    auditor = _Auditor(dataset)
    for split, contents in dataset.contents.items():
        pairs = list(contents.pairs())
        for done, pair in enumerate(pairs, start=1):
            auditor.inspect(split, pair)
            progress(f"Reading {split}", done, len(pairs))
    gaps = [gap for contents in dataset.contents.values() for gap in contents.gaps()]
    # A vector layer serves every image, and one mention of its fault is enough.
    problems = dict.fromkeys([*gaps, *_strays(dataset), *_unread(dataset), *auditor.problems])
    return Audit(dataset, auditor.counts, list(problems))


def _strays(dataset: Dataset) -> Iterator[Problem]:
    """Masks without images, and images that no list names."""
    splits = dataset.contents.values()
    for folders in dict.fromkeys(split.folders for split in splits):
        used = {key for split in splits if split.folders == folders for key in split.names}
        for folder in dict.fromkeys((folders.before, folders.after, *folders.mask_folders)):
            for key in sorted(folder.images.keys() - used):
                yield Problem(Fault.UNUSED_FILE, folder.images[key][0], "belongs to no pair")


def _unread(dataset: Dataset) -> Iterator[Problem]:
    """Folders that no split reads, though their name or their files' names suggest labels."""
    splits = dataset.contents.values()
    keys = {key for split in splits for key in split.names}
    read: set[Path] = set()
    for folders in (split.folders for split in splits):
        read |= {each.path for each in (folders.before, folders.after, *folders.mask_folders)}
        # LEVIR-MCI has the same masks twice, in grey and in colour.
        read |= {folders.parent / "label_rgb"} if folders.mask_folders else set()
    for folder, files in _folders_within(dataset.root, read):
        suggestive = _LABELS.search(folder.relative_to(dataset.root).as_posix())
        if files and (suggestive or keys & {pair_key(file.stem) for file in files}):
            detail = f"is not read, but holds {some_of(file.name for file in files)}"
            yield Problem(Fault.UNREAD_LABELS, folder, detail)


def _folders_within(
    parent: Path, skipped: Container[Path], depth: int = 4
) -> Iterator[tuple[Path, list[Path]]]:
    for folder in children(parent) if depth else ():
        if folder.is_dir() and folder not in skipped:
            yield folder, [each for each in children(folder) if each.is_file()]
            yield from _folders_within(folder, skipped, depth - 1)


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
        dataset, counts, shapes = self._dataset, self.counts[split], {}
        counts.add_pair(pair)
        for path in dict.fromkeys((pair.before, pair.after)):
            with self._noting_faults(path):
                image = read_image(path)
                shapes[path] = image.shape[:2]
                self._check_leak(split, path, image)
        if pair.after not in shapes:
            return
        if pair.mask:
            with self._noting_faults(pair.mask):
                mask = dataset.read_mask(pair)
                counts.add_mask(mask, dataset.read_removals(pair, mask))
                shapes[pair.mask] = mask.shape
                self.problems += _contradictions(pair, pair.mask, mask, dataset.classes)
        for name, layer in (("buildings", pair.buildings), ("roads", pair.roads)):
            if layer:
                with self._noting_faults(layer):
                    counts.add_footprints(name, marked := read_marked(layer, pair.after))
                    shapes[layer] = marked.shape
        counts.sizes[describe_size(shapes[pair.after])] += 1
        self.problems += _odd_sizes(shapes, shapes[pair.after])

    @contextmanager
    def _noting_faults(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (DatasetError, ImageError) as error:
            fault = _FAULTS.get(type(error), Fault.UNREADABLE)
            self.problems.append(Problem(fault, path, error.args[1]))

    def _check_leak(self, split: str, path: Path, image: Rgb) -> None:
        """Pixels are compared, so a new name or another lossless format hides nothing."""
        if np.array_equal(image[1:], image[:-1]) and (image[0] == image[0, 0]).all():
            return  # Blank margins are alike everywhere, and give nothing away.
        digest = hashlib.sha256(np.ascontiguousarray(image).data).digest()
        first_split, first_path = self._first_seen.setdefault(digest, (split, path))
        if first_split != split:
            detail = f"is in {split}, and in {first_split} as {first_path.name}"
            self.problems.append(Problem(Fault.IN_TWO_SPLITS, path, detail))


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
    shown = read_mask_facts(mask, classes)
    roads = road_labels(classes)
    wrong = []
    for words in pair.captions:
        clauses = contradictions(claims := _claims(pair, words), shown)
        if roads and "road" in claims.objects and not np.isin(mask, roads).any():
            clauses.append("says that a road changed, but the mask shows none")
        wrong += [f'"{" ".join(words)}" {clause}' for clause in clauses[:1]]
    if wrong:
        detail = f"disagrees with {len(wrong)} of {len(pair.captions)} captions: {wrong[0]}"
        yield Problem(Fault.CONTRADICTION, path, detail)


def _claims(pair: Pair, words: tuple[str, ...]) -> Claims:
    """Where no known object is named, as in another language, the pair's own flag decides."""
    claims = read_claims(words, claims_change(words))
    return claims if pair.changed or claims.objects else Claims(changed=False)
