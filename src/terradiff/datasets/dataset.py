"""A dataset, whatever its layout."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from PIL import Image

from terradiff.arrays import Labels
from terradiff.datasets.folders import child
from terradiff.datasets.manifest import read_legend
from terradiff.datasets.masks import BUILDINGS, BUILDINGS_AND_ROADS, Legend
from terradiff.datasets.names import some_of, split_name
from terradiff.datasets.pairs import Pair
from terradiff.datasets.problems import Fault
from terradiff.datasets.splits import Split
from terradiff.datasets.text import read_text
from terradiff.errors import DatasetError, TerradiffWarning

MASKS_SEARCHED_FOR_ROADS = 100

_LEVIR_TERMS = (
    "Academic use only, no commercial use; Google Earth's terms apply to the imagery. "
    "Credit: LEVIR-CD (Chen and Shi, 2020) and LEVIR-CC (Liu et al., 2022)."
)
LEVIR_PAIRS = {"train": 6815, "val": 1333, "test": 1929}
_LEVIR_SIZE = (256, 256)

_REFUSALS = {
    Fault.MISSING_IMAGE: ("has no image for {}", "add it, or remove the rest of the pair"),
    Fault.AMBIGUOUS_NAME: ("has several images named like {}", "keep one file for each pair"),
}
_WARNINGS = {
    Fault.MISSING_MASK: "has no mask for {}",
    Fault.MISSING_CAPTIONS: "has no captions for {}",
    Fault.UNUSED_CAPTIONS: "has no images for the captions of {}",
}


class Dataset:
    """Pairs by split. Pixels are read one file at a time, and only when asked for."""

    def __init__(self, root: Path, layout: str, contents: Mapping[str, Split]) -> None:
        self.root = root
        self.layout = layout
        """``LEVIR-MCI``, ``LEVIR-CC``, ``WHU-CDC`` or ``folders``."""
        self.contents = contents
        """Each split as it was found, gaps and all."""
        self.splits = tuple(contents)

    def pairs(self, split: str) -> Sequence[Pair]:
        """A split's pairs by name. A missing image is refused; a missing label is a warning."""
        found = self.contents.get(split_name(split))
        if found is None:
            raise DatasetError(
                self.root, f"has no split {split!r}", f"choose from {', '.join(self.splits)}"
            )
        _report_gaps(found)
        return tuple(found.pairs())

    def read_mask(self, pair: Pair) -> Labels:
        """(H, W): 0 where unchanged, and k for ``classes[k - 1]``."""
        if pair.mask is None:
            raise DatasetError(pair.before, "has no mask", "add one of the same name in label/")
        return self._legend.read(pair.mask)

    @property
    def classes(self) -> tuple[str, ...]:
        """The change classes: those of ``dataset.toml``, or building and any road in the masks."""
        return self._legend.classes

    @cached_property
    def terms(self) -> str:
        """The terms of use, which pass to a model trained on the data. Empty if unknown."""
        if path := child(self.root, "terms.txt"):
            return "\n".join(read_text(path).strip().splitlines())
        return _LEVIR_TERMS if self._is_levir else ""

    @cached_property
    def caveat(self) -> str:
        """Why scores on this copy cannot stand beside published ones. Empty if they can."""
        if not self._is_levir or self._is_whole_levir():
            return ""
        return (
            f"This is not the full {self.layout} download at 256 px, "
            "so scores on it are not comparable with published ones."
        )

    @property
    def _is_levir(self) -> bool:
        return self.layout.startswith("LEVIR")

    def _is_whole_levir(self) -> bool:
        if {name: len(split.names) for name, split in self.contents.items()} != LEVIR_PAIRS:
            return False
        samples = (pair for split in self.contents.values() for pair in islice(split.pairs(), 1))
        try:
            return all(_size(pair.before) == _LEVIR_SIZE for pair in samples)
        except OSError:
            return False

    @cached_property
    def _legend(self) -> Legend:
        if manifest := child(self.root, "dataset.toml"):
            return read_legend(manifest)
        pairs = [pair for split in self.contents.values() for pair in split.pairs()]
        return BUILDINGS_AND_ROADS if _show_roads(pairs) else BUILDINGS


def _size(path: Path) -> tuple[int, int]:
    with Image.open(path) as image:
        return image.size


def _report_gaps(split: Split) -> None:
    names = defaultdict(list)
    for gap in split.gaps():
        names[gap.fault, gap.path.parent].append(gap.path.name)
    for (fault, folder), culprits in names.items():
        if fault in _REFUSALS:
            cause, remedy = _REFUSALS[fault]
            raise DatasetError(folder, cause.format(some_of(culprits)), remedy)
    for (fault, folder), culprits in names.items():
        cause = _WARNINGS[fault].format(some_of(culprits))
        warnings.warn(f"{folder}: {cause}.", TerradiffWarning, stacklevel=3)


def _show_roads(pairs: list[Pair]) -> bool:
    """Look in a fixed sample of masks, spread evenly, and in those whose captions say "road"."""
    masks = [pair.mask for pair in pairs if pair.mask]
    likely = [p.mask for p in pairs if p.mask and any("road" in words for words in p.captions)]
    road = len(BUILDINGS_AND_ROADS.classes)
    for path in dict.fromkeys(_spread(likely) + _spread(masks)):
        with suppress(DatasetError):  # A bad mask is refused when its turn comes to be used.
            if road in BUILDINGS_AND_ROADS.read(path):
                return True
    return False


def _spread(paths: list[Path]) -> list[Path]:
    count = min(len(paths), MASKS_SEARCHED_FOR_ROADS)
    return [paths[index * len(paths) // count] for index in range(count)]
