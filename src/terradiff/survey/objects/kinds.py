"""Whether a changed building is a whole one, a part of one, or one in the place of another."""

from terradiff.geo.grid import Grid
from terradiff.language.kinds import Kind, plain_kind
from terradiff.survey.objects.segments import Segment

LEAST_JOINT_M2 = 2
"""So much of an object's core, running on into a standing building, makes it a part of that."""

REBUILT_SHARE = 0.3
"""Of a replacement, on which a building stood. A new house is often much larger than the old."""

SURE = 0.9
"""The mean probability that a part or a replacement needs. Fainter ones are mostly the rim of a
roof that one date's map drew smaller."""

LARGEST_PART_M2 = 200
"""Anything larger is as often a whole building that stands against another."""


def kind_of(segment: Segment, grid: Grid) -> Kind | None:
    """None where it is unsure."""
    pixel_m2, is_removed = grid.resolution**2, segment.direction == "removed"
    is_part = segment.joined * pixel_m2 >= LEAST_JOINT_M2
    is_sure, plain = segment.probability >= SURE, plain_kind(segment.direction, is_part)
    if is_part:
        return plain if is_sure and segment.pixels * pixel_m2 <= LARGEST_PART_M2 else None
    if is_removed or segment.rebuilt < REBUILT_SHARE * segment.pixels:
        return plain
    return "replacement" if is_sure else None
