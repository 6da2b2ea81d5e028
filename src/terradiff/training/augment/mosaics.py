"""Crops that are full of outlines. These cover a few percent of the ground, and teach the most."""

from collections.abc import Sequence

import numpy as np

from terradiff.arrays import BUILDING, ROAD, Integers
from terradiff.training.augment.crops import turned
from terradiff.training.data.examples import LIKELY, Crop, Example

CELL = 16
"""Side in pixels of the squares in which outlines are looked for."""

ASKEW = 0.35
"""The share of crops that are turned by other than right angles."""


class OutlineIndex:
    """Where the outlines of the examples' changes run, or those of one date's footprints."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        cells = [_outline_cells(example) for example in examples]
        self._owners = np.repeat(np.arange(len(cells)), [len(own) for own in cells])
        self._centres = (np.concatenate([np.empty((0, 2)), *cells]) + 0.5) * CELL

    def __len__(self) -> int:
        return len(self._owners)

    def crop(self, side: int, zoom: float, random: np.random.Generator) -> Crop:
        """``side`` pixels around a random outline, turned, and enlarged by ``zoom``."""
        chosen = random.integers(len(self))
        example, reach = self._examples[self._owners[chosen]], side / zoom / 2
        shape = np.array([example.height, example.width])
        centre = self._centres[chosen] + reach * random.uniform(-0.7, 0.7, 2)
        margin = np.minimum(reach, shape / 2)
        degrees = random.uniform(-45, 45) if random.random() < ASKEW else 0
        crop = example.view(centre.clip(margin, shape - margin), side, zoom, degrees)
        return turned(crop, random)

    def mosaic(self, tile: int, random: np.random.Generator) -> Crop:
        """Four such crops as the quarters of one tile."""
        zooms = np.where(random.random(4) < 0.6, 1, np.exp(random.uniform(-0.3, 0.3, 4)))
        quarters = [self.crop(tile // 2, zoom, random).stacked() for zoom in zooms]
        return Crop.unstacked(np.vstack([np.hstack(quarters[:2]), np.hstack(quarters[2:])]))


def _outline_cells(example: Example) -> Integers:
    """(cells, 2): the row and column of each cell that is marked in part."""
    pair, whole = example.pair, example.whole()
    marked = whole.labels > 0
    if pair.one_date:
        marked = whole.after_cover[..., BUILDING if pair.buildings else ROAD] > LIKELY
    marked = np.pad(marked, [(0, -side % CELL) for side in marked.shape])
    cells = marked.reshape(len(marked) // CELL, CELL, -1, CELL)
    return np.argwhere(cells.any(axis=(1, 3)) & ~cells.all(axis=(1, 3)))
