"""Varying training crops, so that the model learns buildings and not one survey's look."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from terradiff.training.examples import Crop, Example
from terradiff.training.photometry import relit

MAX_MISALIGNMENT = 3
"""Pixels by which the earlier date may slip. Masks follow the later one."""


def random_crop(example: Example, tile: int, random: np.random.Generator) -> Crop:
    """A tile from anywhere in the example, at a slightly different scale if there is room."""
    if example.fits(tile):
        return example.crop(0, 0, tile)
    size = round(tile * np.exp(random.uniform(-0.25, 0.2))) if random.random() < 0.5 else tile
    room = np.maximum([example.height - size, example.width - size], 0)
    # Change is rare, so the busier of two crops is often the one to learn from.
    corners = random.integers(room + 1, size=(random.integers(1, 3), 2))
    crops = (example.crop(row, column, size) for row, column in corners)
    return max(crops, key=lambda crop: np.count_nonzero(crop.labels)).resized(tile)


def turned(crop: Crop, random: np.random.Generator) -> Crop:
    """One of the square's eight symmetries."""
    left_right, top_bottom, transpose = (random.random(3) < 0.5).tolist()
    crop = crop.flipped(left_right, top_bottom)
    return crop.transposed() if transpose else crop


def unchanged(crop: Crop) -> Crop:
    """The later date against itself: standing buildings are not a change."""
    return Crop(crop.after, crop.after, np.zeros_like(crop.labels))


def repainted(crop: Crop, random: np.random.Generator) -> Crop:
    """Give the later date's changed objects another colour, from near black to white."""
    objects, after = crop.labels > 0, crop.after.copy()
    if objects.any():
        colour = random.uniform(50, 250) * np.exp(random.uniform(-0.1, 0.1, 3))
        texture = random.uniform(0.4, 1) * (after[objects] - after[objects].mean(axis=0))
        after[objects] = (colour + texture).clip(1, 255)
    return replace(crop, after=after)


def reroofed(crop: Crop, random: np.random.Generator) -> Crop:
    """The later date against itself with other roofs: a new colour is not a new building."""
    return replace(unchanged(crop), after=repainted(crop, random).after)


def with_pasted(crop: Crop, source: Crop, random: np.random.Generator) -> Crop:
    """Paste the source's changed objects into the later date, or into both as no change.

    Pasting into both keeps the seams from becoming a sign of change.
    """
    objects = (source.labels > 0) & crop.after.any(axis=2)
    with_shadows = ndimage.binary_dilation(objects, iterations=2)
    opacity = ndimage.uniform_filter(with_shadows.astype(np.float32), 3)[..., None]
    before, after = (
        (image + opacity * (source.after.astype(np.float32) - image)).round().astype(np.uint8)
        for image in (crop.before, crop.after)
    )
    labels = np.where(with_shadows, 0, crop.labels).astype(np.uint8)
    if random.random() < 0.3:
        return Crop(before, after, labels)
    return Crop(crop.before, after, np.where(objects, source.labels, labels))


def misaligned(crop: Crop, random: np.random.Generator) -> Crop:
    reach, size = MAX_MISALIGNMENT, len(crop.labels)
    row, column = random.integers(2 * reach + 1, size=2)
    padded = np.pad(crop.before, ((reach, reach), (reach, reach), (0, 0)), mode="reflect")
    return replace(crop, before=padded[row : row + size, column : column + size])


def relit_apart(crop: Crop, random: np.random.Generator) -> Crop:
    return replace(crop, before=relit(crop.before, random), after=relit(crop.after, random))
