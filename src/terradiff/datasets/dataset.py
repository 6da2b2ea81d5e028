"""A dataset, whatever its layout."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from terradiff.arrays import Flags, Labels
from terradiff.datasets.folders import child
from terradiff.datasets.labels.masks import BUILDINGS_AND_ROADS, Legend, usual_legend
from terradiff.datasets.labels.vector_labels import (
    draw_field,
    draw_removals,
    field_values,
    grid_of,
    is_vector,
)
from terradiff.datasets.manifest import NAME, Manifest
from terradiff.datasets.names import is_usual_split, split_name
from terradiff.datasets.pairs import Pair
from terradiff.datasets.problems import Fault
from terradiff.datasets.splits import Split
from terradiff.errors import DatasetError, ImageError, TerradiffWarning
from terradiff.geo.grid import Grid
from terradiff.imagery.sources.source import open_raster
from terradiff.language.phrases import some_of
from terradiff.sequences import spread
from terradiff.tabular.text import read_text

MASKS_SEARCHED_FOR_ROADS = 100

LEVIR_TERMS = (
    "Academic use only, no commercial use; Google Earth's terms apply to the imagery. "
    "Credit: LEVIR-CD (Chen and Shi, 2020) and LEVIR-CC (Liu et al., 2022)."
)
LEVIR_PAIRS = {"train": 6815, "val": 1333, "test": 1929}
_LEVIR_SIZE, _LEVIR_GSD = (256, 256), 0.5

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

    def __init__(
        self, root: Path, layout: str, contents: Mapping[str, Split], manifest: Manifest
    ) -> None:
        self.root, self.manifest = root, manifest
        self.name = root.resolve().name
        self.layout = layout
        """``LEVIR-MCI``, ``LEVIR-CC``, ``WHU-CDC``, ``SECOND-CC``, ``footprints``, ``folders``."""
        self._unions = _unions(contents)
        self.contents = {name: each for name, each in contents.items() if name not in self._unions}
        """Each split as it was found, gaps and all."""
        self.splits = tuple(self.contents)

    def pairs(self, split: str) -> Sequence[Pair]:
        """A split's pairs by name. A missing image is refused; a missing label is a warning."""
        if parts := self._unions.get(split_name(split)):
            return tuple(pair for part in parts for pair in self.pairs(part))
        found = self.contents.get(split_name(split))
        if found is None:
            raise DatasetError(
                self.root, f"has no split {split!r}", f"choose from {', '.join(self.splits)}"
            )
        _report_gaps(found)
        return tuple(found.pairs())

    def read_mask(self, pair: Pair, native: Grid | None = None) -> Labels:
        """(H, W): 0 where unchanged, and k for ``classes[k - 1]``, on the later image's pixels.

        ``native`` is the grid of those, if the caller has it.
        """
        if pair.mask is None:
            raise DatasetError(pair.before, "has no mask", "add one of the same name in label/")
        if is_vector(pair.mask):
            return draw_field(pair.mask, pair.after, "class", self.classes)
        return self.legend.read(pair.mask, native or grid_of(pair.after))

    def read_removals(self, pair: Pair, mask: Labels) -> Flags | None:
        """(H, W): where the changes in ``mask`` are removals. None if the dataset does not say."""
        if self.manifest.direction:
            return np.full(mask.shape, self.manifest.direction == "removed")
        if pair.mask and is_vector(pair.mask):
            return draw_removals(pair.mask, pair.after)
        if self.manifest.removed and pair.mask:
            return self.manifest.removals(self.legend).read(pair.mask, grid_of(pair.after)) > 0
        return None

    @property
    def classes(self) -> tuple[str, ...]:
        """The change classes: those of ``dataset.toml``, or building and any road in the masks."""
        return self.legend.classes

    @cached_property
    def gsd(self) -> float | None:
        """Metres per pixel, if ``dataset.toml`` or the layout gives it."""
        return self.manifest.gsd or (_LEVIR_GSD if self._is_levir_at_full_size() else None)

    @cached_property
    def terms(self) -> str:
        """The terms of use, which pass to a model trained on the data. Empty if unknown."""
        if path := child(self.root, "terms.txt"):
            return "\n".join(read_text(path).strip().splitlines())
        return LEVIR_TERMS if self._is_levir else ""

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
        counts = {name: len(split.names) for name, split in self.contents.items()}
        return counts == LEVIR_PAIRS and self._is_levir_at_full_size()

    def _is_levir_at_full_size(self) -> bool:
        if not self._is_levir:
            return False
        samples = (pair for split in self.contents.values() for pair in islice(split.pairs(), 1))
        try:
            return all(open_raster(pair.before).header.box[2:] == _LEVIR_SIZE for pair in samples)
        except ImageError:
            return False

    @cached_property
    def legend(self) -> Legend:
        if legend := self.manifest.legend(self.root / NAME):
            return legend
        pairs = [pair for split in self.contents.values() for pair in split.pairs()]
        return _usual_legend(pairs)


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


def _unions(contents: Mapping[str, Split]) -> dict[str, list[str]]:
    """Each list, such as ``trainval``, that only joins other splits, with those splits."""
    unions: dict[str, list[str]] = {}
    for name, whole in sorted(contents.items(), key=lambda item: len(item[1].names)):
        parts = [
            other
            for other, part in contents.items()
            if part.folders == whole.folders and part.names.keys() < whole.names.keys()
            if other not in unions
        ]
        joined = {key for part in parts for key in contents[part].names}
        if joined == whole.names.keys() and not is_usual_split(name):
            unions[name] = parts
    return unions


def _usual_legend(pairs: list[Pair]) -> Legend:
    """Look in a fixed sample of masks, spread evenly, and in those whose captions say "road"."""
    masks = [(pair.mask, pair) for pair in pairs if pair.mask]
    likely = [(mask, p) for mask, p in masks if any("road" in words for words in p.captions)]
    sample = dict(
        spread(likely, MASKS_SEARCHED_FOR_ROADS) + spread(masks, MASKS_SEARCHED_FOR_ROADS)
    )
    for path in filter(is_vector, sample):
        with suppress(DatasetError, ImageError):  # It is refused when its turn comes to be used.
            if "road" in field_values(path, sample[path].after, "class"):
                return BUILDINGS_AND_ROADS
    return usual_legend(path for path in sample if not is_vector(path))
