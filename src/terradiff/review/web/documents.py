"""The JSON that the page reads. Places are in the grid's pixels: x a column and y a row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import shapely
from shapely import Geometry

from terradiff import defaults
from terradiff.decisions.log import Label, Span
from terradiff.decisions.state import ReviewState
from terradiff.formats.export import IN_DEGREES
from terradiff.geo.grid import Grid
from terradiff.geo.outlines import polygons_in
from terradiff.language.kinds import KINDS
from terradiff.language.phrases import count
from terradiff.notices import weighty
from terradiff.render.heading import panel_names, title_of
from terradiff.render.layers import LISTS, layers_of
from terradiff.render.palette import CAPTION_ONLY_COLOUR, CONFIDENCE_RAMP, DIRECTION_COLOURS
from terradiff.render.sheets import has_sheets
from terradiff.result.features import Change, Feature, Review, Site
from terradiff.result.result import Result
from terradiff.review.session import Session
from terradiff.review.web.tiles import TILE
from terradiff.review.web.totals import objects_by_zone, site_totals, zone_totals
from terradiff.storage.documents import Document

F = TypeVar("F", bound=Feature)

_STEPS_SENT = 100
"""How far back the page can undo or redo before it hears from the server again."""


def describe_result(session: Session, steps: Sequence[float]) -> Document:
    """Without the objects' outlines, which the page fetches for the ground that it shows."""
    result = session.result
    return {
        "name": title_of(result.provenance) or session.folder.resolve().name,
        "dates": result.provenance.dates,
        "warnings": [notice.finding for notice in weighty(result.notices)],
        "classes": result.classes,
        "kinds": KINDS,
        "isInventory": result.provenance.is_inventory,
        "partlyObserved": result.is_partly_observed,
        "grid": {
            "width": result.grid.width,
            "height": result.grid.height,
            "metres": result.grid.resolution,
            "tile": TILE,
            "steps": steps,
        },
        "colours": DIRECTION_COLOURS | {"described": CAPTION_ONLY_COLOUR},
        "ramp": CONFIDENCE_RAMP,
        "zones": sorted({change.zone for change in result.changes if change.zone is not None}),
        "zoneNoun": _zone_noun(result),
        "hasPermits": "permits" in result.parts,
        "units": result.provenance.units,
        "exports": _exports(result),
        "hasRoads": bool(result.roads),
        "panels": panel_names(result.provenance),
        "dateNames": session.dates,
        "changes": [_change(change, session.dates) for change in result.changes],
        "sites": _sites(result.sites, result, session.dates),
    }


def describe_state(session: Session) -> Document:
    state, grid = session.state(), session.result.grid
    added = state.added_changes
    return {
        "revision": state.history.revision,
        "lastWords": state.history.last_step.words,
        "done": _actions(state.history.done),
        "undone": _actions(state.history.undone),
        "statuses": state.statuses,
        "labels": {
            name: f"{fields['direction']} {fields['kind'] or ''}".strip()
            for name, fields in state.amendments.items()
            if "direction" in fields
        },
        "notes": {
            name: each["note"] for name, each in state.amendments.items() if each.get("note")
        },
        "changes": [_change(change, session.dates) for change in added],
        "outlines": describe_outlines(added, grid),
        "sites": _sites(state.added_sites, session.result, session.dates),
        "captions": state.captions,
        "siteStatuses": state.site_statuses,
        "checked": [_rings(part) for part in grid.to_pixels(polygons_in(state.checked))],
        "notices": _notices(state),
    }


def describe_zones(result: Result) -> list[Document]:
    """As the model's objects leave them, and without their outlines."""
    objects = objects_by_zone(result.zones, result.changes)
    return [
        {
            "name": zone.name,
            "details": " · ".join(str(each) for each in zone.kept.values() if each is not None),
            "permits": zone.permits,
            "permitList": zone.permit_list,
            "stacked": zone.stacked,
            **zone_totals(zone, result.provenance),
            "objects": objects.get(index, []),
            "bounds": bounds,
        }
        for index, (zone, bounds) in enumerate(_with_bounds(result.zones, result.grid))
    ]


def describe_shapes(features: Mapping[int, Feature], grid: Grid) -> Document:
    """Zones or roads, by their indices."""
    outlines = grid.to_pixels([feature.geometry for feature in features.values()])
    return {
        str(index): {"rings": _rings(outline), "direction": getattr(feature, "direction", None)}
        for (index, feature), outline in zip(features.items(), outlines, strict=True)
    }


def describe_outlines(changes: Sequence[Change], grid: Grid) -> Document:
    outlines = grid.to_pixels([change.geometry for change in changes])
    return {change.id: _rings(each) for change, each in zip(changes, outlines, strict=True)}


def _exports(result: Result) -> Document:
    layers = layers_of(replace(result, review=Review((), ())))
    names = dict.fromkeys([*filter(layers.get, LISTS), *layers])
    return {
        "layers": list(names),
        "sheets": [name for name in names if has_sheets(layers[name])],
        "mostSheets": defaults.MOST_SHEETS,
        "unplaced": [] if result.grid.on_globe else IN_DEGREES,
    }


def _zone_noun(result: Result) -> str | None:
    """Permits, or fields such as an address, are signs of parcels."""
    if not result.zones:
        return None
    return "parcel" if "permits" in result.parts or result.kept_fields else "zone"


def _change(change: Change, dates: Sequence[str]) -> Document:
    return {
        "id": change.id,
        "class": change.class_name,
        "direction": change.direction,
        "kind": change.kind,
        "area": change.area_m2,
        "confidence": change.confidence,
        "site": change.site,
        "zone": change.zone,
        **_when(change, dates),
        **({"doubtful": True} if change.doubtful else {}),
    }


def _when(feature: Change | Site, dates: Sequence[str]) -> Document:
    return {"span": Span.of(feature, dates)} if feature.first_after else {}


def _sites(sites: Sequence[Site], result: Result, dates: Sequence[str]) -> list[Document]:
    return [
        {
            "id": site.id,
            "caption": site.caption,
            "evidence": site.evidence,
            "disagrees": site.disagrees,
            "addsWords": site.id in result.headings and bool(result.remark_on(site)),
            "totals": site_totals(site, result.provenance),
            **_when(site, dates),
            "bounds": bounds,
        }
        for site, bounds in _with_bounds(sites, result.grid)
    ]


def _with_bounds(features: Sequence[F], grid: Grid) -> Iterator[tuple[F, list[float]]]:
    outlines = np.array(grid.to_pixels([feature.geometry for feature in features]), object)
    return zip(features, shapely.bounds(outlines).round(1).tolist(), strict=True)


def _actions(labels: dict[int, Label]) -> list[Document]:
    """Each is named by its token, or by its id if it has none."""
    latest = list(labels.items())[-_STEPS_SENT:]
    return [{"name": token or action, "words": words} for action, (token, words) in latest]


def _rings(polygon: Geometry) -> list[list[list[float]]]:
    rings = shapely.get_rings(shapely.get_parts(polygon))
    return [shapely.get_coordinates(ring).round(2).tolist() for ring in rings]


def _notices(state: ReviewState) -> list[str]:
    unused = {
        "other images": state.history.foreign,
        "sites that are gone": state.siteless,
        "objects that are gone": state.objectless,
    }
    return [
        f"Kept but not applied: {count(number, 'decision')} about {what}."
        for what, number in unused.items()
        if number
    ]
