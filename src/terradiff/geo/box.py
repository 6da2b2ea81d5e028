"""Rectangles of a grid's pixels."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import shapely
from shapely import Polygon


class Box(NamedTuple):
    """A rectangle of whole pixels."""

    row: int
    col: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.col, self.col + self.width)

    @property
    def outline(self) -> Polygon:
        """With x a column and y a row."""
        return shapely.box(self.col, self.row, self.col + self.width, self.row + self.height)

    def split(self, side: int) -> Iterator[Box]:
        """Squares that cover it, row by row. The last in each direction may be cut short."""
        bottom, right = self.row + self.height, self.col + self.width
        for row, col in product(range(self.row, bottom, side), range(self.col, right, side)):
            yield Box(row, col, min(side, bottom - row), min(side, right - col))

    def squares_under(self, box: Box, side: int) -> Iterator[Box]:
        """Those of `split` that ``box`` reaches into."""
        if shared := self.intersection(box):
            inner = shared.within(self).slices
            rows, cols = (range(each.start // side * side, each.stop, side) for each in inner)
            for row, col in product(rows, cols):
                height, width = min(side, self.height - row), min(side, self.width - col)
                yield Box(self.row + row, self.col + col, height, width)

    def around(self, row: float, col: float, side: int) -> Box:
        """A square centred on a point, then moved and trimmed to lie within this box."""
        height, width = min(side, self.height), min(side, self.width)
        top = min(max(round(row - height / 2), self.row), self.row + self.height - height)
        left = min(max(round(col - width / 2), self.col), self.col + self.width - width)
        return Box(top, left, height, width)

    def grown(self, margin: int) -> Box:
        row, col, height, width = self
        return Box(row - margin, col - margin, height + 2 * margin, width + 2 * margin)

    def intersection(self, other: Box) -> Box | None:
        row, col = max(self.row, other.row), max(self.col, other.col)
        height = min(self.row + self.height, other.row + other.height) - row
        width = min(self.col + self.width, other.col + other.width) - col
        return Box(row, col, height, width) if height > 0 and width > 0 else None

    def within(self, outer: Box) -> Box:
        """The same pixels, counted from the corner of ``outer``."""
        return self._replace(row=self.row - outer.row, col=self.col - outer.col)
