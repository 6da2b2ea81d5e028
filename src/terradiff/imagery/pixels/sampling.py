"""Where to look at a mosaic, so that its statistics cost the same at any size."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from terradiff.geo.box import Box
from terradiff.imagery.sources.raster import Raster
from terradiff.sequences import spread

PATCH = 64
_SHEETS = 16
_PATCHES, _PATCHES_ON_THE_WEB = 64, 9
_OVERVIEW_SIDE = 512


class Place(NamedTuple):
    """The arguments of one read. See ``Raster.read``."""

    sheet: Raster
    box: Box
    shrink: int = 1


def patches(sheets: Sequence[Raster]) -> Iterator[Place]:
    """A lattice of small patches."""
    chosen = spread(sheets, _SHEETS)
    for sheet in chosen:
        count = _PATCHES_ON_THE_WEB if sheet.header.remote else _PATCHES
        per_side = max(round((count / len(chosen)) ** 0.5), 1)
        rows, cols = (_spans(side, per_side) for side in sheet.header.box[2:])
        for (row, height), (col, width) in product(rows, cols):
            yield Place(sheet, Box(row, col, height, width))


def overviews(sheets: Sequence[Raster]) -> Iterator[Place]:
    """Whole sheets, shrunk. They show slivers of imagery that the patches miss."""
    for sheet in spread(sheets, _SHEETS):
        shrink = -(-max(sheet.header.height, sheet.header.width) // _OVERVIEW_SIDE)
        yield Place(sheet, Box(0, 0, *sheet.header.shape_at(shrink)), shrink)


def _spans(length: int, count: int) -> list[tuple[int, int]]:
    if length <= count * PATCH:
        return [(0, length)]
    return [(int((index + 0.5) * length / count) - PATCH // 2, PATCH) for index in range(count)]
