"""A result as tables of features, which every format and the field sheets share."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any, NamedTuple, get_args, get_type_hints

import numpy as np
import shapely

from terradiff.geo.grid import Grid
from terradiff.geo.projection import LONLAT, projection
from terradiff.parcels.zones import zones_by_period
from terradiff.result import leads
from terradiff.result.features import (
    Change,
    CheckedArea,
    Feature,
    Footprint,
    OldFootprint,
    Road,
    Site,
    Zone,
    ZonePeriod,
)
from terradiff.result.footprints import differences, layer_grid, updated
from terradiff.result.result import Result

LISTS = ("unexplained", "removed", "unobserved", "differences")
"""The selections of other layers that someone acts on. A GeoPackage holds them only if asked."""

_DTYPES: dict[object, Any] = {
    bool: np.bool_,
    int: np.int32,
    float: np.float64,
    date: "datetime64[D]",
    datetime: "datetime64[ms]",
}


class Column(NamedTuple):
    kind: Any
    """The type of its values that are not None."""
    values: list[Any]

    def array(self) -> "np.ma.MaskedArray[Any, Any]":
        """For GDAL, masked where a value is None."""
        dtype, empty = _DTYPES.get(self.kind, object), [each is None for each in self.values]
        values = [0 if each is None and dtype is not object else each for each in self.values]
        if self.kind is int and any(abs(each) > np.iinfo(dtype).max for each in values):
            dtype = np.int64
        return np.ma.array(np.array(values, dtype), mask=empty)


class Layer(NamedTuple):
    name: str
    record: type[Feature]
    features: Sequence[Feature]
    result: Result

    def columns(self) -> dict[str, Column]:
        """The record's own, and then any that were kept from the zones' file."""
        columns, hints = {}, get_type_hints(self.record)
        usual = self.record.columns(self.result.parts)
        for name, attribute in self.record.columns().items():
            # The first type of a union, or the first value of a literal.
            kind = (*get_args(hints[attribute]), hints[attribute])[0]
            values = [getattr(each, attribute) for each in self.features]
            if name in usual or any(each is not None for each in values):
                columns[name] = Column(kind, values)
        owners: Sequence[Feature] = (
            self.result.zones if issubclass(self.record, Change | Zone) else ()
        )
        if issubclass(self.record, Footprint):
            owners = [*self.features, *self.result.old_footprints]
        for name in owners[0].kept if owners else ():
            known = (type(v) for owner in owners if (v := owner.kept.get(name)) is not None)
            values = [each.kept.get(name) for each in self.features]
            columns[name] = Column(next(known, str), values)
        return columns


def layers_of(result: Result) -> dict[str, Layer]:
    """By name, with the main one first."""
    provenance, zones, layers = result.provenance, result.zones, {}

    def add(name: str, record: type[Feature], rows: Sequence[Feature], of: Result = result) -> None:
        layers[name] = Layer(name, record, rows, of)

    add(provenance.main_layer, Change, result.changes)
    add("sites", Site, result.sites)
    if provenance.maps_roads:
        add("roads", Road, result.roads)
    if result.old_footprints:
        own, footprints = replace(result, grid=layer_grid(result)), updated(result)
        add("footprints", Footprint, footprints, own)
        add("old_footprints", OldFootprint, result.old_footprints, own)
        add("differences", Footprint, differences(footprints), own)
    if result.review:
        add("rejected", Change, result.review.rejected)
        add("checked", CheckedArea, result.review.checked)
    if provenance.permits:
        add("unexplained", Zone, leads.unexplained(zones))
    if zones:
        add("zones", Zone, zones)
        add("removed", Zone, leads.removed(zones))
        add("unobserved", Zone, leads.unobserved(zones))
    if zones and provenance.is_timeline:
        periods = zones_by_period(zones, result.changes, result.classes, provenance.units)
        add("zone_periods", ZonePeriod, periods)
    return layers


def geopackage_layers(layers: dict[str, Layer]) -> list[Layer]:
    return [layer for name, layer in layers.items() if name not in LISTS]


def points_in(shapes: Sequence[shapely.Geometry], grid: Grid) -> dict[str, list[float]]:
    """A point inside each, by axis: in degrees, if the grid lies on the globe."""
    points = shapely.get_coordinates(shapely.point_on_surface(np.array(shapes, object)))
    if grid.on_globe:
        points = projection(grid.crs, LONLAT, "The result")(points)
    axes = ("longitude", "latitude") if grid.on_globe else ("x", "y")
    return dict(zip(axes, points.round(7).T.tolist(), strict=True))
