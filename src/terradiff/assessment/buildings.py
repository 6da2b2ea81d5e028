"""Changed buildings, mapped or true, and the tallies from which every figure follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry

from terradiff.arrays import Doubles, Flags, Integers
from terradiff.geo.grid import Grid
from terradiff.metrics.objects import MATCH_IOU
from terradiff.metrics.significance import Estimate
from terradiff.result.result import Result

BUILT, REMOVED, BUILT_M2, REMOVED_M2, MATCHED, SHARED_M2 = COLUMNS = range(6)
"""Of a tally. The last two are the buildings and the area on which map and truth agree."""


@dataclass(frozen=True)
class Buildings:
    outlines: NDArray[np.object_]
    """In the grid's pixels."""
    built: Flags
    """Or else removed."""
    grid: Grid

    @classmethod
    def of(cls, outlines: Sequence[Geometry], directions: Sequence[str], grid: Grid) -> Self:
        built = np.array([direction != "removed" for direction in directions], bool)
        return cls(np.array(outlines, object), built, grid)

    @classmethod
    def mapped_in(cls, result: Result) -> Self:
        outlines = result.grid.to_pixels([change.geometry for change in result.counted])
        return cls.of(outlines, [change.direction for change in result.counted], result.grid)

    def __len__(self) -> int:
        return len(self.outlines)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        return type(self)(self.outlines[chosen], self.built[chosen], self.grid)

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.outlines)

    @cached_property
    def pixels(self) -> Doubles:
        return shapely.area(self.outlines)

    @cached_property
    def areas(self) -> Doubles:
        """In m²."""
        cols, rows = shapely.get_coordinates(shapely.centroid(self.outlines)).T
        return self.pixels * self.grid.pixel_areas(rows, cols)

    def touching(self, area: Geometry) -> Self:
        return self[self.tree.query(area, predicate="intersects")]

    def overlaps(self, other: Self) -> tuple[Integers, Integers, Doubles]:
        """For each pair that touches: its index here, its index there, and the pixels shared."""
        ours, theirs = other.tree.query(self.outlines, predicate="intersects")
        shared = shapely.intersection(self.outlines[ours], other.outlines[theirs])
        return ours, theirs, shapely.area(shared)

    def distinct(self) -> Self:
        """Without any that lies mostly within a larger one of its direction, or repeats one."""
        ours, theirs, shared = self.overlaps(self)
        rank = self.pixels.argsort().argsort()
        repeats = (shared > self.pixels[ours] / 2) & (rank[ours] < rank[theirs])
        repeats &= self.built[ours] == self.built[theirs]
        return self[np.setdiff1d(np.arange(len(self)), ours[repeats])]

    def tallies(self, other: Self | None = None) -> Doubles:
        """(N, COLUMNS), each building against the others. With none, as if all were right."""
        matched, covered = np.ones((2, len(self)))
        if other is not None:
            ours, theirs, shared = self.overlaps(other)
            shared *= self.built[ours] == other.built[theirs]
            union = self.pixels[ours] + other.pixels[theirs] - shared
            matched = np.bincount(ours, shared > MATCH_IOU * union, len(self)).clip(max=1)
            covered = (np.bincount(ours, shared, len(self)) / self.pixels).clip(max=1)
        built, removed, areas = self.built, ~self.built, self.areas
        return np.column_stack(
            [built, removed, built * areas, removed * areas, matched, covered * areas]
        )

    def shares_in(self, area: Geometry) -> Doubles:
        return shapely.area(shapely.intersection(self.outlines, area)) / self.pixels


def agreement(tally: Doubles, whole: Doubles) -> tuple[Doubles, Doubles]:
    """What agrees in ``tally``, as a share of all in ``whole``: by object, and by area."""

    def share(agreed: int, built: int, removed: int) -> Doubles:
        total = whole[..., built] + whole[..., removed]
        return (tally[..., agreed] / np.where(total > 1e-9, total, np.nan)).clip(0, 1)

    return share(MATCHED, BUILT, REMOVED), share(SHARED_M2, BUILT_M2, REMOVED_M2)


def figures(true: Doubles, mapped: Doubles) -> dict[str, Doubles]:
    """Those of an `Assessment`, from the total tallies of the truth and of the map.

    ``true`` is (..., COLUMNS), for any number of possible truths. A share of nothing is NaN.
    """
    true = true.clip(min=0)
    precision, area_precision = agreement(true, mapped)
    recall, area_recall = agreement(true, true)
    return {
        "precision": precision,
        "recall": recall,
        "area_precision": area_precision,
        "area_recall": area_recall,
        "built": true[..., BUILT],
        "built_m2": true[..., BUILT_M2],
        "removed": true[..., REMOVED],
        "removed_m2": true[..., REMOVED_M2],
    }


def estimate_of(value: Doubles, *bounds: float) -> Estimate | None:
    """A figure, with an interval that spans it and these bounds."""
    if np.isnan(value):
        return None
    rounded = np.round([value, *bounds], 4)
    return Estimate(float(rounded[0]), float(np.nanmin(rounded)), float(np.nanmax(rounded)))
