"""Grouping nearby objects into sites, and giving each a caption."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import shapely
from shapely import Polygon

from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.inference.card import ModelCard
from terradiff.inference.results import Caption
from terradiff.result.features import SITE_MARGIN_M, Change, Site, by_site
from terradiff.sequences import Mapper, map_batches
from terradiff.survey.agreement import agreeing_caption
from terradiff.survey.describing import Description
from terradiff.survey.grouping import neighbours, tile_over, together
from terradiff.survey.objects.segments import Segment

SITES_AT_ONCE = 200


class Group(NamedTuple):
    """A site before it has an id, in the grid's pixels."""

    members: list[int]
    """Places in the list of objects."""
    outline: Polygon
    caption: Caption


class _Draft(NamedTuple):
    """A group, with all that a worker needs to finish it."""

    members: list[int]
    own: shapely.Geometry
    tile: Box
    said: Description | None
    shown: list[Segment]
    """Every object that reaches into the tile."""


def group_objects(
    segments: Sequence[Segment],
    said: Sequence[Description],
    card: ModelCard,
    grid: Grid,
    mapper: Mapper,
) -> list[Group]:
    """The groups of objects, largest first; then the tiles that hold none but may have changed.

    A group's caption is of the nearest tile that was described, and is held to every object that
    reaches into the group's own tile.
    """
    objects = shapely.STRtree([segment.outline for segment in segments])
    middles = shapely.STRtree([each.tile.outline.centroid for each in said])
    drafts = []
    for members in neighbours(segments, card.tile):
        own = together(segments, members)
        tile = tile_over(own, card.tile, grid.box)
        nearest = said[min(middles.query_nearest(tile.outline.centroid))] if said else None
        shown = [segments[index] for index in objects.query(tile.outline, "intersects")]
        drafts.append(_Draft(members, own, tile, nearest, shown))
    estimates = {each: each.estimate for each in said if each.estimate}
    for each in sorted(estimates, key=lambda each: (-estimates[each], each.tile)):
        around = tile_over(each.tile.outline, card.tile, grid.box).outline
        if not objects.query(around, "intersects").size:
            drafts.append(_Draft([], each.tile.outline, each.tile, each, []))
    return map_batches(mapper, partial(_finished, card, grid), drafts, SITES_AT_ONCE)


def _finished(card: ModelCard, grid: Grid, drafts: Sequence[_Draft]) -> list[Group]:
    groups = []
    for members, outline, tile, said, shown in drafts:
        if members:
            outline = outline.convex_hull.buffer(SITE_MARGIN_M / grid.resolution, quad_segs=2)
            outline &= grid.box.outline
        caption = agreeing_caption(said, tile, shown, card, grid) if said else Caption("", False)
        groups.append(Group(members, outline, caption))
    return groups


def told_by_map(
    groups: Sequence[Group], changes: Sequence[Change], words: Callable[[Sequence[Change]], str]
) -> list[Group]:
    """Where a caption does not bear a group's objects out, ``words`` tells of them instead."""
    members = by_site(changes)
    return [
        # It is no further evidence.
        group._replace(caption=Caption(words(members[rank]), changed=False))
        if group.members and (group.caption.contradicts or not group.caption.changed)
        else group
        for rank, group in enumerate(groups, start=1)
    ]


def sites_of(groups: Sequence[Group], grid: Grid) -> list[Site]:
    """Without their totals. A group with no object is a site if its caption reports a change."""
    outlines = grid.to_map([group.outline for group in groups])
    sites: list[Site] = []
    for (members, _, caption), outline in zip(groups, outlines, strict=True):
        if members or caption.changed:
            site = Site(
                id=len(sites) + 1,
                caption=caption.text,
                evidence="caption" if not members else "both" if caption.changed else "mask",
                misdescribed=bool(members) and caption.changed and caption.contradicts,
                geometry=outline,
            )
            sites.append(site)
    return sites
