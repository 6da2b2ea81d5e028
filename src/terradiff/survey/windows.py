"""Cutting a scene into overlapping windows whose cores cover each pixel once."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from terradiff.arrays import Flags
from terradiff.errors import ImageError
from terradiff.geo.box import Box
from terradiff.imagery.scene import Scene
from terradiff.inference.card import ModelCard

WINDOW_SIDE = 768
"""Pixels, at most. Larger windows waste less on their overlap, but take more memory."""

ENOUGH_TILES = 5
"""Across a window of small tiles. A sixth would save 4% of the time, for 170 MB."""

OVERLAP = 64
"""Pixels. With less, the network would see too little around a building at a seam."""


class Window(NamedTuple):
    frame: Box
    """What the network sees."""
    core: Box
    """What is kept: the frame, less half the overlap on each side that has a neighbour."""


def plan_windows(shape: tuple[int, int], card: ModelCard) -> list[Window]:
    """The windows of a scene of (height, width) pixels, in reading order."""
    tiles, overlap = max(WINDOW_SIDE // card.tile, 2), overlap_of(card)
    side = card.tile * (min(tiles, ENOUGH_TILES) if overlap < card.tile else tiles)
    rows, cols = (_spans(length, side, overlap) for length in shape)
    return [
        Window(_box(frame_rows, frame_cols), _box(core_rows, core_cols))
        for (frame_rows, core_rows), (frame_cols, core_cols) in product(rows, cols)
    ]


def overlap_of(card: ModelCard) -> int:
    return min(card.tile, OVERLAP)


def frame_starts(length: int, side: int, overlap: int) -> list[int]:
    """Where the frames start along one axis."""
    return list(range(0, max(length - overlap, 1), side - overlap))


def trim(window: Window, observed: Flags, tile: int) -> Window | None:
    """Without the frame's outer rows and columns of tiles in which nothing is ``observed``.

    None if nothing is observed in its core.
    """
    frame, core = window
    if not observed[core.within(frame).slices].any():
        return None
    spans = []
    for seen, origin in ((observed.any(axis=1), frame.row), (observed.any(axis=0), frame.col)):
        first, last = (np.flatnonzero(seen)[[0, -1]] // tile * tile).tolist()
        spans.append(range(origin + first, origin + min(last + tile, seen.size)))
    frame = _box(*spans)
    return Window(frame, core.intersection(frame) or core)


def first_observed(scene: Scene, windows: Sequence[Window]) -> Window:
    """Refuses a scene in which there is none: "no change" would be a false answer for it."""
    for window in windows:
        if scene.covers(window.core) and scene.read(*window.core).observed.any():
            return window
    raise ImageError(
        " and ".join(source.name for source in scene.sources),
        "no ground is observed on both dates",
        "check their nodata values and masks, and any --aoi or --ignore",
    )


def _spans(length: int, side: int, overlap: int) -> list[tuple[range, range]]:
    starts = frame_starts(length, side, overlap)
    stops = [*(start + overlap for start in starts[1:]), length]
    seams = [0, *(start + overlap // 2 for start in starts[1:]), length]
    return [
        (range(start, stop), range(*core))
        for start, stop, core in zip(starts, stops, pairwise(seams), strict=True)
    ]


def _box(rows: range, cols: range) -> Box:
    return Box(rows.start, cols.start, len(rows), len(cols))
