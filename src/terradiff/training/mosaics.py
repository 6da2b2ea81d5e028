"""Crops that are full of change. It covers a few percent of the ground, and teaches the most."""

from collections.abc import Sequence

import numpy as np

from terradiff.arrays import Integers
from terradiff.training.augmentation import turned
from terradiff.training.examples import Crop, Example

CELL = 16
"""Side in pixels of the squares in which the outlines of changes are looked for."""


class ChangeIndex:
    """Where the outlines of the examples' changes run."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = [example for example in examples if example.has_change]
        cells = [_outline_cells(example) for example in self._examples]
        self._owners = np.repeat(np.arange(len(cells)), [len(own) for own in cells])
        self._centres = (np.concatenate([np.empty((0, 2)), *cells]) + 0.5) * CELL

    def __len__(self) -> int:
        return len(self._owners)

    def crop(self, side: int, zoom: float, random: np.random.Generator) -> Crop:
        """``side`` pixels around a random outline, turned, and enlarged by ``zoom``."""
        chosen = random.integers(len(self))
        example, size = self._examples[self._owners[chosen]], round(side / zoom)
        corner = self._centres[chosen] - size * random.uniform(0.15, 0.85, 2)
        room = np.maximum([example.height - size, example.width - size], 0)
        row, column = corner.clip(0, room).astype(int)
        return turned(example.crop(row, column, size).resized(side), random)

    def mosaic(self, tile: int, random: np.random.Generator) -> Crop:
        """Four such crops as the quarters of one tile."""
        zooms = np.where(random.random(4) < 0.6, 1, np.exp(random.uniform(-0.2, 0.3, 4)))
        quarters = [self.crop(tile // 2, zoom, random).layers for zoom in zooms]
        return Crop(
            *(
                np.vstack([np.hstack(layers[:2]), np.hstack(layers[2:])])
                for layers in zip(*quarters, strict=True)
            )
        )


def _outline_cells(example: Example) -> Integers:
    """(cells, 2): the row and column of each cell that is changed in part."""
    changed = example.labels() > 0
    changed = np.pad(changed, [(0, -side % CELL) for side in changed.shape])
    cells = changed.reshape(len(changed) // CELL, CELL, -1, CELL)
    return np.argwhere(cells.any(axis=(1, 3)) & ~cells.all(axis=(1, 3)))
