"""Totals for the user's own polygons, such as parcels or wards."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry

from terradiff.errors import ImageError, SettingsError
from terradiff.imagery.grid import Grid
from terradiff.imagery.raster import Box
from terradiff.imagery.vectors import read_polygons
from terradiff.survey.account import count_sentences, coverage_sentences, nothing_mapped
from terradiff.survey.features import Change, Zone, totals
from terradiff.survey.ground import Doubles, Ground, transform_all
from terradiff.survey.mask import PackedMask
from terradiff.survey.outlines import trace
from terradiff.survey.scan import NOT_OBSERVED
from terradiff.survey.windows import outline_of


class Outline(NamedTuple):
    """A zone as the user drew it, in the result's CRS."""

    name: str
    geometry: Geometry


def read_zones(path: Path, field: str | None, grid: Grid) -> list[Outline]:
    """The file's polygons that reach into the scene, named by ``field`` or by a likely one."""
    polygons = read_polygons(path, grid.crs)
    values = _name_column(path, field, polygons.attributes)
    scene = transform_all([outline_of(Box(0, 0, *grid.shape))], grid.transform)[0]
    inside = np.flatnonzero(shapely.area(shapely.intersection(polygons.geometries, scene)) > 0)
    if not inside.size:
        raise ImageError(path, "none of its polygons lies in the scene", "check its CRS")
    return [
        Outline(_name(None if values is None else values[index], index), polygons.geometries[index])
        for index in inside.tolist()
    ]


def tally_zones(
    outlines: Sequence[Outline],
    changes: Sequence[Change],
    observed: Doubles,
    classes: Sequence[str],
) -> tuple[list[Zone], list[Change]]:
    """The zones with their totals, and the changes with their zones.

    A change counts whole in the zone that holds the most of it. Where zones overlap, it also
    counts in any other that holds more than half of it.
    """
    shapes = np.array([outline.geometry for outline in outlines], object)
    polygons = np.array([change.geometry for change in changes], object)
    ones, zones = shapely.STRtree(shapes).query(polygons, predicate="intersects")
    overlaps = shapely.area(shapely.intersection(polygons[ones], shapes[zones]))
    shares = np.round(overlaps / shapely.area(polygons[ones]), 6)

    placed, members = list(changes), defaultdict(list)
    for link in np.lexsort((zones, -shares)):
        one, zone = ones[link], zones[link]
        if placed[one].zone is None and shares[link] > 0:
            placed[one] = replace(changes[one], zone=outlines[zone].name)
            members[zone].append(changes[one])
        elif shares[link] > 0.5:
            members[zone].append(changes[one])
    return [
        _zone(outline, members[index], round(float(observed[index]), 4), classes)
        for index, outline in enumerate(outlines)
    ], placed


def observed_fractions(outlines: Sequence[Outline], mask: PackedMask, ground: Ground) -> Doubles:
    """The share of each zone that both dates show."""
    shapes = np.array(ground.to_pixels([outline.geometry for outline in outlines]), object)
    tree, seen = shapely.STRtree(shapes), np.zeros(len(shapes))
    for core, labels in mask.pieces():
        observed = labels != NOT_OBSERVED
        if observed.all():
            pieces = np.array([outline_of(core)])
        else:
            pieces = np.array(trace(observed.astype(np.uint8), core), object)
        ones, zones = tree.query(pieces, predicate="intersects")
        np.add.at(seen, zones, shapely.area(shapely.intersection(pieces[ones], shapes[zones])))
    return seen / shapely.area(shapes)


def _name_column(
    path: Path, field: str | None, columns: dict[str, NDArray[Any]]
) -> NDArray[Any] | None:
    by_name = {name.casefold(): values for name, values in columns.items()}
    if field is not None:
        if field.casefold() not in by_name:
            raise SettingsError(
                "--zone-field",
                f"{path} has no field named {field}",
                f"choose one of {', '.join(columns)}" if columns else "leave it out",
            )
        return by_name[field.casefold()]
    likely = (
        *(values for name, values in by_name.items() if name == "name"),
        *(values for name, values in by_name.items() if "name" in name),
        *(values for values in columns.values() if len(set(map(str, values))) == len(values)),
    )
    return likely[0] if likely else None


def _name(value: Any, index: int) -> str:
    # A numeric column with gaps is read as floats, with NaN in the gaps.
    if isinstance(value, float):
        value = None if np.isnan(value) else f"{value:.15g}"
    return ("" if value is None else str(value).strip()) or f"Zone {index + 1}"


def _zone(
    outline: Outline, changes: Sequence[Change], observed: float, classes: Sequence[str]
) -> Zone:
    if changes or observed:
        sentences = count_sentences(changes) or [nothing_mapped(classes)]
        account = " ".join([*sentences, *coverage_sentences(observed)])
    else:
        account = "Not observed."
    return Zone(
        name=outline.name,
        account=account,
        observed_fraction=observed,
        geometry=outline.geometry,
        **totals(changes),
    )
