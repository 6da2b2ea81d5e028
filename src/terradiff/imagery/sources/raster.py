"""What every source of pixels offers, and the one that is held in memory."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from affine import Affine
from numpy.typing import ArrayLike, NDArray
from rasterio.crs import CRS

from terradiff.arrays import Flags
from terradiff.errors import ImageError
from terradiff.geo.box import Box
from terradiff.tabular.dates import Days

Values = NDArray[Any]
"""Samples as they are stored, of any numeric type, with the bands on the last axis."""

COLOURS = ("red", "green", "blue")

_MOST_BANDS = 16
_ROLES = {2: ("gray", "alpha"), 4: (*COLOURS, "alpha")}


@dataclass(frozen=True)
class Header:
    """What is known of a raster before any pixel is read."""

    name: str
    height: int
    width: int
    dtype: np.dtype[Any]
    roles: tuple[str, ...]
    """What each band is tagged as: ``red``, ``green``, ``blue``, ``alpha``, or anything else."""
    transform: Affine
    """From (col, row) to map coordinates or, without a georeference, to the upright picture."""
    georeferenced: bool = False
    crs: CRS | None = None
    palette: NDArray[np.uint8] | None = None
    """The red, green, blue and alpha of each value, (N, 4)."""
    date: Days | None = None
    """When it was flown."""
    driver: str = ""
    """GDAL's name for the file's format."""
    remote: bool = False

    @cached_property
    def corners(self) -> NDArray[np.float64]:
        """(4, 2), clockwise from the first pixel, after ``transform``."""
        outline = [(0, 0), (self.width, 0), (self.width, self.height), (0, self.height)]
        return np.array([self.transform @ corner for corner in outline])

    @property
    def box(self) -> Box:
        return Box(0, 0, self.height, self.width)

    def shape_at(self, shrink: int) -> tuple[int, int]:
        """The (height, width) of the same extent with pixels about ``shrink`` times as wide."""
        return -(-self.height // shrink), -(-self.width // shrink)


class Raster(Protocol):
    """One file or array."""

    header: Header

    def read(self, bands: list[int], box: Box, shrink: int = 1) -> tuple[Values, Flags]:
        """Values (H, W, bands) and where they are present (H, W), taking no account of alpha.

        Bands count from 0, and ``box`` lies within ``header.shape_at(shrink)``.
        """

    def close(self) -> None:
        """Release the file. A later read opens it again."""


class ArrayRaster:
    """An array of (H, W), (H, W, bands) or (bands, H, W). Masked and NaN pixels are absent."""

    def __init__(self, array: ArrayLike, name: str, date: Days | None = None) -> None:
        try:
            values = np.asanyarray(array)
        except ValueError:  # Rows of unequal length.
            values = np.asanyarray(array, object)
        if values.ndim not in (2, 3) or values.size == 0 or values.dtype.kind not in "buif":
            raise ImageError(
                name,
                f"an array of shape {values.shape} and type {values.dtype} is not an image",
                "give numbers in the shape (height, width) or (height, width, bands)",
            )
        if values.ndim == 2:
            values = values[..., None]
        elif values.shape[2] > 4 and values.shape[0] <= min(_MOST_BANDS, values.shape[2] - 1):
            values = values.transpose(1, 2, 0)
        self._values = values
        height, width, count = values.shape
        roles = _ROLES.get(count, ("",) * count)
        self.header = Header(name, height, width, values.dtype, roles, Affine.identity(), date=date)

    def read(self, bands: list[int], box: Box, shrink: int = 1) -> tuple[Values, Flags]:
        if shrink > 1:
            return self._read_means(bands, box, shrink)
        values = self._values[box.slices]
        if bands != list(range(values.shape[2])):
            values = values[..., bands]
        present = np.ones(values.shape[:2], bool)
        if hasattr(values, "mask"):  # Asking numpy.ma would import it, which is slow.
            present &= ~np.ma.getmaskarray(values).all(axis=2)
        return np.asarray(values), present

    def close(self) -> None:
        """There is nothing to release."""

    def _read_means(self, bands: list[int], box: Box, shrink: int) -> tuple[Values, Flags]:
        height, width = self.header.shape_at(shrink)
        rows = np.arange(box.row, box.row + box.height + 1) * self.header.height // height
        cols = np.arange(box.col, box.col + box.width + 1) * self.header.width // width
        means = np.empty((box.height, box.width, len(bands)), np.float32)
        present = np.empty((box.height, box.width), bool)
        starts = cols[:-1] - cols[0]
        left, right = int(cols[0]), int(cols[-1])
        for index, (top, bottom) in enumerate(pairwise(rows.tolist())):
            values, found = self.read(bands, Box(top, left, bottom - top, right - left))
            means[index] = np.add.reduceat(values.mean(axis=0), starts) / np.diff(cols)[:, None]
            present[index] = np.logical_and.reduceat(found.all(axis=0), starts)
        dtype = self.header.dtype
        return means if dtype.kind == "f" else means.round().astype(dtype), present
