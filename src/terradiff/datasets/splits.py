"""Matching a split's images, masks and captions by name, and noting what does not match."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from terradiff.datasets.captions import References
from terradiff.datasets.folders import ImageFolder, PairFolders
from terradiff.datasets.names import file_name
from terradiff.datasets.pairs import Pair
from terradiff.datasets.problems import Fault, Problem


@dataclass(frozen=True)
class Split:
    """Each mapping is by `pair_key`."""

    folders: PairFolders
    names: Mapping[str, str]
    references: Mapping[str, References]

    def pairs(self) -> Iterator[Pair]:
        """The pairs that have both images, in order of name."""
        for key in sorted(self.names):
            before, after = _file(self.folders.before, key), _file(self.folders.after, key)
            if before and after:
                said = self.references.get(key)
                captions, changed = (said.captions, said.changed) if said else ((), None)
                mask = _file(self.folders.masks, key)
                yield Pair(file_name(before.name), before, after, mask, captions, changed)

    def gaps(self) -> Iterator[Problem]:
        """What the pairs lack. A split with no masks at all, or no captions, lacks none."""
        folders = self.folders
        for key, name in sorted(self.names.items()):
            yield from _unless_one(folders.before, key, name, Fault.MISSING_IMAGE)
            yield from _unless_one(folders.after, key, name, Fault.MISSING_IMAGE)
            if folders.masks and folders.masks.images:
                yield from _unless_one(folders.masks, key, name, Fault.MISSING_MASK)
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


def _file(folder: ImageFolder | None, key: str) -> Path | None:
    return folder.images[key][0] if folder and key in folder.images else None
