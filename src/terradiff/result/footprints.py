"""The user's layer of footprints, as a result's changes leave it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS
from shapely import Geometry
from shapely.affinity import translate

from terradiff.geo.grid import Grid
from terradiff.geo.outlines import polygons_in
from terradiff.geo.projection import projection
from terradiff.language.phrases import listed
from terradiff.result.features import Change, Footprint, FootprintStatus
from terradiff.result.result import Result

Shapes = NDArray[np.object_]

JOINT_M = 1.5
"""A change this near to a footprint touches it. A narrower remnant of one is no building."""

SAME_SHARE = 0.5
"""Of the smaller of two outlines, that they must share to be of one building."""

GONE_SHARE = 0.7
"""Of a footprint, that must be removed for all of it to be gone."""


def layer_grid(result: Result) -> Grid:
    """For its CRS alone: the layer's own, in which its outlines stay exact."""
    return replace(result.grid, crs=CRS.from_wkt(result.provenance.footprint_crs_wkt))


def on_map(result: Result) -> Shapes:
    """The old outlines in the result's CRS, where the layer has them."""
    outlines = [each.geometry for each in result.old_footprints]
    moved = _projected(outlines, layer_grid(result), result.grid)
    return shapely.make_valid(moved, method="structure", keep_collapsed=False)


def on_roofs(result: Result) -> Shapes:
    """The same, registered to the image."""
    outlines = on_map(result)
    shifts = np.reshape([(each.shift_x, each.shift_y) for each in result.old_footprints], (-1, 2))
    each_point = np.repeat(shifts, shapely.get_num_coordinates(outlines), axis=0)
    return shapely.transform(outlines, lambda points: points + each_point)


def linked(
    changes: Sequence[Change], footprints: Sequence[Footprint], outlines: Shapes, result: Result
) -> tuple[Change, ...]:
    """Each with the id of the footprint that it is of. ``outlines`` are those on the map."""
    owners = _owners(changes, outlines, result.grid)
    return tuple(
        replace(change, footprint=None if at is None else footprints[at].footprint)
        for change, at in zip(changes, owners, strict=True)
    )


def updated(result: Result) -> tuple[Footprint, ...]:
    """Every old footprint with its status, and then the added ones, in the layer's own CRS."""
    old, grid, own_grid = result.old_footprints, result.grid, layer_grid(result)
    outlines, joint = on_roofs(result), _joint(grid)
    removed = shapely.STRtree([c.geometry for c in result.changes if c.direction == "removed"])
    parts, added = defaultdict[int, list[Geometry]](list), list[Geometry]()
    for change, at in zip(result.changes, _owners(result.changes, outlines, grid), strict=True):
        if change.direction == "built":
            (added if at is None else parts[at]).append(change.geometry)
    # One demolition may take a whole terrace.
    losses = defaultdict(list)
    for at, loss in removed.query(outlines, "intersects").T.tolist():
        if _are_one(outlines[at], removed.geometries[loss]):
            losses[at].append(removed.geometries[loss])

    rows = [
        Footprint(
            geometry=each.geometry, kept=each.kept, status=each.status, footprint=each.footprint
        )
        for each in old
    ]
    for at in parts.keys() | losses.keys():
        left = outlines[at] - shapely.union_all([shapely.Polygon(), *losses[at]])
        if not parts[at] and left.area <= (1 - GONE_SHARE) * outlines[at].area:
            rows[at] = replace(rows[at], status="gone")
            continue
        # Slivers go, and then the gap closes between the old walls and the new.
        kept = _offset(left, -joint / 2, joint / 2) if losses[at] else left
        whole = _offset(shapely.union_all([kept, *parts[at]]), joint / 2, -joint / 2)
        whole = translate(whole if polygons_in(whole) else left, -old[at].shift_x, -old[at].shift_y)
        (geometry,) = _projected([whole], grid, own_grid)
        rows[at] = replace(rows[at], geometry=geometry, status="changed")

    # A new building goes where the layer would have it: by the shift of the nearest in sight.
    seen = [at for at, each in enumerate(old) if each.status == "confirmed"]
    if seen and added:
        nearest = (old[seen[at]] for at in shapely.STRtree(outlines[seen]).nearest(added))
        pairs = zip(added, nearest, strict=True)
        added = [translate(each, -near.shift_x, -near.shift_y) for each, near in pairs]
    empty = dict.fromkeys(old[0].kept)
    new = _projected(added, grid, own_grid)
    return *rows, *(Footprint(geometry=each, kept=empty, status="added") for each in new)


def differences(footprints: Sequence[Footprint]) -> list[Footprint]:
    """With the tag by which an OpenStreetMap editor knows a building, unless they have it."""
    chosen = [each for each in footprints if each.status not in ("confirmed", "unobserved")]
    fields = (name for each in chosen[:1] for name in each.kept)
    tag = next((name for name in fields if name.casefold() == "building"), "building")
    return [replace(each, kept={**each.kept, tag: each.kept.get(tag) or "yes"}) for each in chosen]


def status_counts(result: Result) -> dict[str, int]:
    numbers = Counter(each.status for each in updated(result))
    return {status: numbers[status] for status in get_args(FootprintStatus)}


def footprint_sentence(numbers: dict[str, int]) -> str:
    clauses = [f"{number:,} {status}" for status, number in numbers.items() if number]
    return f"Footprints: {listed(clauses)}."


def _owners(changes: Sequence[Change], outlines: Shapes, grid: Grid) -> Iterator[int | None]:
    """The place of the footprint that each change covers, or that it is a part of."""
    tree, joint = shapely.STRtree(outlines), _joint(grid)
    for change in changes:
        around = change.geometry.buffer(joint)
        near = tree.query(around, "intersects")
        if change.kind not in ("extension", "reduction"):
            near = near[np.array([_are_one(change.geometry, outlines[at]) for at in near], bool)]
        shared = shapely.area(shapely.intersection(outlines[near], around))
        yield int(near[shared.argmax()]) if len(near) else None


def _are_one(one: Geometry, other: Geometry) -> bool:
    return bool((one & other).area >= SAME_SHARE * min(one.area, other.area))


def _joint(grid: Grid) -> float:
    return float(JOINT_M * abs(grid.transform.a) / grid.resolution)


def _offset(outline: Geometry, first: float, then: float) -> Geometry:
    return outline.buffer(first, join_style="mitre").buffer(then, join_style="mitre")


def _projected(outlines: Sequence[Geometry], source: Grid, target: Grid) -> Shapes:
    shapes = np.array(outlines, object)
    if source.crs == target.crs or not len(shapes):
        return shapes
    return shapely.transform(shapes, projection(source.crs, target.crs, "The layer"))
