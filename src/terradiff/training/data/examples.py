"""Training pairs on the model's grid. They wait on disk, and are read a crop at a time.

Direction and cover are held as *marks*: bytes from `NO` to `YES`, with `UNLABELLED` halfway. A
mark's distance from the middle is its weight, so marks can be resampled and blended like an image.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from terradiff.arrays import Doubles, Labels, Rgb
from terradiff.datasets.pairs import Pair
from terradiff.imagery.resample import resize_image, resize_labels

Batch = dict[str, Tensor]
"""Samples of a stage, stacked."""

Marks = NDArray[np.uint8]
NO, UNLABELLED, YES = 0, 128, 255
LIKELY = 152
"""Marks above this say yes. Resampling lifts some unlabelled ones nearly as far."""


@dataclass(frozen=True)
class Crop:
    before: Rgb
    after: Rgb
    labels: Labels
    built: Marks
    """(H, W): whether a change here was built rather than removed."""
    before_cover: Marks
    after_cover: Marks
    """(H, W, 3): building, core and road."""

    @classmethod
    def unstacked(cls, planes: NDArray[np.uint8]) -> "Crop":
        before, after, labels, built, *covers = np.split(planes, [3, 6, 7, 8, 11], axis=2)
        return cls(before, after, labels[..., 0], built[..., 0], *covers)

    def stacked(self) -> NDArray[np.uint8]:
        """(H, W, 14)."""
        return np.dstack(self.layers)

    @property
    def layers(self) -> tuple[NDArray[np.uint8], ...]:
        return tuple(vars(self).values())

    def mapped(self, function: Callable[[NDArray[np.uint8]], NDArray[np.uint8]]) -> "Crop":
        return Crop(*map(function, self.layers))

    def resized(self, shape: tuple[int, int]) -> "Crop":
        return Crop(
            *(
                (resize_labels if name == "labels" else resize_image)(layer, shape)
                for name, layer in vars(self).items()
            )
        )

    def flipped(self, left_right: bool, top_bottom: bool) -> "Crop":
        axes = (0,) * top_bottom + (1,) * left_right
        return self.mapped(lambda layer: np.flip(layer, axes))

    def transposed(self) -> "Crop":
        return self.mapped(lambda layer: layer.swapaxes(0, 1))

    def swapped(self) -> "Crop":
        removed = YES - self.built
        return Crop(
            self.after, self.before, self.labels, removed, self.after_cover, self.before_cover
        )


@dataclass(frozen=True)
class Example:
    pair: Pair
    path: Path
    """A NumPy file of `Crop.stacked`."""
    height: int
    width: int
    dataset: int = 0
    """Which of the run's datasets it comes from."""

    @classmethod
    def stored(cls, pair: Pair, path: Path, dataset: int = 0) -> "Example":
        height, width, _ = np.load(path, mmap_mode="r").shape
        return cls(pair, path, height, width, dataset)

    def whole(self) -> Crop:
        return Crop.unstacked(np.load(self.path, mmap_mode="r"))

    def crop(self, row: int, column: int, size: int) -> Crop:
        """A square of ``size`` pixels: black, bare and unchanged past the example's edge."""
        inside = np.load(self.path, mmap_mode="r")[row : row + size, column : column + size]
        planes = np.zeros((size, size, inside.shape[2]), dtype=np.uint8)
        planes[: inside.shape[0], : inside.shape[1]] = inside
        return Crop.unstacked(planes)

    def view(self, centre: Doubles, side: int, zoom: float, degrees: float) -> Crop:
        """``side`` pixels around a (row, column), enlarged and turned, mirrored past the edge."""
        cosine, sine = np.cos(np.radians(degrees)) / zoom, np.sin(np.radians(degrees)) / zoom
        reach = int(side * (abs(cosine) + abs(sine)) / 2) + 2
        first = centre.astype(int) - reach
        missing = np.maximum([-first, first + 2 * reach - (self.height, self.width)], 0)
        (top, left), (bottom, right) = first.clip(min=0), first + 2 * reach
        inside = np.load(self.path, mmap_mode="r")[top:bottom, left:right]
        around = Crop.unstacked(np.pad(inside, [*missing.T, (0, 0)], mode="symmetric"))
        x, y = reach - side / 2 * (cosine + sine), reach - side / 2 * (cosine - sine)

        def sampled(layer: NDArray[np.uint8]) -> NDArray[np.uint8]:
            kernel = Image.Resampling.NEAREST if layer.ndim == 2 else Image.Resampling.BILINEAR
            matrix = cosine, sine, x, -sine, cosine, y
            picture = Image.fromarray(np.ascontiguousarray(layer))
            return np.array(picture.transform((side,) * 2, Image.Transform.AFFINE, matrix, kernel))

        return around.mapped(sampled)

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
    other_val: list[Example]
