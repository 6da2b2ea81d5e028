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


def layers_of(result: Result) -> list[Layer]:
    layers = [
        Layer(result.provenance.main_layer, Change, result.changes, result),
        Layer("sites", Site, result.sites, result),
    ]
    if result.provenance.maps_roads:
        layers.append(Layer("roads", Road, result.roads, result))
    if result.old_footprints:
        own = replace(result, grid=layer_grid(result))
        layers.append(Layer("footprints", Footprint, updated(result), own))
        layers.append(Layer("old_footprints", OldFootprint, result.old_footprints, own))
    if result.review:
        layers.append(Layer("rejected", Change, result.review.rejected, result))
        layers.append(Layer("checked", CheckedArea, result.review.checked, result))
    if result.zones:
        layers.append(Layer("zones", Zone, result.zones, result))
    if result.zones and result.provenance.is_timeline:
        rows = zones_by_period(
            result.zones, result.changes, result.classes, result.provenance.units
        )
        layers.append(Layer("zone_periods", ZonePeriod, rows, result))
    return layers


def lists_of(result: Result) -> list[Layer]:
    """The selections of its zones and footprints that someone acts on."""
    choosers = {"unexplained": leads.unexplained} if result.provenance.permits else {}
    choosers |= {"removed": leads.removed, "unobserved": leads.unobserved} if result.zones else {}
    lists = [Layer(name, Zone, choose(result.zones), result) for name, choose in choosers.items()]
    if result.old_footprints:
        own = replace(result, grid=layer_grid(result))
        lists.append(Layer("differences", Footprint, differences(updated(result)), own))
    return lists


def points_in(shapes: Sequence[shapely.Geometry], grid: Grid) -> dict[str, list[float]]:
    """A point inside each, by axis: in degrees, if the grid lies on the globe."""
    points = shapely.get_coordinates(shapely.point_on_surface(np.array(shapes, object)))
    if grid.on_globe:
        points = projection(grid.crs, LONLAT, "The result")(points)
    axes = ("longitude", "latitude") if grid.on_globe else ("x", "y")
    return dict(zip(axes, points.round(7).T.tolist(), strict=True))
