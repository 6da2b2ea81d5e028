"""Many small sheets as one raster in memory. Opening a file costs more than reading a small one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from affine import Affine

from terradiff.geo.box import Box
from terradiff.imagery.sources.file import FileRaster
from terradiff.imagery.sources.raster import ArrayRaster, Header, Raster

_FEWEST_SHEETS = 32
_MOST_BYTES = 2**26


def bytes_to_hold(count: int) -> int:
    """The size up to which each of so many sheets is read whole as it is first opened."""
    return _MOST_BYTES // count if count >= _FEWEST_SHEETS else 0


def joined(sheets: Sequence[Raster]) -> list[Raster]:
    """The sheets themselves, unless all are held, alike, close together and nowhere overlapping."""
    first = sheets[0].header
    held = [each.held for each in sheets if isinstance(each, FileRaster) and each.held is not None]
    boxes = [box for sheet in sheets if held and (box := _box_on_lattice(sheet.header, first))]
    if not len(held) == len(boxes) == len(sheets):
        return list(sheets)
    top, left = min(box.row for box in boxes), min(box.col for box in boxes)
    height = max(box.row + box.height for box in boxes) - top
    width = max(box.col + box.width for box in boxes) - left
    area = sum(box.height * box.width for box in boxes)
    if not area <= height * width <= 2 * area:
        return list(sheets)
    values = np.zeros((height, width, len(first.roles)), first.dtype)
    absent, taken = np.ones(values.shape, bool), np.zeros((height, width), bool)
    for box, pixels in zip(boxes, held, strict=True):
        at = box.within(Box(top, left, height, width)).slices
        values[at], absent[at], taken[at] = pixels.data, pixels.mask, True
    if taken.sum() < area:
        return list(sheets)
    whole = ArrayRaster(np.ma.array(values, mask=absent) if absent.any() else values, first.name)
    place = first.transform @ Affine.translation(left, top)
    whole.header = replace(first, height=height, width=width, transform=place)
    return [whole]


def _box_on_lattice(header: Header, first: Header) -> Box | None:
    """Where a sheet lies in the first one's pixels, if its own are in step with them."""
    relative = ~first.transform @ header.transform
    col, row = round(relative.c), round(relative.f)
    stretch = max(abs(relative.a - 1), abs(relative.b), abs(relative.d), abs(relative.e - 1))
    slip = max(abs(relative.c - col), abs(relative.f - row))
    kinds = {(each.dtype, each.roles, each.crs and each.crs.wkt) for each in (header, first)}
    alike = len(kinds) == 1 and stretch < 1e-6 and slip < 1e-3
    return Box(row, col, header.height, header.width) if alike else None
