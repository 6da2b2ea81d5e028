"""The preview of a large scene, pieced together from its windows so that it is read only once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image

from terradiff.arrays import PairWindow
from terradiff.geo.box import Box
from terradiff.imagery.scene import Scene
from terradiff.result.band import Packed, pack, unpack
from terradiff.survey.windows import Window

_PLANES = 7
"""Each date's colours, and how much is observed."""


class Glimpse(NamedTuple):
    box: Box
    """In the preview's pixels: those that begin in a window's core."""
    planes: Packed


def glimpse_of(scene: Scene, window: Window) -> Glimpse | None:
    """The kernel reaches past the core into the frame, so no seam shows."""
    (frame, core), step = window, np.divide(scene.grid.shape, scene.preview_shape)
    first, last = (
        -(-np.multiply(corner, scene.preview_shape) // scene.grid.shape)
        for corner in (core[:2], np.add(core[:2], core[2:]))
    )
    box = Box(*first.tolist(), *(last - first).tolist())
    if not (box.height and box.width):
        return None  # The core lies within one pixel of the preview.
    (top, left), (bottom, right) = (np.array([first, last]) * step - frame[:2]).clip(0, frame[2:])
    before, after, observed = scene.read(*frame)
    shrunk = (
        Image.fromarray(each).resize(
            (box.width, box.height), Image.Resampling.BICUBIC, (left, top, right, bottom)
        )
        for each in (before, after, np.uint8(255) * observed)
    )
    return Glimpse(box, pack(np.dstack(list(map(np.asarray, shrunk))).transpose(2, 0, 1)))


def pieced_together(glimpses: Iterable[Glimpse], shape: tuple[int, int]) -> PairWindow:
    planes = np.zeros((*shape, _PLANES), np.uint8)
    for box, packed in glimpses:
        planes[box.slices] = unpack(packed, box, _PLANES).transpose(1, 2, 0)
    observed = planes[..., -1:] > 127
    return PairWindow(planes[..., :3] * observed, planes[..., 3:6] * observed, observed[..., 0])
