"""Drawn lorries, containers and aircraft. They come and go, and are as bright as roofs."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from terradiff.arrays import BUILDING, CORE
from terradiff.training.data.examples import LIKELY, NO, Crop

Outline = NDArray[np.float64]
"""(points, 2), in metres."""

FINENESS = 3
"""Vehicles are drawn this many times too large and then shrunk, as a camera would blur them."""

_HALF_AIRCRAFT = np.array(
    [
        (0.5, 0), (0.42, 0.055), (0.12, 0.055), (-0.12, 0.48), (-0.17, 0.48), (-0.08, 0.055),
        (-0.36, 0.04), (-0.46, 0.19), (-0.5, 0.19), (-0.47, 0),
    ]
)  # fmt: skip
"""One side, from nose to tail, for a length of 1."""


def with_vehicles(crop: Crop, gsd: float, random: np.random.Generator) -> Crop:
    """Park a few groups on the later date's free ground, as no change."""
    side = len(crop.labels)
    fine = Image.new("RGBA", (side * FINENESS,) * 2)
    draw, shadow = ImageDraw.Draw(fine), random.uniform(-1.5, 1.5, 2)
    for _ in range(random.integers(2, 6)):
        angle, place = random.uniform(0, 2 * np.pi), random.uniform(0, side * gsd, 2)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        is_aircraft = random.random() < 0.35
        for outline in [_aircraft(random)] if is_aircraft else _row_of_lorries(random):
            is_pale = is_aircraft or random.random() < 0.65
            paint = (
                random.uniform(190, 250) + np.zeros(3) if is_pale else random.uniform(40, 190, 3)
            )
            for offset, colour in ((shadow, (20, 22, 28, 170)), (0, (*paint.astype(int), 255))):
                points = (outline @ turn + place + offset) * FINENESS / gsd
                draw.polygon(points.ravel().tolist(), colour)
    drawn = np.asarray(fine.reduce(FINENESS), np.float32)
    taken = (crop.labels > 0) | (crop.after_cover[..., BUILDING] > LIKELY) | ~crop.after.any(axis=2)
    opacity = drawn[..., 3] / 255 * ~ndimage.binary_dilation(taken)
    after = crop.after + opacity[..., None] * (drawn[..., :3] - crop.after)
    cover = crop.after_cover.copy()
    cover[opacity > 0.3, : CORE + 1] = NO
    return replace(crop, after=after.round().astype(np.uint8), after_cover=cover)


def _aircraft(random: np.random.Generator) -> Outline:
    return np.vstack([_HALF_AIRCRAFT, _HALF_AIRCRAFT[::-1] * (1, -1)]) * random.uniform(12, 42)


def _row_of_lorries(random: np.random.Generator) -> list[Outline]:
    length, width, pitch = random.uniform(5, 16), random.uniform(2, 2.7), random.uniform(3.2, 4.5)
    box = np.array([(0, 0), (length, 0), (length, width), (0, width)])
    bays = np.flatnonzero(random.random(random.integers(1, 9)) < 0.8)
    return [np.add(box, (random.uniform(-1.5, 1.5), bay * pitch)) for bay in bays]
