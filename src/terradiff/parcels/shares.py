"""How a change that lies across zones is shared among them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from terradiff.result.features import Change, Zone

SLIVER_M, ROOM_M = 3.0, 5.0
"""A piece narrower than the first is a boundary's error, and one wider than the second is not."""

LARGE_SHARE = 0.35
"""A piece between those widths counts if it is this much of the change, or of the zone."""


class Share(NamedTuple):
    """A zone's part in a change."""

    part: Change
    """The change, with only the zone's share as its area."""
    counts: bool
    """Whether the change is counted in this zone. If not, the zone has only area of it."""


class _Piece(NamedTuple):
    zone: int
    outline: Geometry
    of_change: float
    of_zone: float


def share_out(zones: Sequence[Zone], changes: Sequence[Change]) -> list[dict[int, Share]]:
    """For each change, its shares by the zones' indices. The zone that it belongs to is first."""
    shapes = np.array([zone.geometry for zone in zones], object)
    polygons = np.array([change.geometry for change in changes], object)
    # A query indexes the edges of what it is asked about, and a ward or a street has very many.
    tree = shapely.STRtree(polygons)
    hit, ones = tree.query(shapes, predicate="intersects")
    holding, held = tree.query(shapes, predicate="contains")
    cut = ~np.isin(hit * len(polygons) + ones, holding * len(polygons) + held)
    outlines = shapely.intersection(polygons[ones], shapes[hit], out=polygons[ones], where=cut)
    areas = shapely.area(outlines)
    of_change = np.round(areas / shapely.area(polygons)[ones], 6)
    of_zone = areas / shapely.area(shapes)[hit]
    pieces = defaultdict(list)
    for link in np.lexsort((hit, -of_change)):
        if of_change[link] > 0:
            piece = _Piece(int(hit[link]), outlines[link], float(of_change[link]), of_zone[link])
            pieces[ones[link]].append(piece)
    return [_shares(change, pieces[index]) for index, change in enumerate(changes)]


def parts_by_zone(zones: Sequence[Zone], changes: Sequence[Change]) -> dict[int, list[Change]]:
    """For the index of each zone that has a share in some changes, its parts of them."""
    parts = defaultdict(list)
    for shares in share_out(zones, changes):
        for index, share in shares.items():
            parts[index].append(share.part)
    return dict(parts)


def _shares(change: Change, pieces: list[_Piece]) -> dict[int, Share]:
    """``pieces`` are largest first. Zones may overlap, and need not cover the change."""
    whole = {piece.zone: Share(change, counts=True) for piece in pieces if piece.of_change == 1}
    if not (pieces := pieces[len(whole) :]):
        return whole
    rest = change.geometry.difference(shapely.union_all([piece.outline for piece in pieces]))
    outside = _Piece(-1, rest, rest.area / change.geometry.area, 0)
    largest = max(pieces[0], outside, key=lambda piece: piece.of_change)
    holders, slivers = [], []
    for piece in (*pieces, outside):
        if piece is largest or piece.of_change > 0.5 or not _is_sliver(piece, change):
            holders.append(piece)
        else:
            slivers.append(piece.outline)
    # The slivers' area goes to the holders, so that zones which tile the scene add up to it.
    held = 1 - shapely.union_all(slivers).area / change.geometry.area
    return whole | {
        piece.zone: Share(
            replace(change, area_m2=change.area_m2 * piece.of_change / max(held, piece.of_change)),
            counts=piece.of_change > 0.5 or (piece is holders[0] and not whole),
        )
        for piece in holders
        if piece is not outside
    }


def _is_sliver(piece: _Piece, change: Change) -> bool:
    width_m = SLIVER_M if max(piece.of_change, piece.of_zone) >= LARGE_SHARE else ROOM_M
    if piece.of_change * change.area_m2 < width_m**2:
        return True
    units_per_metre = (piece.outline.area / (piece.of_change * change.area_m2)) ** 0.5
    # The margin keeps rounding from deciding about a piece of just that width.
    return piece.outline.buffer(-0.501 * width_m * units_per_metre, quad_segs=2).is_empty
