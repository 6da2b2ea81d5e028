"""Drawn car parks. Rows of cars pass for a roof, and building data shows few of them."""

import numpy as np
from PIL import Image

from terradiff.arrays import Rgb
from terradiff.training.data.examples import Crop

DRAWN_GSD = 0.5
"""Cars are drawn in pixels of this many metres and then resized, as a camera would blur them."""

BAY_LENGTH, BAY_WIDTH = 10, 5
"""In those pixels."""


def with_car_park(crop: Crop, gsd: float, random: np.random.Generator) -> Crop:
    """Lay one car park over both dates, with other cars and another surface in each."""
    side, angle = len(crop.labels), random.uniform(0, 180)
    (top, left), (height, width) = (
        random.integers(side // 2, size=2),
        random.integers(side // 3, side, size=2),
    )
    inside = np.zeros((side, side), bool)
    inside[top : top + height, left : left + width] = True
    inside &= (crop.labels == 0) & crop.after.any(axis=2)
    rows_between_lanes = int(random.integers(2, 6))
    before, after = (
        np.where(inside[..., None], _car_park(side, gsd, angle, rows_between_lanes, random), image)
        for image in (crop.before, crop.after)
    )
    covers = [cover * ~inside[..., None] for cover in (crop.before_cover, crop.after_cover)]
    return Crop(before, after, crop.labels, crop.built, *covers)


def _car_park(
    side: int, gsd: float, angle: float, rows_between_lanes: int, random: np.random.Generator
) -> Rgb:
    reach = round(1.5 * side * gsd / DRAWN_GSD)  # Enough to fill the tile at any angle.
    bays = reach // BAY_LENGTH + 1, reach // BAY_WIDTH + 1
    surface = random.uniform(55, 175) + random.uniform(-8, 8, 3)
    taken = random.random(bays) < random.uniform(0.1, 1.2)
    taken[:: rows_between_lanes + 1] = False
    paint = random.choice([25, 60, 130, 190, 235], (*bays, 1)) + random.normal(0, 10, (*bays, 3))
    # Along a car: its shadow, bonnet, windscreen, roof, rear window and boot.
    shading = np.outer([0.4, 1, 1, 0.5, 1, 1, 1, 0.6, 1, 0], [0.4, 1, 1, 1, 0])[
        None, :, None, :, None
    ]
    shading = shading * taken[:, None, :, None, None]
    ground = np.where(shading > 0, shading * paint[:, None, :, None], surface)
    fine = ground.reshape(bays[0] * BAY_LENGTH, -1, 3).clip(1, 255).astype(np.uint8)
    turned = Image.fromarray(fine).rotate(angle, Image.Resampling.BILINEAR)
    near, far = reach / 6, reach * 5 / 6
    return np.asarray(turned.resize((side, side), Image.Resampling.BOX, (near, near, far, far)))
