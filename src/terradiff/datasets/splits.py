"""Matching a split's images, masks and captions by name, and noting what does not match."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from terradiff.datasets.folders import ImageFolder, PairFolders
from terradiff.datasets.labels.captions import References
from terradiff.datasets.names import file_name
from terradiff.datasets.pairs import Pair
from terradiff.datasets.problems import Fault, Problem


@dataclass(frozen=True)
class Split:
    """Each mapping is by `pair_key`."""

    folders: PairFolders
    names: Mapping[str, str]
    references: Mapping[str, References]
    unchanged: bool = False
    """Whether the dataset declares that nothing changed in its pairs."""

    def pairs(self) -> Iterator[Pair]:
        """The pairs that have both images, in order of name."""
        for key in sorted(self.names):
            before, after = _file(self.folders.before, key), _file(self.folders.after, key)
            if before and after:
                said = self.references.get(key)
                silent = False if self.unchanged or before == after else None
                captions, changed = (said.captions, said.changed) if said else ((), silent)
                mask = _file(self.folders.masks, key)
                layers = _file(self.folders.buildings, key), _file(self.folders.roads, key)
                yield Pair(file_name(before.name), before, after, mask, captions, changed, *layers)

    def gaps(self) -> Iterator[Problem]:
        """What the pairs lack. A split with no masks at all, or no captions, lacks none."""
        folders = self.folders
        for key, name in sorted(self.names.items()):
            for date in dict.fromkeys((folders.before, folders.after)):
                yield from _unless_one(date, key, name, Fault.MISSING_IMAGE)
            for masks in folders.mask_folders:
                yield from _unless_one(masks, key, name, Fault.MISSING_MASK)
            if self.references and key not in self.references:
                yield Problem(Fault.MISSING_CAPTIONS, folders.before.path / name, "has no captions")
        for key, said in self.references.items():
            if key not in self.names:
                path = folders.before.path / said.name
                yield Problem(Fault.UNUSED_CAPTIONS, path, "has captions but no images")


def _unless_one(folder: ImageFolder, key: str, name: str, if_missing: Fault) -> Iterator[Problem]:
    match folder.images.get(key, []):
        case []:
            yield Problem(if_missing, folder.path / name, "is missing")
        case [first, second, *_]:
            yield Problem(Fault.AMBIGUOUS_NAME, first, f"is named like {second.name}")


def _file(folder: ImageFolder | Path | None, key: str) -> Path | None:
    if isinstance(folder, Path):
        return folder  # A vector layer serves every image.
    return folder.images[key][0] if folder and key in folder.images else None
