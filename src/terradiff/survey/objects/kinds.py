"""Whether a changed building is a whole one, a part of one, or one in the place of another."""

from terradiff.geo.grid import Grid
from terradiff.result.features import Kind
from terradiff.survey.objects.segments import Segment

LEAST_JOINT_M2 = 2
"""So much of an object's core, running on into a standing building, makes it a part of that."""

REBUILT_SHARE = 0.3
"""Of a replacement, on which a building stood. A new house is often much larger than the old."""


def kind_of(segment: Segment, grid: Grid) -> Kind:
    is_part = segment.joined * grid.resolution**2 >= LEAST_JOINT_M2
    if segment.direction == "removed":
        return "reduction" if is_part else "demolition"
    if is_part:
        return "extension"
    return "replacement" if segment.rebuilt >= REBUILT_SHARE * segment.pixels else "new"
