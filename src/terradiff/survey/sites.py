"""Grouping nearby objects into sites, and choosing the tile that describes each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from terradiff.imagery.raster import Box
from terradiff.survey.agreement import Mapped, Subject
from terradiff.survey.ground import Doubles
from terradiff.survey.scan import Hint
from terradiff.survey.stitch import Patch
from terradiff.survey.windows import box_around, outline_of

MARGIN = 4
"""Pixels between a site's outline and its objects."""


class Cluster(NamedTuple):
    """A site before it has a caption, in the scene's pixels."""

    members: list[int]
    """Places in the list of objects."""
    tile: Box
    outline: Polygon


def cluster_objects(patches: Sequence[Patch], tile: int, shape: tuple[int, int]) -> list[Cluster]:
    """Groups that each fit in one tile, so that one caption sees all of a group. Largest first.

    Chaining neighbours instead would make one site of a whole new suburb.
    """
    outlines = np.array([patch.outline for patch in patches], object)
    bounds, tree = shapely.bounds(outlines), shapely.STRtree(outlines)
    free = np.ones(len(patches), bool)
    scene = outline_of(Box(0, 0, *shape))
    clusters = []
    for seed in sorted(range(len(patches)), key=lambda index: -patches[index].pixels):
        if not free[seed]:
            continue
        near = tree.query(shapely.box(*(bounds[seed, 2:] - tile), *(bounds[seed, :2] + tile)))
        members = _grow(seed, [index for index in near.tolist() if free[index]], bounds, tile)
        free[members] = False
        together = shapely.multipolygons(outlines[members])
        outline = together.convex_hull.buffer(MARGIN, quad_segs=2).intersection(scene)
        clusters.append(Cluster(members, _tile_over(together, tile, shape), outline))
    return sorted(clusters, key=lambda each: -sum(patches[index].pixels for index in each.members))


def cluster_hints(
    hints: Sequence[Hint], patches: Sequence[Patch], tile: int, shape: tuple[int, int]
) -> list[Cluster]:
    """The hinted tiles that hold no object, likeliest first."""
    tree = shapely.STRtree([patch.outline for patch in patches])
    clusters = []
    for hint in sorted(hints, key=lambda hint: (-hint.probability, hint.tile)):
        outline = outline_of(hint.tile)
        whole = _tile_over(outline, tile, shape)
        if not tree.query(outline_of(whole), predicate="intersects").size:
            clusters.append(Cluster([], whole, outline))
    return clusters


def subjects_of(tiles: Sequence[Box], patches: Sequence[Patch]) -> list[Subject]:
    """Each tile with every object that reaches into it, whichever site that belongs to."""
    objects = [Mapped(patch.label, patch.direction, patch.outline) for patch in patches]
    tree = shapely.STRtree([patch.outline for patch in patches])
    inside = (tree.query(outline_of(tile), predicate="intersects") for tile in tiles)
    return [
        Subject(tile, [objects[index] for index in indices])
        for tile, indices in zip(tiles, inside, strict=True)
    ]


def _grow(seed: int, neighbours: list[int], bounds: Doubles, tile: int) -> list[int]:
    """Add neighbours to the seed, nearest first, for as long as all of them fit in a tile."""
    distances = np.abs(bounds[neighbours] - bounds[seed]).sum(axis=1)
    members, low, high = [seed], bounds[seed, :2], bounds[seed, 2:]
    for _, index in sorted(zip(distances.tolist(), neighbours, strict=True)):
        lower, higher = np.minimum(low, bounds[index, :2]), np.maximum(high, bounds[index, 2:])
        if index != seed and (higher - lower).max() <= tile:
            members.append(index)
            low, high = lower, higher
    return members


def _tile_over(geometry: shapely.Geometry, tile: int, shape: tuple[int, int]) -> Box:
    left, top, right, bottom = geometry.bounds
    if max(right - left, bottom - top) <= tile:
        return box_around((top + bottom) / 2, (left + right) / 2, tile, shape)
    # The middle of a larger object's bounds may be far from it, as with a ring road.
    point = geometry.representative_point()
    return box_around(point.y, point.x, tile, shape)
