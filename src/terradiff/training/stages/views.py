"""Versions of a captioned pair whose captions stay true."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from terradiff.language.rewording import mirrored, reversed_in_time
from terradiff.language.words import Words
from terradiff.network.net import MASK_CELLS
from terradiff.training.augment import crops
from terradiff.training.data.examples import Crop, Example

Captions = tuple[Words, ...]

AGAINST_ITSELF = 0.05
"""The share of second views that show one date twice, though their captions could be reversed."""


@dataclass(frozen=True)
class View:
    example: Example
    captions: Captions
    changed: bool
    swapped: bool = False
    against_itself: bool = False
    light_seed: int | None = None

    def crop(self, tile: int) -> Crop:
        crop = self.example.captioned_crop(tile)
        if self.against_itself:
            crop = crops.unchanged(crop)
        if self.light_seed is not None:
            crop = crops.relit_apart(crop, self.light_seed)
        return crop.swapped() if self.swapped else crop


def plain_view(example: Example) -> View:
    return View(example, example.pair.captions, bool(example.pair.changed))


def views_of(examples: list[Example], count: int, seed: int, no_change: Captions) -> list[View]:
    """``count`` views of each example: as it is, backwards in time, and then in other light.

    The first two show the same pictures, and lie side by side so that those are encoded once.
    """
    random = np.random.default_rng(seed)
    views = []
    for plain in map(plain_view, examples):
        relit = (replace(plain, light_seed=int(random.integers(2**63))) for _ in range(count - 2))
        views += [plain, _backwards(plain, no_change, random), *relit][:count]
    return views


def flipped(
    features: NDArray[np.float16], captions: Captions, left_right: bool, top_bottom: bool
) -> tuple[NDArray[np.float16], Captions]:
    """A view's (C, h, w) features in a mirror, which costs far less than encoding it again."""
    axes = (-1,) * left_right + (-2,) * top_bottom
    rest, mask = np.split(np.flip(features, axes), [-(MASK_CELLS**2)])
    # Each cell holds its part of the mask as channels, which must turn with it.
    within = mask.reshape(MASK_CELLS, MASK_CELLS, *mask.shape[1:])
    mask = np.flip(within, tuple(axis + 2 for axis in axes)).reshape(mask.shape)
    words = tuple(mirrored(caption, left_right, top_bottom) for caption in captions)
    return np.concatenate([rest, mask]), words


def _backwards(view: View, no_change: Captions, random: np.random.Generator) -> View:
    undone = view.captions
    if view.changed:
        undone = tuple(filter(None, map(reversed_in_time, view.captions)))
    if no_change and (not undone or random.random() < AGAINST_ITSELF):
        return View(view.example, no_change, changed=False, against_itself=True)
    return replace(view, captions=undone or view.captions, swapped=bool(undone))
