"""Noise that belongs to the ground: a pixel gets the same value in any window, batch or worker."""

from collections.abc import Sequence

import numpy as np

from terradiff.arrays import Floats

BLOCK = 128
"""Side in pixels of the squares of the scene that each have a generator of their own."""


def noise_at(key: Sequence[int], origin: tuple[int, int], shape: tuple[int, int, int]) -> Floats:
    """Standard normal (C, H, W) for the window whose first pixel is ``origin`` (row, column)."""
    channels, height, width = shape
    (first_row, top), (first_column, left) = divmod(origin[0], BLOCK), divmod(origin[1], BLOCK)
    rows = range(first_row, first_row + -(-(top + height) // BLOCK))
    columns = range(first_column, first_column + -(-(left + width) // BLOCK))
    field = np.block([[_block(key, row, column, channels) for column in columns] for row in rows])
    return field[:, top : top + height, left : left + width]


def _block(key: Sequence[int], row: int, column: int, channels: int) -> Floats:
    # Seeds cannot be negative, and a window may start outside the scene.
    generator = np.random.default_rng([*key, row % 2**32, column % 2**32])
    return generator.standard_normal((channels, BLOCK, BLOCK), dtype=np.float32)
