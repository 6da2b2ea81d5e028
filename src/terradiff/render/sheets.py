"""A page to print for field visits, with one sheet for each parcel or site."""

import math
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import shapely

from terradiff.errors import TerradiffWarning
from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.imagery.scene import Scene
from terradiff.parcels.shares import parts_by_zone
from terradiff.render.layers import Layer, points_in
from terradiff.render.pages import data_uri, render_page
from terradiff.render.palette import DIRECTION_COLOURS
from terradiff.render.pictures import Painter, draw_stencil, scene_of
from terradiff.result.features import Change, Feature, Site, Zone, by_site
from terradiff.result.leads import reason_of
from terradiff.result.result import Result
from terradiff.storage.files import write_text

PICTURE_SIDE = 480
MOST_CHANGES = 16
"""More would not fit on the sheet."""

LEAST_M, WHOLE_M, MOST_M = 64, 256, 1024
"""How much ground a sheet shows. Of a parcel wider than the second, it shows only the changes."""


class _Sheet(NamedTuple):
    feature: Feature
    pictures: list[str]
    """Before, after and outlined, as data URIs."""
    dates: tuple[str | None, str | None]
    metres_across: float
    point: dict[str, float]
    changes: list[tuple[Change, dict[str, float]]]
    """Largest first, each with a point in it."""


def has_sheets(layer: Layer) -> bool:
    return layer.record in (Site, Zone)


def write_sheets(path: Path, layer: Layer, scene: Scene, most: int) -> int:
    """For the zones that have a change or for the sites, largest first. Returns how many."""
    result = layer.result
    ranked = sorted(_with_changes(layer), key=lambda each: -sum(c.area_m2 for c in each[1]))
    if len(ranked) > most:
        message = f"Only the {most:,} largest of {len(ranked):,} have a sheet. See --most-sheets."
        warnings.warn(message, TerradiffWarning, stacklevel=2)
    painter = Painter(result)
    sheets = [
        _sheet(result, feature, changes, scene, painter) for feature, changes in ranked[:most]
    ]
    page = render_page(
        "terradiff.render",
        "sheets.html",
        result.provenance.units,
        result=result,
        reason=partial(reason_of, units=result.provenance.units),
        sheets=sheets,
        total=len(ranked),
        of_sites=layer.record is Site,
        headings=result.headings,
        most_changes=MOST_CHANGES,
        colours={"building": DIRECTION_COLOURS["built"]}
        if result.provenance.is_inventory
        else DIRECTION_COLOURS,
    )
    write_text(path, page)
    return len(sheets)


def _with_changes(layer: Layer) -> list[tuple[Feature, list[Change]]]:
    """A zone has only its share of a change's area, and is left out if it has none."""
    result = layer.result
    if layer.record is Site:
        members = by_site(result.changes)
        return [(site, members[site.id]) for site in result.sites]
    # The shares are worked out among all the zones, also if only some get a sheet.
    parts, wanted = parts_by_zone(result.zones, result.changes), set(layer.features)
    if layer.name == "unexplained":
        wanted -= {zone for zone in result.zones if zone.outcome}
    return [(result.zones[at], own) for at, own in parts.items() if result.zones[at] in wanted]


def _sheet(
    result: Result, feature: Feature, changes: list[Change], scene: Scene, painter: Painter
) -> _Sheet:
    grid = scene.grid
    changes = sorted(changes, key=lambda change: -change.area_m2)
    pieces = [change.geometry for change in changes]
    if not isinstance(feature, Site):
        pieces = [piece.intersection(feature.geometry) for piece in pieces]
    box = _frame(feature.geometry, pieces, grid)
    # A timeline's zone is shown on the two dates of its largest change.
    dated = feature if isinstance(feature, Site) else changes[0]
    inputs = result.provenance.inputs
    dates = dated.last_before or inputs["before"].date, dated.first_after or inputs["after"].date
    panels = painter.panels(scene_of(dated, result, scene).read(*box), box, PICTURE_SIDE, fill=0.2)
    parts = shapely.get_parts(grid.to_pixels([feature.geometry]))
    outline = draw_stencil(list(parts), box, (panels.after.height, panels.after.width), fill=0)
    for panel in panels:
        panel.paste("white", mask=outline)
    axes = points_in([feature.geometry, *pieces], grid)
    point, *points = (
        dict(zip(axes, each, strict=True)) for each in zip(*axes.values(), strict=True)
    )
    pictures, across = list(map(data_uri, panels)), box.width * grid.resolution
    return _Sheet(feature, pictures, dates, across, point, list(zip(changes, points, strict=True)))


def _frame(outline: shapely.Geometry, pieces: list[shapely.Geometry], grid: Grid) -> Box:
    """The whole outline if it is small; else all its changes, or at least the largest."""
    views = [([outline], WHOLE_M), (pieces, MOST_M), (pieces[:1], MOST_M)]
    for shapes, most_m in (view for view in views if view[0]):
        left, top, right, bottom = shapely.total_bounds(grid.to_pixels(shapes))
        span_m = max(right - left, bottom - top) * grid.resolution
        if span_m <= most_m:
            break
    side = math.ceil(min(max(1.25 * span_m, LEAST_M), MOST_M) / grid.resolution)
    return grid.box.around((top + bottom) / 2, (left + right) / 2, side)
