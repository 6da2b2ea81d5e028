"""Cutting a scene into overlapping windows whose cores cover each pixel once."""

from collections.abc import Iterable, Sequence
from itertools import islice, pairwise, product
from typing import NamedTuple, TypeVar

from shapely import Polygon
from shapely import box as rectangle

from terradiff.errors import ImageError
from terradiff.imagery.raster import Box
from terradiff.imagery.scene import Scene

WINDOW_SIDE = 768
"""Pixels. Larger windows waste less on their overlap, but a large scene would pass 1.5 GB."""

T = TypeVar("T")


class Window(NamedTuple):
    frame: Box
    """What the network sees. It starts at a multiple of the tile, as the network's blocks do."""
    core: Box
    """What is kept: the frame, less half a tile on each side that has a neighbour."""


def plan_windows(shape: tuple[int, int], tile: int) -> list[Window]:
    """The windows of a scene of (height, width) pixels, in reading order."""
    rows, cols = (_spans(length, tile) for length in shape)
    return [
        Window(_box(frame_rows, frame_cols), _box(core_rows, core_cols))
        for (frame_rows, core_rows), (frame_cols, core_cols) in product(rows, cols)
    ]


def frame_starts(length: int, tile: int) -> list[int]:
    """Where the frames start along one axis. Each runs one tile past the start of the next."""
    stride = max(WINDOW_SIDE // tile - 1, 1) * tile
    return list(range(0, max(length - tile, 1), stride))


def batched(items: Iterable[T], size: int) -> list[tuple[T, ...]]:
    remaining = iter(items)
    return list(iter(lambda: tuple(islice(remaining, size)), ()))


def first_observed(scene: Scene, windows: Sequence[Window]) -> Window:
    """Refuses a scene in which there is none: "no change" would be a false answer for it."""
    for window in windows:
        if scene.read(*window.core).observed.any():
            return window
    raise ImageError(
        " and ".join(source.name for source in scene.inputs),
        "no ground is observed on both dates",
        "check their nodata values and masks, and any --aoi or --ignore",
    )


def box_around(row: float, col: float, side: int, shape: tuple[int, int]) -> Box:
    """A square centred on a point, then moved and trimmed to lie within the scene."""
    height, width = (min(side, length) for length in shape)
    top = min(max(round(row - height / 2), 0), shape[0] - height)
    left = min(max(round(col - width / 2), 0), shape[1] - width)
    return Box(top, left, height, width)


def outline_of(box: Box) -> Polygon:
    """With x a column and y a row."""
    return rectangle(box.col, box.row, box.col + box.width, box.row + box.height)


def _spans(length: int, tile: int) -> list[tuple[range, range]]:
    starts = frame_starts(length, tile)
    stops = [*(start + tile for start in starts[1:]), length]
    seams = [0, *(start + tile // 2 for start in starts[1:]), length]
    return [
        (range(start, stop), range(*core))
        for start, stop, core in zip(starts, stops, pairwise(seams), strict=True)
    ]


def _box(rows: range, cols: range) -> Box:
    return Box(rows.start, cols.start, len(rows), len(cols))
