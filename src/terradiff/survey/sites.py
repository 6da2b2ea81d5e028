"""Grouping nearby objects into sites, and describing each from the tile around it."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from terradiff.arrays import Doubles
from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.inference.results import Caption
from terradiff.progress import Progress
from terradiff.result.features import SITE_MARGIN_M, Change, Site, by_site
from terradiff.sequences import batched
from terradiff.survey.agreement import Subject
from terradiff.survey.objects.segments import Segment
from terradiff.survey.scan import LikelyTile, Scan, Scanner
from terradiff.survey.windows import WINDOW_SIDE
from terradiff.survey.workers.protocol import Workers

SITES_PER_BATCH = 8
"""One caption is too little work to be worth sending to a worker and recording by itself."""


class Group(NamedTuple):
    """A site before it has a caption, in the grid's pixels."""

    members: list[int]
    """Places in the list of objects."""
    tile: Box
    outline: Polygon


def group_objects(
    segments: Sequence[Segment], scans: Sequence[Scan], tile: int, grid: Grid
) -> list[Group]:
    """The groups of objects, largest first; then the tiles that hold none but may have changed."""
    tree = shapely.STRtree([segment.outline for segment in segments])
    likely = [each for scan in scans for each in scan.hints]
    if scans[0].caption is not None:
        likely = [LikelyTile(grid.box, 1.0)]  # The caption is at hand, so its estimate has no say.
    groups = _group_neighbours(segments, tree, tile, grid)
    for each in sorted(likely, key=lambda each: (-each.probability, each.tile)):
        whole = _tile_over(each.tile.outline, tile, grid)
        if not tree.query(whole.outline, predicate="intersects").size:
            groups.append(Group([], whole, each.tile.outline))
    return groups


def caption_groups(
    workers: Workers,
    groups: Sequence[Group],
    segments: Sequence[Segment],
    scans: Sequence[Scan],
    period: int,
    progress: Progress,
) -> list[Caption]:
    """A caption for each group. It is held to every object that reaches into the group's tile."""
    if (known := scans[0].caption) is not None:  # A scene of one tile, described as it was scanned.
        return [known] * len(groups)
    passed_over = shapely.STRtree([scan.core.outline for scan in scans if scan.gaps])
    # Band by band, so that neighbours are cut from imagery that has just been read.
    tiles = sorted({group.tile for group in groups}, key=_band_and_column)
    tree = shapely.STRtree([segment.outline for segment in segments])
    subjects = (
        Subject(
            tile,
            [segments[index] for index in tree.query(tile.outline, "intersects")],
            period,
            since=0 if passed_over.query(tile.outline).size else period,
        )
        for tile in tiles
    )
    described = workers(Scanner.describe, batched(subjects, SITES_PER_BATCH))
    captions = {}
    for tile, caption in zip(tiles, chain.from_iterable(described), strict=True):
        captions[tile] = caption
        progress("Describing sites", len(captions), len(tiles))
    return [captions[group.tile] for group in groups]


def told_by_map(
    groups: Sequence[Group],
    captions: Sequence[Caption],
    changes: Sequence[Change],
    words: Callable[[Sequence[Change]], str],
) -> list[Caption]:
    """Where a caption does not bear a group's objects out, ``words`` tells of them instead."""
    members = by_site(changes)
    return [
        Caption(words(members[rank]), changed=False)  # It is no further evidence.
        if group.members and (caption.contradicts or not caption.changed)
        else caption
        for rank, (group, caption) in enumerate(zip(groups, captions, strict=True), start=1)
    ]


def sites_of(groups: Sequence[Group], captions: Sequence[Caption], grid: Grid) -> list[Site]:
    """Without their totals. A group with no object is a site if its caption reports a change."""
    outlines = grid.to_map([group.outline for group in groups])
    sites: list[Site] = []
    for group, caption, outline in zip(groups, captions, outlines, strict=True):
        if group.members or caption.changed:
            site = Site(
                id=len(sites) + 1,
                caption=caption.text,
                evidence="caption" if not group.members else "both" if caption.changed else "mask",
                misdescribed=bool(group.members) and caption.changed and caption.contradicts,
                geometry=outline,
            )
            sites.append(site)
    return sites


def _group_neighbours(
    segments: Sequence[Segment], tree: shapely.STRtree, tile: int, grid: Grid
) -> list[Group]:
    """Groups that each fit in one tile, so that one caption sees all of a group.

    Chaining neighbours instead would make one site of a whole new suburb.
    """
    bounds, free, groups = shapely.bounds(tree.geometries), np.ones(len(segments), bool), []
    for seed in sorted(range(len(segments)), key=lambda index: -segments[index].pixels):
        if not free[seed]:
            continue
        near = tree.query(shapely.box(*(bounds[seed, 2:] - tile), *(bounds[seed, :2] + tile)))
        members = _grow(seed, [index for index in near.tolist() if free[index]], bounds, tile)
        free[members] = False
        together = shapely.multipolygons(tree.geometries[members])
        outline = together.convex_hull.buffer(SITE_MARGIN_M / grid.resolution, quad_segs=2)
        groups.append(Group(members, _tile_over(together, tile, grid), outline & grid.box.outline))
    return sorted(groups, key=lambda each: -sum(segments[index].pixels for index in each.members))


def _band_and_column(tile: Box) -> tuple[int, int, int]:
    return tile.row // WINDOW_SIDE, tile.col, tile.row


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


def _tile_over(geometry: shapely.Geometry, tile: int, grid: Grid) -> Box:
    left, top, right, bottom = geometry.bounds
    if max(right - left, bottom - top) <= tile:
        return grid.box.around((top + bottom) / 2, (left + right) / 2, tile)
    # The middle of a larger object's bounds may be far from it, as with a ring road.
    point = geometry.representative_point()
    return grid.box.around(point.y, point.x, tile)
