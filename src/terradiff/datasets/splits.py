"""Matching a split's images, masks and captions by name, and noting what does not match."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from terradiff.datasets.captions import References
from terradiff.datasets.folders import ImageFolder, PairFolders
from terradiff.datasets.names import file_name
from terradiff.datasets.pairs import Pair


class Lack(StrEnum):
    IMAGE = "missing_image"
    ONE_FILE = "ambiguous_name"
    MASK = "missing_mask"
    CAPTIONS = "missing_captions"
    PAIR = "captions_without_images"


@dataclass(frozen=True)
class Gap:
    """What the pair called ``name`` lacks, and the folder in which it was sought."""

    lack: Lack
    folder: Path
    name: str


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

    def gaps(self) -> Iterator[Gap]:
        """A split with no masks at all, or no captions at all, does not lack them."""
        folders = [(self.folders.before, Lack.IMAGE), (self.folders.after, Lack.IMAGE)]
        if self.folders.masks and self.folders.masks.images:
            folders.append((self.folders.masks, Lack.MASK))
        for key, name in sorted(self.names.items()):
            for folder, lack in folders:
                count = len(folder.images.get(key, ()))
                if count != 1:
                    yield Gap(Lack.ONE_FILE if count else lack, folder.path, name)
            if self.references and key not in self.references:
                yield Gap(Lack.CAPTIONS, self.folders.parent, name)
        for key, said in self.references.items():
            if key not in self.names:
                yield Gap(Lack.PAIR, self.folders.parent, said.name)


def _file(folder: ImageFolder | None, key: str) -> Path | None:
    return folder.images[key][0] if folder and key in folder.images else None
