"""Outlines with straight walls and right angles, in place of a staircase of pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Polygon

from terradiff.arrays import Doubles
from terradiff.geo.quiet import ignoring_warnings
from terradiff.survey.objects.segments import Segment
from terradiff.survey.objects.walls import Points, Shapes, fit_walls

AREA_TOLERANCE = 0.045
"""How much of its pixels' area an outline may lose to a neighbour."""

LEAST_WALL_M = 2
"""An outline with no shorter side is square already."""

WALL_COST_M3, HOUSE_PERIMETER_M = 3.5, 70
"""The squared distance, summed along a house's outline, that one more wall must save. It grows in
proportion for a longer outline."""

MOST_ERROR_M = 2.8
"""No fitted outline strays further from its pixels."""

_SAMPLES = (48, 96, 192, 384)
"""A ring is fitted by the first of these numbers of points that has one for every second pixel."""
_ROUND_PIXELS = 0.33
"""The pixels of a circle stray from it by 0.27 on average."""
_FINE_PIXELS, _COARSE_M = 0.6, 1.1
"""How far the simplified outline of a round building may stray, and that of any other."""
_NOTHING = 1e-6


@dataclass(frozen=True)
class Squarer:
    labels: Sequence[int]
    """Those of the objects whose outlines are squared."""
    gsd: float

    def __call__(self, segments: Sequence[Segment]) -> list[Segment]:
        """A part on a seam waits until its object is whole."""
        done = list(segments)
        wanted = {
            index: each.outline
            for index, each in enumerate(segments)
            if each.label in self.labels and not each.on_seam
        }
        for index, outline in zip(wanted, square(list(wanted.values()), self.gsd), strict=True):
            done[index] = done[index]._replace(squared=outline)
        return done


def square(outlines: Sequence[Polygon], gsd: float) -> list[Polygon]:
    """Outlines in pixels of ``gsd`` metres, each with the same area and holes as before.

    A ring that is round or has slanted walls is only simplified. No outline depends on another.
    """
    shapes = np.array(outlines, object)
    rings, owners = shapely.get_rings(shapes, return_index=True)
    corners, ring_of = shapely.get_coordinates(rings, return_index=True)
    is_short = np.abs(np.diff(corners, axis=0)).sum(axis=1) * gsd < LEAST_WALL_M
    jagged = np.unique(owners[ring_of[1:][is_short & (np.diff(ring_of) == 0)]])
    for right_angles in (True, False):
        if jagged.size:
            pixels = shapes[jagged]
            fitted = _fitted(pixels, gsd, right_angles)
            with ignoring_warnings():  # Shapely swaps the filters here.
                good = shapely.is_valid(fitted)
            good &= shapely.hausdorff_distance(fitted, pixels) <= max(MOST_ERROR_M / gsd, 1)
            good &= np.isclose(shapely.area(fitted), shapely.area(pixels), rtol=0.01)
            shapes[jagged[good]], jagged = fitted[good], jagged[~good]
    return list(shapes)


def keep_apart(
    squared: Sequence[Polygon], pixels: Sequence[Polygon], bounds: Polygon
) -> list[Polygon]:
    """Trim outlines that overlap or pass ``bounds``. One that would lose too much gets its
    ``pixels`` back, and those never overlap."""
    shapes = np.array(squared, object)

    def trim(index: int, rest: shapely.Geometry) -> None:
        largest = max(shapely.get_parts(rest), key=lambda part: part.area, default=rest)
        enough = largest.area >= (1 - AREA_TOLERANCE) * pixels[index].area
        shapes[index] = largest if enough else pixels[index]

    def spare(index: int) -> float:
        least = (1 - AREA_TOLERANCE) * pixels[index].area
        return -1 if shapes[index] is pixels[index] else shapes[index].area - least

    shapely.prepare(bounds)
    for index in np.flatnonzero(~shapely.covers(bounds, shapes)).tolist():
        trim(index, shapes[index] & bounds)

    corners = np.reshape([shapely.bounds(shapes), shapely.bounds(pixels)], (2, -1, 2, 2))
    reach = shapely.box(*corners.min(axis=(0, 2)).T, *corners.max(axis=(0, 2)).T)
    pairs = shapely.STRtree(reach).query(reach)
    pairs = suspects = pairs[:, pairs[0] < pairs[1]]
    while True:
        met = suspects[:, shapely.intersects(*shapes[suspects])]
        clashes = met[:, shapely.area(shapely.intersection(*shapes[met])) > _NOTHING]
        if not clashes.size:
            return list(shapes)
        for pair in sorted(clashes.T.tolist()):
            keeper, giver = sorted(pair, key=spare)
            trim(giver, shapes[giver] - shapes[keeper])
        suspects = pairs[:, np.isin(pairs, clashes).any(axis=0)]


def _fitted(outlines: Shapes, gsd: float, right_angles: bool) -> Shapes:
    rings, owners = shapely.get_rings(outlines, return_index=True)
    rings = np.where(shapely.is_ccw(rings), rings, shapely.reverse(rings))
    sizes = np.searchsorted(_SAMPLES[:-1], shapely.length(rings) / 2)
    for size in np.unique(sizes):
        alike, samples = np.flatnonzero(sizes == size), _SAMPLES[size]
        # Fitting takes memory by the square of the points, and is quickest within the cache.
        for batch in np.array_split(alike, -(-len(alike) * samples**2 // _SAMPLES[-1] ** 2)):
            points = _midpoints(rings[batch], samples)
            if right_angles:
                rings[batch] = _squared(points, shapely.length(rings[batch]) * gsd, gsd)
            else:
                rings[batch] = _simplified(points, _FINE_PIXELS)

    fitted = shapely.polygons(rings, indices=owners)
    corners, owners = shapely.get_coordinates(fitted, return_index=True)
    centres = shapely.bounds(outlines).reshape(-1, 2, 2).mean(axis=1)[owners]
    scales = np.sqrt(shapely.area(outlines) / shapely.area(fitted).clip(min=_NOTHING))
    corners = centres + scales[owners, None] * (corners - centres)
    return shapely.set_coordinates(fitted, corners.round(3))


def _midpoints(rings: Shapes, count: int) -> Points:
    """Of ``count`` pixels' edges around each ring. They lie far closer to a wall than corners."""
    corners, owners = shapely.get_coordinates(rings, return_index=True)
    along = np.abs(np.diff(corners, axis=0, prepend=0)).sum(axis=1).cumsum()
    starts = along[np.searchsorted(owners, np.arange(len(rings)))]
    edges = np.outer(shapely.length(rings), np.arange(count)) // count
    return np.interp(starts[:, None] + edges + 0.5, along, corners[:, 0] + 1j * corners[:, 1])


def _squared(points: Points, perimeters_m: Doubles, gsd: float) -> Shapes:
    """Each ring as walls at right angles, unless a circle or slanted walls describe it better."""
    per_point = perimeters_m / points.shape[1] * gsd**2
    costs = WALL_COST_M3 * (perimeters_m / HOUSE_PERIMETER_M).clip(min=1) / per_point
    rings, errors = fit_walls(points, costs)
    # Right angles make a staircase of a slanted wall, or of a cut along the image's edge.
    corners = shapely.get_num_coordinates(rings) - 1
    intricate = np.flatnonzero(corners > 8)
    slanted = _simplified(points[intricate], max(_COARSE_M / gsd, _FINE_PIXELS))
    is_simpler = shapely.get_num_coordinates(slanted) + 1 < corners[intricate]
    rings[intricate[is_simpler]] = slanted[is_simpler]

    radii = np.abs(points - points.mean(axis=1, keepdims=True))
    is_round = radii.std(axis=1) < errors.clip(max=_ROUND_PIXELS)
    rings[is_round] = _simplified(points[is_round], _FINE_PIXELS)
    return rings


def _simplified(points: Points, tolerance: float) -> Shapes:
    rings = shapely.linearrings(np.stack([points.real, points.imag], axis=-1))
    return shapely.simplify(rings, tolerance)
