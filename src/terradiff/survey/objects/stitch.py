"""Joining the parts of objects that lie across the windows' seams."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import shapely

from terradiff.result.band import unpack
from terradiff.sequences import Mapper, map_batches
from terradiff.survey.objects.planes import CORE
from terradiff.survey.objects.segments import Segment, split
from terradiff.survey.objects.splitting import Splitter
from terradiff.survey.objects.squaring import Squarer

SHARED_EDGE = "****1****"
"""The DE-9IM pattern of two polygons whose borders meet along a line, not just at a corner."""

MOST_SPLIT_PIXELS = 2048**2
"""A patch of change whose bounds hold more is no row of houses, and is left whole."""

OBJECTS_AT_ONCE = 200


def stitch(
    parts: Sequence[Segment], splitter: Splitter, squarer: Squarer, mapper: Mapper
) -> list[Segment]:
    """Whole objects in reading order, the same wherever the seams fell."""
    segments = [part for part in parts if not part.on_seam]
    groups = _group_across_seams([part for part in parts if part.on_seam])
    segments += map_batches(mapper, partial(_whole, splitter, squarer), groups, OBJECTS_AT_ONCE)
    return sorted(segments, key=lambda segment: segment.anchor)


def _whole(splitter: Splitter, squarer: Squarer, groups: Sequence[list[Segment]]) -> list[Segment]:
    return squarer([each for group in groups for each in _split(_join(group), group, splitter)])


def _group_across_seams(parts: Sequence[Segment]) -> Iterable[list[Segment]]:
    if not parts:
        return []
    from scipy import sparse  # Slow to import, and a scene of one window does without it.

    outlines = np.array([part.outline for part in parts], object)
    labels = np.array([part.label for part in parts])
    pairs = shapely.STRtree(outlines).query(outlines)
    pairs = pairs[:, (pairs[0] < pairs[1]) & (labels[pairs[0]] == labels[pairs[1]])]
    pairs = pairs[:, shapely.relate_pattern(*outlines[pairs], SHARED_EDGE)]
    links = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (len(parts), len(parts)))
    groups = defaultdict(list)
    for part, group in zip(parts, sparse.csgraph.connected_components(links)[1], strict=True):
        groups[group].append(part)
    return groups.values()


def _join(parts: Sequence[Segment]) -> Segment:
    outline = parts[0].outline
    if len(parts) > 1:
        # Simplifying by nothing removes the vertices that a seam leaves along a straight edge.
        outline = shapely.union_all([part.outline for part in parts]).normalize().simplify(0)
    return Segment(
        label=parts[0].label,
        anchor=min(part.anchor for part in parts),
        pixels=sum(part.pixels for part in parts),
        change=sum(part.change for part in parts),
        built=sum(part.built for part in parts),
        on_seam=False,
        outline=outline.normalize(),
        rebuilt=sum(part.rebuilt for part in parts),
        joined=sum(part.joined for part in parts),
    )


def _split(whole: Segment, parts: Sequence[Segment], splitter: Splitter) -> list[Segment]:
    box = whole.box
    pieces = [(part.box, part.planes) for part in parts if part.planes]
    if len(pieces) < len(parts) or box.height * box.width > MOST_SPLIT_PIXELS:
        return [whole]
    stack = np.zeros((CORE + 2, box.height, box.width), np.uint8)
    for own, packed in pieces:
        stack[:, *own.within(box).slices] |= unpack(packed, own, len(stack))
    return split(whole, stack[0] > 0, stack[1:], splitter)
