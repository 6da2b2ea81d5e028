"""Where in a scene to measure the offset between the dates. Lengths and boxes are in metres."""

from collections.abc import Iterator
from itertools import product

from affine import Affine

from terradiff.geo.box import Box
from terradiff.imagery.placing.placement import Placement

_PATCH = 128
_SMALLEST_SIDE = 48
_SMALLEST_CELL = 72
_PER_SIDE = 4
_PLACES_IN_A_CELL = (1 / 2, 1 / 6, 5 / 6)


def patch_stages(placement: Placement) -> Iterator[list[Box]]:
    """Lattices of patches about the centre, each wider than the last, until one spans the grid."""
    height, width = (round(side * placement.grid.resolution) for side in placement.grid.shape)
    shape = height, width
    if min(shape) < _SMALLEST_SIDE:
        return
    # A small scene needs all its evidence for the shift, before its parts can show a rotation.
    if max(shape) < 3 * _PATCH:
        yield [Box(0, 0, *shape)]
    if max(shape) < 2 * _SMALLEST_CELL:
        return
    span = _PER_SIDE * _PATCH
    while True:
        last = span * 1.5 >= max(shape)
        rows, cols = (_cells(side, side if last else min(span, side)) for side in shape)
        patches = (_patch_in(placement, *cell) for cell in product(rows, cols))
        yield [patch for patch in patches if patch is not None]
        if last:
            return
        span *= 3


def _cells(side: int, span: int) -> list[range]:
    """Equal parts of the middle ``span`` pixels of one side."""
    count = min(_PER_SIDE, max(1, span // _SMALLEST_CELL))
    starts = ((side - span) // 2 + index * span // count for index in range(count))
    return [range(start, start + span // count) for start in starts]


def _patch_in(placement: Placement, rows: range, cols: range) -> Box | None:
    """The whole of a small cell, or a part of a large one, if both dates have imagery there."""
    height, width = min(len(rows), _PATCH), min(len(cols), _PATCH)
    for down, across in product(_PLACES_IN_A_CELL, repeat=2):
        row, col = rows[int(down * len(rows))], cols[int(across * len(cols))]
        probes = (
            date.render(placement.grid.from_metres @ Affine.translation(col, row), (1, 1))[1]
            for date in (placement.after, placement.before)
        )
        if all(observed.all() for observed in probes):
            if max(len(rows), len(cols)) < 2 * _PATCH:
                return Box(rows.start, cols.start, len(rows), len(cols))
            return Box(row - height // 2, col - width // 2, height, width)
    return None
