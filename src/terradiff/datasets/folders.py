"""Finding a dataset's files, whatever their case and whatever lies beside them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from terradiff.datasets.names import IMAGE_SUFFIXES, pair_key
from terradiff.datasets.text import unreadable

_DATE_FOLDERS = (("a", "b"), ("before", "after"), ("t1", "t2"), ("time1", "time2"), ("im1", "im2"))
_MASK_FOLDERS = ("label", "labels", "mask", "masks", "label_rgb")


def children(folder: Path) -> list[Path]:
    """A folder's entries by name, less hidden ones, archive litter and Office's lock files."""
    try:
        entries = sorted(folder.iterdir(), key=lambda entry: entry.name)
    except OSError as error:
        raise unreadable(folder, error) from error
    return [entry for entry in entries if not entry.name.startswith((".", "~$", "__MACOSX"))]


def child(folder: Path, *names: str) -> Path | None:
    """The entry with the first of these lower-case names that the folder has in any case."""
    entries = {entry.name.lower(): entry for entry in children(folder)}
    return next((entries[name] for name in names if name in entries), None)


@dataclass(frozen=True)
class ImageFolder:
    path: Path

    @cached_property
    def images(self) -> dict[str, list[Path]]:
        """The images by `pair_key`. More than one under a key is an ambiguity."""
        images = defaultdict(list)
        for entry in children(self.path) if self.path.is_dir() else ():
            if entry.suffix[1:].lower() in IMAGE_SUFFIXES:
                images[pair_key(entry.name)].append(entry)
        return dict(images)


@dataclass(frozen=True)
class PairFolders:
    """The sibling folders that hold the two dates and the masks."""

    before: ImageFolder
    after: ImageFolder
    masks: ImageFolder | None

    @property
    def parent(self) -> Path:
        return self.before.path.parent

    def names(self) -> dict[str, str]:
        """For the key of each pair that has either image, a file name."""
        images = self.after.images | self.before.images
        return {key: paths[0].name for key, paths in images.items()}


def find_pair_folders(folder: Path) -> PairFolders | None:
    """The ``A``, ``B`` and ``label`` folders directly inside ``folder``.

    One date is enough, so that the other can be reported as missing.
    """
    for names in _DATE_FOLDERS:
        before, after = (ImageFolder(child(folder, n) or folder / n.upper()) for n in names)
        if before.images or after.images:
            masks = child(folder, *_MASK_FOLDERS)
            return PairFolders(before, after, ImageFolder(masks) if masks else None)
    return None
