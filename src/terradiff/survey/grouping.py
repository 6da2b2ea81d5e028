"""Gathering neighbouring objects into groups that each fit in one tile."""

from collections.abc import Sequence

import numpy as np
import shapely

from terradiff.arrays import Doubles
from terradiff.geo.box import Box
from terradiff.survey.objects.segments import Segment


def neighbours(segments: Sequence[Segment], tile: int) -> list[list[int]]:
    """Each group's places in ``segments``, the group of the most pixels first.

    Chaining neighbours instead would make one group of a whole new suburb.
    """
    tree = shapely.STRtree([segment.outline for segment in segments])
    bounds, free, groups = shapely.bounds(tree.geometries), np.ones(len(segments), bool), []
    for seed in sorted(range(len(segments)), key=lambda index: -segments[index].pixels):
        if free[seed]:
            near = tree.query(shapely.box(*(bounds[seed, 2:] - tile), *(bounds[seed, :2] + tile)))
            groups.append(_grow(seed, near[free[near]].tolist(), bounds, tile))
            free[groups[-1]] = False
    return sorted(groups, key=lambda members: -sum(segments[index].pixels for index in members))


def together(segments: Sequence[Segment], members: Sequence[int]) -> shapely.MultiPolygon:
    return shapely.multipolygons([segments[index].outline for index in members])


def tile_over(geometry: shapely.Geometry, tile: int, within: Box) -> Box:
    left, top, right, bottom = geometry.bounds
    if max(right - left, bottom - top) <= tile:
        return within.around((top + bottom) / 2, (left + right) / 2, tile)
    # The middle of a larger object's bounds may be far from it, as with a ring road.
    point = geometry.representative_point()
    return within.around(point.y, point.x, tile)


def _grow(seed: int, others: list[int], bounds: Doubles, tile: int) -> list[int]:
    """Add others to the seed, nearest first, for as long as all of them fit in a tile."""
    distances = np.abs(bounds[others] - bounds[seed]).sum(axis=1)
    members, low, high = [seed], bounds[seed, :2], bounds[seed, 2:]
    for _, index in sorted(zip(distances.tolist(), others, strict=True)):
        lower, higher = np.minimum(low, bounds[index, :2]), np.maximum(high, bounds[index, 2:])
        if index != seed and (higher - lower).max() <= tile:
            members.append(index)
            low, high = lower, higher
    return members
