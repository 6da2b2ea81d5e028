"""The geometry of mending outlines: cutting one apart, joining several, fitting checked ground."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry
from shapely.ops import split

from terradiff.arrays import Flags
from terradiff.errors import SettingsError
from terradiff.geo.outlines import polygons_in
from terradiff.review.matching import MOST


def cut_apart(outline: Geometry, line: Geometry) -> list[Geometry]:
    """In pixels. Slivers of less than one are dropped."""
    parts = [part for part in polygons_in(split(outline, line)) if part.area >= 1]
    if len(parts) < 2:
        raise SettingsError(
            "The line", "does not cut the object in two", "start and end it outside the outline"
        )
    return parts


def join(outlines: Sequence[Geometry]) -> Geometry:
    """In pixels: one polygon, with the gaps between the outlines closed."""
    union = shapely.union_all(outlines)
    if union.geom_type == "Polygon":
        return union
    parts = np.array(polygons_in(union), object)
    reach = 1 + np.sort(shapely.distance(parts[:, None], parts))[:, 1].max() / 2
    closed = union.buffer(reach, join_style="mitre").buffer(-reach, join_style="mitre").union(union)
    return closed if closed.geom_type == "Polygon" else union.convex_hull


def fit_around(area: Geometry, outlines: Sequence[Geometry]) -> tuple[Geometry, Flags]:
    """The area with its border moved around the outlines that it cuts, and which are inside."""
    shapes = np.array(outlines, object)
    is_cut = ~shapely.covers(area, shapes)
    is_in = ~is_cut
    shared = shapely.intersection(shapes[is_cut], area)
    is_in[is_cut] = shapely.area(shared) > MOST * shapely.area(shapes[is_cut])
    area = shapely.union_all([area, *shapes[is_cut & is_in]])
    return area.difference(shapely.union_all(shapes[~is_in])), is_in
