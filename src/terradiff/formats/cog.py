"""A band as a cloud-optimised GeoTIFF.

GDAL makes one in a single process. So it only writes the header here, and workers compress the
blocks, which lie as https://gdal.org/drivers/raster/cog.html describes.
"""

import io
import struct
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import accumulate, product
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
import rasterio.shutil
from numpy.typing import NDArray
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import DatasetWriter, MemoryFile
from tifffile import TiffFile

from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.geo.quiet import ignoring_warnings
from terradiff.result.band import NOT_OBSERVED, Band, PackedBand, blank, pack, unpack
from terradiff.sequences import Mapper
from terradiff.storage.files import atomic_path

BLOCK = 512
"""The smallest overview fits in one."""

SHEET = 8 * BLOCK
"""The side of what one worker compresses at a time."""

MOST_CLASSIC_BYTES = 2**31
"""A file with more is a BigTIFF, which some programs cannot read."""

_MARGIN = 4
"""Bytes on each side of a block: its size before it, and its last bytes again after it."""

Corner = tuple[int, int]


class _Level(NamedTuple):
    shape: tuple[int, int]
    spooled: dict[Corner, tuple[int, int]]
    """Each block's offset and size in the spool. Those with nothing observed are left out."""

    def blocks(self) -> list[tuple[int, int]]:
        rows, cols = (range(0, side, BLOCK) for side in self.shape)
        return [self.spooled.get(corner, (0, 0)) for corner in product(rows, cols)]


def write_cog(
    path: Path,
    band: Band,
    grid: Grid,
    values: NDArray[Any],
    describe: Callable[[DatasetWriter], None],
    mapper: Mapper,
) -> None:
    """``values`` has what each of the band's 256 bytes stands for, and ``describe`` adds tags."""
    with atomic_path(path) as scratch, TemporaryFile(dir=path.parent) as spool:
        rest, levels = band.packed(), list[_Level]()
        while not levels or max(levels[-1].shape) > BLOCK:
            levels.append(_Level(rest.shape, {}))
            halves = {}
            for blocks, box, half in mapper(partial(_compress, values), _sheets(rest)):
                halves[box] = half
                for corner, block in blocks.items():
                    levels[-1].spooled[corner] = spool.tell(), spool.write(block)
            rest = PackedBand(_halved(Box(0, 0, *rest.shape))[2:], halves)

        is_big = spool.tell() > MOST_CLASSIC_BYTES
        header = _stand_in(grid, values, describe, len(levels), is_big)
        with scratch.open("wb") as file:
            file.write(_indexed(header, levels))
            for level in reversed(levels):
                for offset, size in filter(any, level.blocks()):
                    spool.seek(offset)
                    block = spool.read(size)
                    file.write(struct.pack("<I", size) + block + block[-_MARGIN:])


def _sheets(band: PackedBand) -> list[tuple[Box, dict[Box, bytes]]]:
    """Those in which anything is observed, each with the band's pieces that reach into it."""
    whole, sheets = Box(0, 0, *band.shape), defaultdict[Box, dict[Box, bytes]](dict)
    for box, packed in band.boxes.items():
        if packed != blank(box.height, box.width):
            for sheet in whole.squares_under(box, SHEET):
                sheets[sheet][box] = packed
    return list(sheets.items())


def _compress(
    values: NDArray[Any], work: tuple[Box, dict[Box, bytes]]
) -> tuple[dict[Corner, bytes], Box, bytes]:
    """A sheet's blocks, and every second pixel of it as a piece of the next overview."""
    sheet, pieces = work
    padded = np.full([side + -side % BLOCK for side in sheet[2:]], NOT_OBSERVED, np.uint8)
    for box, packed in pieces.items():
        if shared := box.intersection(sheet):
            padded[shared.within(sheet).slices] = unpack(packed, box)[shared.within(box).slices]
    blocks = {
        (sheet.row + block.row, sheet.col + block.col): pack(values.take(padded[block.slices]))
        for block in Box(0, 0, *padded.shape).split(BLOCK)
        if (padded[block.slices] != NOT_OBSERVED).any()
    }
    return blocks, _halved(sheet), pack(padded[: sheet.height : 2, : sheet.width : 2])


def _halved(box: Box) -> Box:
    return Box(*((each + 1) // 2 for each in box))


def _stand_in(
    grid: Grid,
    values: NDArray[Any],
    describe: Callable[[DatasetWriter], None],
    levels: int,
    is_big: bool,
) -> bytes:
    """A tiny, empty COG with all of the tags. GDAL would visit each block of one of full size."""
    side, place = 2 ** (levels - 1), {"crs": grid.wkt, "transform": grid.to_gis @ grid.transform}
    pixels = {"dtype": values.dtype, "nodata": values[NOT_OBSERVED]}
    layout = {"blocksize": BLOCK, "overview_count": levels - 1, "bigtiff": is_big}
    with ignoring_warnings(NotGeoreferencedWarning), MemoryFile() as plain, MemoryFile() as cog:
        with plain.open("GTiff", side, side, 1, **place, **pixels) as dataset:
            describe(dataset)
        rasterio.shutil.copy(
            plain.name, cog.name, "COG", compress="deflate", sparse_ok=True, **layout
        )
        return cog.read()


def _indexed(header: bytes, levels: list[_Level]) -> bytes:
    """With the levels' true sizes, and the places of blocks that follow it, the coarsest first."""
    with TiffFile(buffer := io.BytesIO(header)) as tiff:
        kind, indexes = "Q" if tiff.is_bigtiff else "I", []
        for page, level in zip(tiff.pages, levels, strict=True):
            tags, sizes = page.aspage().tags, [size for _, size in level.blocks()]
            for name, side in zip(("ImageLength", "ImageWidth"), level.shape, strict=True):
                tags[name].overwrite(side, dtype="I")
            tags["TileByteCounts"].overwrite(sizes, dtype="I")
            indexes.append((tags["TileOffsets"].overwrite(sizes, dtype=kind), sizes))
        # Only now that each index has its room is the header's length known.
        end = len(buffer.getvalue())
        for index, sizes in reversed(indexes):
            *starts, end = accumulate((size and size + 2 * _MARGIN for size in sizes), initial=end)
            index.overwrite([size and at + _MARGIN for at, size in zip(starts, sizes, strict=True)])
        return buffer.getvalue()
