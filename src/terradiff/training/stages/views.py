"""Versions of a captioned pair whose captions stay true."""

from dataclasses import dataclass

import numpy as np

from terradiff.language.rewording import mirrored, reversed_in_time
from terradiff.language.words import Words
from terradiff.training.augment import crops
from terradiff.training.data.examples import Crop, Example

Captions = tuple[Words, ...]

_FLIPS = {0: (False, False), 1: (True, False), 3: (False, True), 4: (True, True)}
_CYCLE = 5
"""Of every five views four are flips, and the third has its dates swapped."""


@dataclass(frozen=True)
class View:
    example: Example
    captions: Captions
    changed: bool
    flips: tuple[bool, bool] = (False, False)
    """Left for right, and top for bottom."""
    swapped: bool = False
    against_itself: bool = False
    light_seed: int | None = None

    def crop(self, tile: int) -> Crop:
        crop = self.example.captioned_crop(tile).flipped(*self.flips)
        if self.against_itself:
            crop = crops.unchanged(crop)
        if self.light_seed is not None:
            crop = crops.relit_apart(crop, self.light_seed)
        return crop.swapped() if self.swapped else crop


def plain_view(example: Example) -> View:
    return View(example, example.pair.captions, bool(example.pair.changed))


def views_of(examples: list[Example], count: int, seed: int) -> list[View]:
    """``count`` views of each example, the first of which is the example as it is."""
    random = np.random.default_rng(seed)
    no_change = next((each.pair.captions for each in examples if not each.pair.changed), ())
    return [
        _varied(example, number % _CYCLE, no_change, random) if number else plain_view(example)
        for number in range(count)
        for example in examples
    ]


def _varied(example: Example, kind: int, no_change: Captions, random: np.random.Generator) -> View:
    flips = _FLIPS.get(kind) or (random.random() < 0.5, random.random() < 0.5)
    captions = tuple(mirrored(caption, *flips) for caption in example.pair.captions)
    changed, light_seed = bool(example.pair.changed), int(random.integers(2**63))
    some_light_seed = light_seed if random.random() < 0.5 else None
    if kind in _FLIPS:
        return View(example, captions, changed, flips, light_seed=some_light_seed)

    undone = tuple(filter(None, map(reversed_in_time, captions))) if changed else captions
    if no_change and (not undone or random.random() < 0.1):
        return View(example, no_change, False, flips, against_itself=True, light_seed=light_seed)
    return View(example, undone or captions, changed, flips, bool(undone), False, some_light_seed)
