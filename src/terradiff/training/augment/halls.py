"""Drawn halls. Footprints show few, and a blank white roof could pass for cloud or for fill."""

import numpy as np
from scipy import ndimage

from terradiff.arrays import BUILDING, CORE, Flags, Rgb
from terradiff.training.data.examples import NO, YES, Crop

SIDES_M = (25, 130)
BLOWN_OUT = 0.4
"""The share of roofs that are pure white."""
VACANT = 0.4
"""The share of plots that are only paved or graded. A flat rectangle is not yet a roof."""
EARTH = (22, 2, -20)


def with_hall(crop: Crop, gsd: float, label: int, random: np.random.Generator) -> Crop:
    """One plot. Its hall, with a yard and a shadow, is mostly new, and else on both dates."""
    side, angle = len(crop.labels), random.uniform(0, np.pi) * (random.random() < 0.7)
    rows, columns = gsd * (np.indices((side, side)) - side * random.uniform(0.2, 0.8, (2, 1, 1)))
    along = rows * np.sin(angle) + columns * np.cos(angle)
    across = rows * np.cos(angle) - columns * np.sin(angle)
    length, width = random.uniform(*SIDES_M, 2)

    def within(margin: float, shift: tuple[float, float] = (0, 0)) -> Flags:
        lengthwise = abs(along - shift[0]) < length / 2 + margin
        return lengthwise & (abs(across - shift[1]) < width / 2 + margin)

    roof, yard = within(0), within(random.uniform(1, 12))
    roof &= (is_built := random.random() > VACANT)
    sun = random.uniform(2, 7, 2) * random.choice([-1, 1], 2)
    shadow = np.any([within(0, tuple(sun * share)) for share in (0.3, 0.6, 1)], axis=0)
    shadow &= is_built
    ribs = random.uniform(0, 8) * np.sin(along * random.uniform(0.5, 3))
    pitch = random.uniform(-12, 12) * np.sign(across)
    vents = (along % random.uniform(8, 25) < 2) & (across % random.uniform(8, 25) < 2)
    texture = ribs + pitch + random.uniform(-70, 20) * vents + random.normal(0, 2, roof.shape)
    colour = random.uniform(70, 245) + random.uniform(-10, 10, 3) + texture[..., None]
    if random.random() < BLOWN_OUT:
        colour = np.full_like(colour, 255)
    stains = ndimage.gaussian_filter(random.normal(0, 1, roof.shape), random.uniform(1, 6, 2))
    stains = random.uniform(1, 9) * stains / stains.std() + random.normal(0, 3, roof.shape)
    paving = random.uniform(60, 200) + random.random() ** 2 * np.array(EARTH) + stains[..., None]
    is_paved, darkness = not is_built or random.random() < 0.6, random.uniform(0.25, 0.6)

    def drawn(image: Rgb) -> Rgb:
        ground = np.where(yard[..., None] & is_paved, paving, image)
        ground = np.where(shadow[..., None], darkness * ground, ground)
        return np.where(roof[..., None], colour, ground).clip(1, 255).astype(np.uint8)

    def marked(cover: Rgb) -> Rgb:
        cover = cover.copy()
        cover[yard if is_paved else roof] = NO
        cover[roof, BUILDING], cover[roof & within(-1), CORE] = YES, YES
        return cover

    labels = crop.labels * ~(yard if is_paved else roof)
    after, after_cover = drawn(crop.after), marked(crop.after_cover)
    if not is_built or random.random() < 0.35:
        before, before_cover = drawn(crop.before), marked(crop.before_cover)
        return Crop(before, after, labels, crop.built, before_cover, after_cover)
    cleared = yard & is_paved & ~roof & (crop.before_cover[..., BUILDING] > YES - 64)
    labels[roof | cleared] = label
    built = np.where(roof, YES, np.where(cleared, NO, crop.built)).astype(np.uint8)
    return Crop(crop.before, after, labels, built, crop.before_cover, after_cover)
