"""Totals for the user's own polygons, such as parcels or wards."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from terradiff.arrays import Doubles
from terradiff.errors import ImageError
from terradiff.geo.grid import Grid
from terradiff.geo.outlines import trace
from terradiff.geo.vectors import Polygons
from terradiff.language.kinds import DIRECTIONS
from terradiff.options import Options
from terradiff.parcels.kept import kept_columns
from terradiff.parcels.permits import Permits, count_permits
from terradiff.parcels.shares import Share, share_out
from terradiff.parcels.stacks import stacks_of
from terradiff.parcels.zone_names import name_field, zone_names
from terradiff.result.account import zone_account
from terradiff.result.band import NOT_OBSERVED, Band
from terradiff.result.features import Change, Zone, ZonePeriod, counted, totals
from terradiff.result.leads import judge
from terradiff.result.periods import by_period

_NO_CHANGE = totals(())


def zones_of(
    polygons: Polygons | None, options: Options, grid: Grid, dates: Sequence[str | None]
) -> tuple[list[Zone], Permits | None]:
    """The pieces of ground that reach into the scene, with their kept fields and their permits."""
    if polygons is None:
        return [], None
    path = Path(str(options.zones))
    field = name_field(polygons, path, options.zone_field)
    names = zone_names(polygons, field)
    kept = kept_columns(options.zone_keep or (), polygons.attributes, path)
    (scene,) = grid.to_map([grid.box.outline])
    inside = np.flatnonzero(_areas_within(polygons.geometries, np.array([scene])) > 0)
    if not inside.size:
        raise ImageError(path, "none of its polygons lies in the scene", "check its CRS")
    permits = None
    if options.permits is not None:
        permits = count_permits(options, field, names, {names[index] for index in inside}, dates)
    zones = []
    for stack in stacks_of(polygons.geometries[inside], abs(grid.transform.a) / grid.resolution):
        first, *_ = members = inside[stack].tolist()
        name, *others = own = list(dict.fromkeys(names[index] for index in members))
        zone = Zone(
            name=name,
            stacked=", ".join(others) or None,
            geometry=polygons.geometries[first],
            kept={field: column[first] for field, column in kept.items()},
            **(permits.of(own) if permits else {}),
        )
        zones.append(zone)
    return zones, permits


def with_observed(zones: Sequence[Zone], mask: Band, grid: Grid) -> list[Zone]:
    """The zones, each with the share of it that both dates show."""
    shapes = np.array(grid.to_pixels([zone.geometry for zone in zones]), object)
    tree, seen = shapely.STRtree(shapes), np.zeros(len(shapes))
    for box, labels in mask.observed_pieces() if zones else ():
        observed = labels != NOT_OBSERVED
        runs = [(1, box.outline)] if observed.all() else trace(observed.view(np.uint8), box)
        pieces = np.array([outline for _, outline in runs], object)
        ones, hit = tree.query(pieces, predicate="intersects")
        np.add.at(seen, hit, _areas_within(shapes[hit], pieces[ones]))
    fractions: Doubles = np.round(seen / shapely.area(shapes), 4)
    return [
        replace(zone, observed_fraction=fraction)
        for zone, fraction in zip(zones, fractions.tolist(), strict=True)
    ]


def _areas_within(shapes: NDArray[np.object_], grounds: NDArray[np.object_]) -> Doubles:
    """Of each shape, within its ground. Most lie wholly within, which is much quicker to tell."""
    shapely.prepare(grounds)
    cut = ~shapely.contains_properly(grounds, shapes)
    return shapely.area(shapely.intersection(shapes, grounds, out=shapes.copy(), where=cut))


def tally_zones(
    zones: Sequence[Zone],
    changes: Sequence[Change],
    classes: Sequence[str],
    units: str = "m",
    is_inventory: bool = False,
) -> tuple[tuple[Zone, ...], tuple[Change, ...]]:
    """The zones with their totals, and the changes with their zones and those zones' fields."""
    if not zones:
        return (), tuple(changes)
    nowhere = dict.fromkeys(zones[0].kept)
    members, placed = defaultdict(list), []
    for change, shares in zip(changes, share_out(zones, changes), strict=True):
        for index, share in shares.items():
            members[index].append(share)
        home = zones[next(iter(shares))] if shares else None
        name, kept = (home.name, home.kept) if home else (None, nowhere)
        placed.append(replace(change, zone=name, kept=kept))
    tallied = (
        _tallied(zone, members.get(at, ()), classes, units, is_inventory)
        for at, zone in enumerate(zones)
    )
    return tuple(tallied), tuple(placed)


def zones_by_period(
    zones: Sequence[Zone], changes: Sequence[Change], classes: Sequence[str], units: str = "m"
) -> list[ZonePeriod]:
    """Each zone that has a change in a period of a timeline, with that period's totals."""
    # A zone that holds only a sliver still has a say in how a change is shared.
    outlines = shapely.STRtree([change.geometry for change in changes])
    near, _ = outlines.query(np.array([zone.geometry for zone in zones], object))
    changed = [zones[index] for index in np.unique(near)]
    return [
        ZonePeriod(
            **{each.name: getattr(zone, each.name) for each in fields(zone)}, **period._asdict()
        )
        for period, own in by_period(changes).items()
        for zone in tally_zones(changed, own, classes, units)[0]
        if zone.built_m2 or zone.removed_m2
    ]


def _tallied(
    zone: Zone, shares: Sequence[Share], classes: Sequence[str], units: str, is_inventory: bool
) -> Zone:
    own = [share.part for share in shares if share.counts]
    others = [share.part for share in shares if not share.counts]
    sums = totals(counted(own + others, classes)) if shares else _NO_CHANGE
    numbers = totals(counted(own, classes)) if others else sums
    unexplained, reason = judge(zone, sums["built_m2"], numbers["built"])
    return replace(
        zone,
        account=zone_account(own, others, zone.observed_fraction, classes, units, is_inventory),
        **sums | {direction: numbers[direction] for direction in DIRECTIONS},
        unexplained_m2=unexplained,
        reason=reason,
    )
