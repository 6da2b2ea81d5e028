"""Varying training crops, so that the model learns buildings and not one survey's look."""

from dataclasses import replace

import numpy as np
import torch

from terradiff.arrays import BUILDING
from terradiff.training.augment.photometry import relit
from terradiff.training.data.examples import NO, UNLABELLED, YES, Crop, Example


def random_crop(example: Example, tile: int, random: np.random.Generator) -> Crop:
    """A tile from anywhere in the example, at a slightly different scale if there is room."""
    if example.fits(tile):
        return example.crop(0, 0, tile)
    size = round(tile * np.exp(random.uniform(-0.25, 0.2))) if random.random() < 0.5 else tile
    size = min(size, max(example.height, example.width))
    room = np.maximum([example.height - size, example.width - size], 0)
    # Change is rare, so the busier of two crops is often the one to learn from.
    corners = random.integers(room + 1, size=(random.integers(1, 3), 2))
    crops = (example.crop(row, column, size) for row, column in corners)
    return max(crops, key=lambda crop: np.count_nonzero(crop.labels)).resized((tile, tile))


def turned(crop: Crop, random: np.random.Generator) -> Crop:
    """One of the square's eight symmetries."""
    left_right, top_bottom, transpose = (random.random(3) < 0.5).tolist()
    crop = crop.flipped(left_right, top_bottom)
    return crop.transposed() if transpose else crop


def in_either_order(crop: Crop, random: np.random.Generator) -> Crop:
    """Were buildings only ever added to the newer survey, a demolition would look like an error."""
    return crop.swapped() if random.random() < 0.5 else crop


def unchanged(crop: Crop) -> Crop:
    """The later date against itself: standing buildings are not a change."""
    labels = np.zeros_like(crop.labels)
    return replace(crop, before=crop.after, labels=labels, before_cover=crop.after_cover)


def strangers(earlier: Crop, later: Crop, label: int) -> Crop:
    """Two places as a pair. Both dates then teach buildings, where a made pair repeats one."""
    gone, new = (crop.after_cover[..., BUILDING] > UNLABELLED for crop in (earlier, later))
    labels, built = np.uint8(label) * (gone | new), np.where(new, YES, NO).astype(np.uint8)
    return Crop(earlier.after, later.after, labels, built, earlier.after_cover, later.after_cover)


def relit_apart(crop: Crop, seed: int) -> Crop:
    """Each date in its own light, which ``seed`` fixes."""
    images = torch.from_numpy(np.stack([crop.before, crop.after])).permute(0, 3, 1, 2) / 255
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        before, after = (255 * relit(images)).round().byte().permute(0, 2, 3, 1).numpy()
    return replace(crop, before=before, after=after)
