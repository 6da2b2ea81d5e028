"""A page to print for field visits, with one sheet for each parcel or site."""

import warnings
from pathlib import Path
from typing import NamedTuple

import shapely
from shapely import Geometry

from terradiff.errors import TerradiffWarning
from terradiff.geo.grid import Grid
from terradiff.imagery.scene import Scene
from terradiff.parcels.shares import parts_by_zone
from terradiff.render.heading import panel_names
from terradiff.render.layers import Layer, points_in
from terradiff.render.pages import data_uri, render_page
from terradiff.render.palette import DIRECTION_COLOURS
from terradiff.render.pictures import MOST_CLOSE_UP_M, Painter, draw_stencil
from terradiff.result.features import Change, Feature, Site, Zone, by_site
from terradiff.result.result import Result
from terradiff.storage.files import write_text

PICTURE_SIDE = 480
MOST_CHANGES = 16
"""More would not fit on the sheet."""

LEAST_M, WHOLE_M = 64, 256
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
        sheets=sheets,
        total=len(ranked),
        of_sites=layer.record is Site,
        panels=panel_names(result.provenance),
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
    # A timeline's zone is shown on the two dates of its largest change.
    dated = feature if isinstance(feature, Site) else changes[0]
    first, *_, last = result.provenance.dates
    dates = dated.last_before or first, dated.first_after or last
    shown = _shown(feature.geometry, pieces, grid)
    panels, box = painter.close_up(scene, dated, shown, LEAST_M, PICTURE_SIDE)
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


def _shown(outline: Geometry, pieces: list[Geometry], grid: Grid) -> list[Geometry]:
    """The whole outline if it is small; else all its changes, or at least the largest."""
    for shapes, most_m in (([outline], WHOLE_M), (pieces or [outline], MOST_CLOSE_UP_M)):
        left, top, right, bottom = shapely.GeometryCollection(grid.to_pixels(shapes)).bounds
        if max(right - left, bottom - top) * grid.resolution <= most_m:
            return shapes
    return shapes[:1]
