"""The geometry of mending outlines: cutting one apart, joining several, fitting checked ground."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry
from shapely.ops import split

from terradiff.arrays import Flags
from terradiff.decisions.matching import MOST
from terradiff.errors import SettingsError
from terradiff.geo.outlines import polygons_in


def cut_apart(outlines: Sequence[Geometry], line: Geometry) -> list[Geometry]:
    """In pixels. Slivers of less than one are dropped."""
    parts = [part for each in outlines for part in polygons_in(split(each, line)) if part.area >= 1]
    if len(parts) <= len(outlines):
        raise SettingsError(
            "The line", "does not cut the object in two", "start and end it outside the outline"
        )
    return parts


def join(outlines: Sequence[Geometry], others: Sequence[Geometry]) -> Geometry:
    """In pixels: one polygon that closes the gaps between the outlines, and spares the others."""
    union = shapely.union_all(outlines)
    if union.geom_type == "Polygon":
        return union
    parts = np.array(polygons_in(union), object)
    reach = 1 + np.sort(shapely.distance(parts[:, None], parts))[:, 1].max() / 2
    closed = _grown(_grown(union, reach), -reach).union(union)
    closed = closed if closed.geom_type == "Polygon" else union.convex_hull
    between = shapely.union_all([each for each in others if each.intersects(closed)])
    # Where another object cuts the gap in two, a strip a pixel wide goes around it.
    for ground in (closed, closed.union(_grown(between, 1.5))):
        joined = ground.difference(_grown(between, 0.5)).union(union)
        linked = [part for part in polygons_in(joined) if part.intersects(union)]
        if len(linked) == 1:
            return linked[0]
    raise SettingsError("The objects", "have others all around them", "draw the outline instead")


def _grown(shape: Geometry, distance: float) -> Geometry:
    return shape.buffer(distance, join_style="mitre")


def fit_around(area: Geometry, outlines: Sequence[Geometry]) -> tuple[Geometry, Flags]:
    """The area with its border moved around the outlines that it cuts, and which are inside."""
    shapes = np.array(outlines, object)
    is_cut = ~shapely.covers(area, shapes)
    is_in = ~is_cut
    shared = shapely.intersection(shapes[is_cut], area)
    is_in[is_cut] = shapely.area(shared) > MOST * shapely.area(shapes[is_cut])
    area = shapely.union_all([area, *shapes[is_cut & is_in]])
    return area.difference(shapely.union_all(shapes[~is_in])), is_in
