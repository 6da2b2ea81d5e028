"""Captioning the tiles of a window that may have changed, while its features are at hand."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from terradiff.arrays import Flags
from terradiff.geo.box import Box
from terradiff.inference.card import ModelCard
from terradiff.inference.model import Model
from terradiff.inference.results import Caption, Detection
from terradiff.survey.grouping import neighbours, tile_over, together
from terradiff.survey.objects.segments import Segment
from terradiff.survey.windows import Window, overlap_of

LIKELY = 0.5
"""The estimate of change from which a tile with no object is worth a caption."""

LEAST_OBSERVED = 0.25
"""The share of a tile that must be observed for its estimate to count."""

UNDENIABLE_SHARE = 0.02
"""Mapped change on this share of a tile, two houses or so, settles that something changed. Where
the decoder denies less, it is more often right than the map."""


class Description(NamedTuple):
    """What the decoder says of one tile."""

    tile: Box
    captions: tuple[Caption, ...]
    """The likeliest first."""
    estimate: float | None = None
    """Of a tile with no object: the probability that something else changed there."""


def describe(
    model: Model,
    found: Detection,
    window: Window,
    objects: Sequence[Segment],
    observed: Flags,
    scene: Box,
) -> Iterator[Description]:
    """A tile around each group of ``objects``, then the other tiles that seem to have changed.

    ``found`` and ``observed`` cover the window's frame.
    """
    side, outlines = model.card.tile, [each.outline for each in objects]

    def captions(tile: Box, changed: bool | None) -> tuple[Caption, ...]:
        return tuple(model.describe(found, changed, tile.within(window.frame)[:2]))

    for members in neighbours(objects, side):
        tile = tile_over(together(objects, members), side, window.frame)
        mapped = shapely.area(shapely.intersection(outlines, tile.outline)).sum()
        is_undeniable = mapped >= UNDENIABLE_SHARE * tile.outline.area
        yield Description(tile, captions(tile, True if is_undeniable else None))
    for tile, estimate in _likely_tiles(model.card, found, window, observed, scene):
        if not shapely.intersects(outlines, tile.outline).any():
            yield Description(tile, captions(tile, None), estimate)


def _likely_tiles(
    card: ModelCard, found: Detection, window: Window, observed: Flags, scene: Box
) -> Iterator[tuple[Box, float]]:
    side, (frame, core) = card.tile, window
    if max(scene.height, scene.width) <= side:
        yield scene, 1.0  # One caption costs little, so the decoder has the say.
        return
    enough = LEAST_OBSERVED * min(side, scene.height) * min(side, scene.width)
    inset = side - overlap_of(card)
    for down, across in np.argwhere(found.tile_change >= LIKELY).tolist():
        seen = observed[Box(down * side, across * side, side, side).slices]
        tile = Box(frame.row + down * side, frame.col + across * side, *seen.shape)
        # Two windows see a tile in their overlap. The one that holds this point reports it.
        row, col = tile.row + min(inset, tile.height - 1), tile.col + min(inset, tile.width - 1)
        if core.intersection(Box(row, col, 1, 1)) and seen.sum() >= enough:
            yield tile, float(found.tile_change[down, across])
