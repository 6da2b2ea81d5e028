"""Finding the files behind one date, and recording what they were."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from terradiff.errors import ImageError
from terradiff.files import sha256_of
from terradiff.imagery.ordinary import decode
from terradiff.imagery.raster import Box, Raster

_TILE_SUFFIXES = {".tif", ".tiff", ".jp2", ".j2k", ".img", ".png", ".jpg", ".jpeg", ".webp", ".bmp"}


@dataclass
class Input:
    """Where one date's imagery came from."""

    name: str
    path: Path | None = None
    """The file or folder. None for an array."""
    date: str | None = None
    """YYYY-MM-DD, if the file's tags give one; the latest of them for a folder."""
    files: Sequence[Path] = ()
    """Every file that is read: tiles, a VRT's sources, world files and masks."""
    content: Raster | None = field(default=None, repr=False)

    @property
    def data_files(self) -> list[Path]:
        """Without the overviews and statistics that viewers add, which change no pixel."""
        present = (file for file in self.files if file.is_file())
        return [file for file in present if not file.name.lower().endswith((".ovr", ".aux.xml"))]

    @cached_property
    def sha256(self) -> str:
        """A lone file's checksum; else that of the files' checksums, or of an array's values."""
        if self.content is not None:
            return _hash_values(self.content)
        sums = [sha256_of(file) for file in self.data_files]
        return sums[0] if len(sums) == 1 else hashlib.sha256("".join(sums).encode()).hexdigest()


def open_raster(path: Path) -> tuple[list[Raster], list[Path]]:
    """One file, as a list of one tile, and the files that it reads."""
    if not path.is_file():
        raise ImageError(path, "there is no such file", "check the path")
    if not os.access(path, os.R_OK):
        raise ImageError(path, "you may not read this file", "change its permissions")
    if (decoded := decode(path)) is not None:
        return [decoded], [path]
    from terradiff.imagery.gdal import GdalRaster

    raster = GdalRaster(path)
    return [raster], raster.files or [path]


def open_folder(folder: Path) -> tuple[list[Raster], list[Path]]:
    """The georeferenced images in a folder and its subfolders, by name, and their files."""
    from terradiff.imagery.gdal import GdalRaster

    tiles = [GdalRaster(path) for path in sorted(folder.rglob("*")) if _is_tile(path, folder)]
    if not tiles:
        raise ImageError(
            folder, "holds no images", "give an image, or a folder of georeferenced tiles"
        )
    # Deliveries often come with a thumbnail or a logo. A TIFF or JPEG 2000 is meant as a tile.
    placed = [tile for tile in tiles if tile.header.georeferenced]
    formats = {Path(tile.header.name).suffix.lower() for tile in placed}
    for tile in tiles:
        meant_as_tile = not placed or Path(tile.header.name).suffix.lower() in formats
        if meant_as_tile and not tile.header.georeferenced:
            raise ImageError(
                tile.header.name,
                "has no georeference, so its place in the folder's mosaic is unknown",
                "give it a world file or move it out; for folders of pairs, use terradiff predict",
            )
    return list(placed), [file for tile in placed for file in tile.files]


def _is_tile(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
    return path.suffix.lower() in _TILE_SUFFIXES and not hidden and path.is_file()


def _hash_values(raster: Raster) -> str:
    header = raster.header
    digest = hashlib.sha256(f"{header.height} {header.width} {header.dtype}".encode())
    whole = Box(0, 0, header.height, header.width)
    for array in raster.read(list(range(len(header.roles))), whole):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
