"""Training pairs on the model's grid. They wait on disk, and are read a crop at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from terradiff.arrays import Labels, Rgb
from terradiff.datasets.pairs import Pair
from terradiff.imagery.resample import resize_image, resize_labels


@dataclass(frozen=True)
class Crop:
    before: Rgb
    after: Rgb
    labels: Labels

    @property
    def layers(self) -> tuple[Rgb, Rgb, Labels]:
        return self.before, self.after, self.labels

    def resized(self, side: int) -> "Crop":
        before, after = (resize_image(image, (side, side)) for image in (self.before, self.after))
        return Crop(before, after, resize_labels(self.labels, (side, side)))

    def flipped(self, left_right: bool, top_bottom: bool) -> "Crop":
        axes = (0,) * top_bottom + (1,) * left_right
        return Crop(*(np.flip(layer, axes) for layer in self.layers))

    def transposed(self) -> "Crop":
        return Crop(*(layer.swapaxes(0, 1) for layer in self.layers))

    def swapped(self) -> "Crop":
        return replace(self, before=self.after, after=self.before)


@dataclass(frozen=True)
class Example:
    pair: Pair
    path: Path
    """An (H, W, 7) NumPy file: the earlier image, the later image, and the labels."""
    height: int
    width: int
    has_change: bool
    """Whether its mask marks anything."""

    @classmethod
    def stored(cls, pair: Pair, path: Path) -> "Example":
        layers = np.load(path, mmap_mode="r")
        return cls(pair, path, layers.shape[0], layers.shape[1], bool(layers[..., 6].any()))

    def crop(self, row: int, column: int, size: int) -> Crop:
        """A square of ``size`` pixels, black and unchanged past the example's edge."""
        inside = np.load(self.path, mmap_mode="r")[row : row + size, column : column + size]
        layers = np.zeros((size, size, 7), dtype=np.uint8)
        layers[: inside.shape[0], : inside.shape[1]] = inside
        return Crop(layers[..., :3], layers[..., 3:6], layers[..., 6])

    def labels(self) -> Labels:
        return np.load(self.path, mmap_mode="r")[..., 6]

    def corners(self, tile: int) -> Iterator[tuple[int, int]]:
        """The (row, column) of each of the tiles that cover it."""
        for row in range(0, self.height, tile):
            for column in range(0, self.width, tile):
                yield row, column

    def fits(self, tile: int) -> bool:
        return max(self.height, self.width) <= tile

    def captioned_crop(self, tile: int) -> Crop:
        """The tile that a caption is about: as in `compare`, the one with the most change."""
        crops = (self.crop(row, column, tile) for row, column in self.corners(tile))
        return max(crops, key=lambda crop: np.count_nonzero(crop.labels))


def tiles_of(examples: Iterable[Example], tile: int) -> list[tuple[Example, int, int]]:
    """Each example with the row and column of each tile that covers it."""
    return [(example, *corner) for example in examples for corner in example.corners(tile)]


@dataclass(frozen=True)
class Examples:
    train: list[Example]
    val: list[Example]
