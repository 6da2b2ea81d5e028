"""Joining the fragments that windows found into whole objects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Polygon

from terradiff.survey.features import Direction, direction_of
from terradiff.survey.scan import Fragment

SHARED_EDGE = "****1****"
"""The DE-9IM pattern of two polygons whose borders meet along a line, not just at a corner."""


@dataclass(frozen=True, slots=True)
class Patch:
    """One changed object, in the scene's pixels."""

    label: int
    anchors: tuple[tuple[int, int], ...]
    """One (row, col) in each of its fragments, sorted: the first is its own first pixel."""
    pixels: int
    probability: float
    """The mean probability of change over its pixels."""
    built: float
    """The mean probability that it was built rather than removed."""
    outline: Polygon

    @property
    def direction(self) -> Direction:
        return direction_of(self.built)


def stitch(fragments: Sequence[Fragment]) -> list[Patch]:
    """Whole objects in reading order, the same wherever the seams fell."""
    groups = [[fragment] for fragment in fragments if not fragment.on_seam]
    groups += _group_across_seams([fragment for fragment in fragments if fragment.on_seam])
    return sorted(map(_join, groups), key=lambda patch: patch.anchors[0])


def _group_across_seams(fragments: Sequence[Fragment]) -> Iterable[list[Fragment]]:
    if not fragments:
        return []
    outlines = shapely.from_wkb([fragment.outline for fragment in fragments])
    labels = np.array([fragment.label for fragment in fragments])
    pairs = shapely.STRtree(outlines).query(outlines)
    ones, others = pairs[:, (pairs[0] < pairs[1]) & (labels[pairs[0]] == labels[pairs[1]])]
    joined = shapely.relate_pattern(outlines[ones], outlines[others], SHARED_EDGE)

    # Groups are tiny, and scipy's connected components take longer to import than this to run.
    groups = [[index] for index in range(len(fragments))]
    for one, other in zip(ones[joined].tolist(), others[joined].tolist(), strict=True):
        smaller, larger = sorted((groups[one], groups[other]), key=len)
        if smaller is not larger:
            larger += smaller
            for index in smaller:
                groups[index] = larger
    distinct = (group for index, group in enumerate(groups) if group[0] == index)
    return [[fragments[index] for index in group] for group in distinct]


def _join(fragments: Sequence[Fragment]) -> Patch:
    parts = [shapely.from_wkb(fragment.outline) for fragment in fragments]
    # Simplifying by nothing removes the vertices that a seam leaves along a straight edge.
    outline = parts[0] if len(parts) == 1 else shapely.union_all(parts).normalize().simplify(0)
    pixels = sum(fragment.pixels for fragment in fragments)
    return Patch(
        label=fragments[0].label,
        anchors=tuple(sorted(fragment.anchor for fragment in fragments)),
        pixels=pixels,
        probability=sum(fragment.change for fragment in fragments) / (100 * pixels),
        built=sum(fragment.built for fragment in fragments) / (100 * pixels),
        outline=outline.normalize(),
    )
