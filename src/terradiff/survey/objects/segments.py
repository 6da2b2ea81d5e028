"""A changed object in the grid's pixels, from the network's answer until it is a `Change`."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
import shapely
from pydantic import GetPydanticSchema
from pydantic_core import core_schema
from shapely import Polygon

from terradiff.arrays import Flags, Labels, Numbers, number_objects
from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.geo.outlines import trace
from terradiff.language.kinds import Direction
from terradiff.result.band import Bytes, Packed, pack
from terradiff.survey.objects.planes import CORE
from terradiff.survey.objects.splitting import Splitter

_AS_WKB = core_schema.no_info_after_validator_function(
    shapely.from_wkb,
    core_schema.bytes_schema(),
    serialization=core_schema.plain_serializer_function_ser_schema(
        lambda outline: outline.wkb, return_schema=core_schema.bytes_schema()
    ),
)
Outline = Annotated[Polygon, GetPydanticSchema(lambda *_: _AS_WKB)]


class Segment(NamedTuple):
    """An object, or its part in one window."""

    label: int
    anchor: tuple[int, int]
    """The (row, col) of its first pixel in reading order."""
    pixels: int
    change: int
    """Its pixels' probabilities of change in percent, summed. Integers add alike in any order."""
    built: int
    """Likewise, their probabilities of having been built rather than removed."""
    on_seam: bool
    """Whether it may go on in the next window."""
    outline: Outline
    """Along its pixels' edges."""
    rebuilt: int = 0
    """Its pixels on which both dates have a building."""
    joined: int = 0
    """Its pixels whose roof runs on into a building that did not change."""
    planes: Packed | None = None
    """On a seam: its own pixels and then their planes, over its `box`, to split it once whole."""
    squared: Outline | None = None

    @property
    def probability(self) -> float:
        """The mean probability of change over its pixels."""
        return self.change / (100 * self.pixels)

    @property
    def direction(self) -> Direction:
        return "built" if self.built >= 50 * self.pixels else "removed"

    @property
    def box(self) -> Box:
        left, top, right, bottom = map(int, self.outline.bounds)
        return Box(top, left, bottom - top, right - left)


def find_segments(
    labels: Labels, planes: Bytes, core: Box, splitter: Splitter
) -> tuple[list[Segment], Labels]:
    """The objects in a window's core, and its labels without those that are plainly too small.

    ``labels`` and each of the ``planes`` have the core's shape.
    """
    if not labels.any():
        return [], labels
    numbers = number_objects(labels)
    grid, on_seam = splitter.grid, np.zeros(numbers.max() + 1, bool)
    for edge, has_neighbour in (
        (numbers[0], core.row > 0),
        (numbers[:, 0], core.col > 0),
        (numbers[-1], core.row + core.height < grid.height),
        (numbers[:, -1], core.col + core.width < grid.width),
    ):
        on_seam[edge] |= has_neighbour

    # A window drops only what is too small by any rounding. True areas decide the rest.
    least = 0.99 * (splitter.min_area - 0.05) / grid.area_lattice.max()
    members = numbers[labels > 0]
    numbers[labels > 0] *= (on_seam | (np.bincount(members) >= least))[members]

    segments = []
    for number, whole in segments_of(numbers, labels, planes, core).items():
        window = whole.box.within(core).slices
        inside, own_planes = numbers[window] == number, planes[:, *window]
        if not on_seam[number]:
            segments += split(whole, inside, own_planes, splitter)
        else:
            kept = pack(np.stack([inside, *own_planes * inside])) if len(planes) > CORE else None
            segments.append(whole._replace(on_seam=True, planes=kept))
    return segments, labels * (numbers > 0)


def split(whole: Segment, inside: Flags, planes: Bytes, splitter: Splitter) -> list[Segment]:
    """The buildings in a whole patch of change. The arrays cover its `box`."""
    if len(planes) <= CORE or (parts := splitter.parts(inside, planes)).max() == 1:
        return [whole]
    labels = np.full(inside.shape, whole.label, np.uint8)
    return list(segments_of(parts, labels, planes, whole.box).values())


def segments_of(numbers: Numbers, labels: Labels, planes: Bytes, box: Box) -> dict[int, Segment]:
    """By number. The arrays cover ``box``."""
    rows, cols = np.nonzero(numbers)
    members = numbers[rows, cols]
    pixels = np.bincount(members).tolist()
    sums = [np.bincount(members, plane[rows, cols]).astype(int).tolist() for plane in planes[:CORE]]
    firsts = dict(zip(*np.unique(members, return_index=True), strict=True))
    segments = {}
    for number, outline in trace(numbers, box):
        row, col = int(rows[firsts[number]]), int(cols[firsts[number]])
        label, anchor = int(labels[row, col]), (box.row + row, box.col + col)
        change, built, *others = (each[number] for each in sums)
        segments[number] = Segment(
            label, anchor, pixels[number], change, built, False, outline.normalize(), *others
        )
    return segments


def areas_of(segments: Sequence[Segment], grid: Grid) -> list[float]:
    rows, cols = np.reshape([segment.anchor for segment in segments], (-1, 2)).T
    pixels = [segment.pixels for segment in segments]
    return np.round(grid.pixel_areas(rows, cols) * pixels, 1).tolist()
