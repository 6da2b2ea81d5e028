"""Finding a dataset's files, whatever their case and whatever lies beside them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from terradiff.datasets.names import IMAGE_SUFFIXES, VECTOR_SUFFIXES, pair_key
from terradiff.tabular.text import unreadable

_DATE_FOLDERS = (("a", "b"), ("before", "after"), ("t1", "t2"), ("time1", "time2"), ("im1", "im2"))
_MASK_FOLDERS = ("label", "labels", "mask", "masks", "label_rgb")
_OTHER_MASK_FOLDERS = ("out", "gt", "groundtruth", "ground_truth")
"""They count only if their files are named like the images, as ``out`` may hold anything."""
_IMAGE_FOLDERS = ("image", "images")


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
    holds_labels: bool = False
    """If so, a vector file stands for a mask that the folder lacks."""

    @cached_property
    def images(self) -> dict[str, list[Path]]:
        """The images by `pair_key`. More than one under a key is an ambiguity."""
        images, vectors = defaultdict(list), defaultdict(list)
        for entry in children(self.path) if self.path.is_dir() else ():
            if (suffix := entry.suffix[1:].lower()) in IMAGE_SUFFIXES:
                images[pair_key(entry.name)].append(entry)
            elif suffix in VECTOR_SUFFIXES and self.holds_labels:
                vectors[pair_key(entry.stem)].append(entry)
        return {**vectors, **images}


@dataclass(frozen=True)
class PairFolders:
    """The sibling folders that hold the two dates and the masks."""

    before: ImageFolder
    after: ImageFolder
    masks: ImageFolder | Path | None
    """A path is one vector file for all the pairs."""
    buildings: ImageFolder | Path | None = None
    roads: ImageFolder | Path | None = None
    """With one date, which is then both ``before`` and ``after``: masks, or a vector file."""

    @property
    def parent(self) -> Path:
        return self.before.path.parent

    @property
    def mask_folders(self) -> list[ImageFolder]:
        """Those that hold any mask, of changes, buildings or roads."""
        layers = self.masks, self.buildings, self.roads
        return [each for each in layers if isinstance(each, ImageFolder) and each.images]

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
            return PairFolders(before, after, _find_masks(folder, before))
    rgb = child(folder, "rgb")  # SECOND-CC keeps its pictures there, beside maps of land cover.
    return (find_pair_folders(rgb) if rgb and rgb.is_dir() else None) or _find_footprints(folder)


def _find_masks(folder: Path, images: ImageFolder) -> ImageFolder | Path | None:
    for name in (*_MASK_FOLDERS, *_OTHER_MASK_FOLDERS):
        if isinstance(masks := _layer(folder, name), Path):
            return masks
        if masks and (name in _MASK_FOLDERS or masks.images.keys() & images.images.keys()):
            return masks
    return None


def _find_footprints(folder: Path) -> PairFolders | None:
    images = child(folder, *_IMAGE_FOLDERS)
    buildings, roads = (_layer(folder, name) for name in ("buildings", "roads"))
    if images and (buildings or roads) and (date := ImageFolder(images)).images:
        return PairFolders(date, date, None, buildings, roads)
    return None


def _layer(folder: Path, name: str) -> ImageFolder | Path | None:
    path = child(folder, name, *(f"{name}.{suffix}" for suffix in VECTOR_SUFFIXES))
    return ImageFolder(path, holds_labels=True) if path and path.is_dir() else path
