"""A result's rasters, at a byte a pixel. They are handled in pieces, so that a county fits."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from terradiff.geo.box import Box

NOT_OBSERVED = 255
"""The value, in the mask and in the confidence, of ground that either date lacks."""

PROBABILITIES = np.where(np.arange(256) <= 100, np.arange(256) / 100, np.nan).astype(np.float32)
"""What each byte of the confidence stands for. It is kept in percent."""

Bytes = NDArray[np.uint8]


def _intact(packed: bytes) -> bytes:
    try:
        zlib.decompress(packed)
    except zlib.error as error:
        raise ValueError(error) from error
    return packed


Packed = Annotated[bytes, AfterValidator(_intact)]
"""What `pack` gives."""


class Band(ABC):
    shape: tuple[int, int]

    @abstractmethod
    def pieces(self) -> Iterator[tuple[Box, Bytes]]:
        """Boxes that cover each pixel once, with their values."""

    def observed_pieces(self) -> Iterator[tuple[Box, Bytes]]:
        """The `pieces` in which anything is observed."""
        return ((box, piece) for box, piece in self.pieces() if (piece != NOT_OBSERVED).any())

    def whole(self) -> Bytes:
        values = np.full(self.shape, NOT_OBSERVED, np.uint8)
        for box, piece in self.observed_pieces():
            values[box.slices] = piece
        return values

    def shrunk(self, shape: tuple[int, int]) -> Bytes:
        """The whole at another size, by the nearest pixel."""
        rows, cols = (
            np.arange(new) * old // new for new, old in zip(shape, self.shape, strict=True)
        )
        values = np.full(shape, NOT_OBSERVED, np.uint8)
        for box, piece in self.observed_pieces():
            down = (rows >= box.row) & (rows < box.row + box.height)
            across = (cols >= box.col) & (cols < box.col + box.width)
            values[np.ix_(down, across)] = piece[
                np.ix_(rows[down] - box.row, cols[across] - box.col)
            ]
        return values

    def packed(self) -> "PackedBand":
        return PackedBand(self.shape, {box: pack(piece) for box, piece in self.pieces()})


@dataclass(frozen=True)
class PackedBand(Band):
    """A band in memory."""

    shape: tuple[int, int]
    boxes: dict[Box, bytes]

    def pieces(self) -> Iterator[tuple[Box, Bytes]]:
        return ((box, unpack(packed, box)) for box, packed in self.boxes.items())

    def observed_pieces(self) -> Iterator[tuple[Box, Bytes]]:
        for box, packed in self.boxes.items():
            if packed != blank(box.height, box.width):
                yield box, unpack(packed, box)

    def packed(self) -> "PackedBand":
        return self


def pack(values: NDArray[np.generic]) -> bytes:
    return zlib.compress(values.tobytes(), level=3)


@lru_cache(maxsize=16)
def blank(height: int, width: int) -> bytes:
    """Ground that was not observed, packed."""
    return pack(np.full((height, width), NOT_OBSERVED, np.uint8))


def unpack(packed: bytes, box: Box, *planes: int) -> Bytes:
    values = np.frombuffer(bytearray(zlib.decompress(packed)), np.uint8)
    return values.reshape(*planes, box.height, box.width)


def percent(probability: NDArray[np.floating]) -> Bytes:
    return np.rint(probability * 100).astype(np.uint8)
