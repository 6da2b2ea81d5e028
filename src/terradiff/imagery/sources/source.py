"""Where one date's imagery comes from, and how it is recognised again."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from terradiff.errors import ImageError
from terradiff.imagery.sources.delivery import choose_sheets
from terradiff.imagery.sources.exif import from_pillow
from terradiff.imagery.sources.file import FileRaster
from terradiff.imagery.sources.folders import list_sheets
from terradiff.imagery.sources.gdal import GdalRaster
from terradiff.imagery.sources.joining import bytes_to_hold, joined
from terradiff.imagery.sources.raster import ArrayRaster, Raster
from terradiff.imagery.sources.services.tiles import TileService
from terradiff.imagery.sources.stac import read_pictures
from terradiff.imagery.sources.urls import Url, as_url
from terradiff.imagery.sources.web import WebRaster
from terradiff.notices import Notice
from terradiff.storage.files import require_unchanged, sha256_of, stamp_of
from terradiff.tabular.dates import Days

ImageLike = str | PathLike[str] | ArrayLike | Image.Image | Url

_OVERVIEWS, _METADATA = ".ovr", ".aux.xml"
"""The endings of files that a viewer may add or rewrite at any time."""


@dataclass(frozen=True)
class Source:
    """A file, a folder of sheets, a pattern that matches sheets, STAC items, a URL, or an array."""

    name: str
    image: ImageLike = field(repr=False)
    """What opens it again."""
    sheets: Sequence[Raster] = field(repr=False)
    delivered: Sequence[GdalRaster] = field(default=(), repr=False)
    """The sheets, with the georeferenced files that were passed over. An array has none."""
    rasters: Sequence[GdalRaster] = field(default=(), repr=False)
    """The sheets, and all that any VRT among them reads."""
    stamps: dict[Path, tuple[int, int] | None] = field(default_factory=dict, repr=False)
    """For each file that holds pixels or their place, its `stamp_of` when it was opened."""
    notices: Sequence[Notice] = ()
    _checksums: dict[Path, str] = field(default_factory=dict, repr=False)

    @property
    def path(self) -> Path | Url | None:
        """Absolute. None for an array."""
        return self.image if isinstance(self.image, Path | Url) else None

    @property
    def date(self) -> str | None:
        """The day of the flight, or its first and last, if the tags give them."""
        days = [day for sheet in self.sheets for day in sheet.header.date or ()]
        return str(Days(min(days), max(days))) if days else None

    @cached_property
    def joined(self) -> list[Raster]:
        """What is read. Many small sheets may be one here."""
        return joined(self.sheets)

    @cached_property
    def sha256(self) -> str:
        """A lone file's checksum; else that of the files' checksums, or of an array's values.

        Saved decisions hang on it, so it must never be made in another way.
        """
        if self.path is None:
            return _hash_values(self.sheets[0])
        files = _files(self.delivered, _OVERVIEWS, _METADATA)
        sums = list(map(self._checksum, files))
        sums += [each.checksum for each in self.delivered if each.checksum]
        sums += [each.member for each in self.delivered if each.member]
        return sums[0] if len(sums) == 1 else _hash_texts(sums)

    def fingerprint(self, reads_overviews: bool) -> str:
        """Changes with anything that GDAL reads for the source, but not with its folder."""
        files = _files(self.rasters, _METADATA, *(() if reads_overviews else (_OVERVIEWS,)))
        metadata = (raster.metadata for raster in self.rasters)
        return _hash_texts([self.sha256, *map(self._checksum, files), *metadata])

    def require_unchanged(self) -> None:
        for path, stamp in self.stamps.items():
            require_unchanged(path, stamp)
        for raster in self.rasters:
            raster.require_unchanged()

    def _checksum(self, path: Path) -> str:
        if path not in self._checksums:
            self._checksums[path] = sha256_of(path)
        return self._checksums[path]


def open_source(
    image: ImageLike | Source, name: str, allow_mixed: bool = False, unzip: bool = True
) -> Source:
    """Only headers are read. ``name`` stands for an array in messages.

    The last two are for the folders of stored results, which earlier releases read less strictly.
    """
    if isinstance(image, Source):
        return image
    if isinstance(image, Image.Image):
        return Source(name, image, [from_pillow(image, name)])
    if not isinstance(image, str | PathLike | Url):
        return Source(name, image, [ArrayRaster(image, name)])
    place = image if isinstance(image, Url) else as_url(image) or Path(image)
    names, notices = _open_all(place, unzip)
    delivered = sheets = list(names)
    if len(names) > 1 or (isinstance(place, Path) and place.is_dir()):
        sheets, choice = choose_sheets(str(place), names, allow_mixed)
        notices += choice
        delivered = [file for file in names if file.header.georeferenced]
    rasters = [*sheets, *(inner for sheet in sheets for inner in _sources_of(sheet, set()))]
    stamps = {file: stamp_of(file) for file in _files(rasters, _OVERVIEWS, _METADATA)}
    image = place.absolute() if isinstance(place, Path) else place
    return Source(str(place), image, sheets, delivered, rasters, stamps, notices)


def _open_all(place: Path | Url, unzip: bool) -> tuple[dict[GdalRaster, str], list[Notice]]:
    """Each raster that it holds, in order, with a short name."""
    if isinstance(place, Url) and place.service:
        return {TileService(place): str(place)}, []
    if (pictures := read_pictures(place)) is not None:
        names: dict[GdalRaster, str] = {}
        for picture in sorted(pictures, key=lambda picture: picture.name):
            raster = open_raster(picture.location)
            raster.header = picture.describe(raster.header)
            raster.metadata += repr(raster.header.roles)
            names[raster] = picture.name
        return names, []
    if isinstance(place, Url):
        return {WebRaster(place): str(place)}, []
    paths, notices = list_sheets(place, unzip)
    root = os.path.commonpath([path.parent for path in paths])
    hold = bytes_to_hold(len(paths))
    sidecars = not hold or _have_neighbours(paths)
    names = {FileRaster(path, hold, sidecars): path.relative_to(root).as_posix() for path in paths}
    return names, notices


def _have_neighbours(paths: list[Path]) -> bool:
    folders = {path.parent for path in paths}
    return {file for folder in folders for file in folder.glob("*")} != set(paths)


def open_raster(path: Path | Url) -> GdalRaster:
    return WebRaster(path) if isinstance(path, Url) else FileRaster(path)


def _sources_of(raster: GdalRaster, seen: set[Path]) -> Iterator[GdalRaster]:
    """The files that a VRT reads, through any depth of VRTs. GDAL lists only the first level."""
    for path in (
        _files([raster], _OVERVIEWS, _METADATA)[1:] if raster.header.driver == "VRT" else ()
    ):
        if (resolved := path.resolve()) not in seen:
            seen.add(resolved)
            with suppress(ImageError):  # A raw VRT's source is no image by itself.
                yield (inner := FileRaster(path))
                yield from _sources_of(inner, seen)


def _files(rasters: Iterable[GdalRaster], *left_out: str) -> list[Path]:
    files = (file for raster in rasters for file in raster.files if file.is_file())
    return [file for file in files if not file.name.lower().endswith(left_out)]


def _hash_texts(texts: Iterable[str]) -> str:
    return hashlib.sha256("".join(texts).encode()).hexdigest()


def _hash_values(raster: Raster) -> str:
    header = raster.header
    digest = hashlib.sha256(f"{header.height} {header.width} {header.dtype}".encode())
    for array in raster.read(list(range(len(header.roles))), header.box):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
