"""The JSON that the page reads. Places are in the grid's pixels: x a column and y a row."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry

from terradiff.review.standing import Standing, polygons_in
from terradiff.review.stored import StoredResult
from terradiff.review.web.tiles import CONFIDENCE_RAMP, TILE
from terradiff.survey.account import count
from terradiff.survey.features import Change, Site
from terradiff.survey.ground import Ground
from terradiff.survey.outputs.palette import CAPTION_ONLY_COLOUR, DIRECTION_COLOURS
from terradiff.survey.summary import Document


def describe_result(result: StoredResult, steps: Sequence[float]) -> Document:
    """Without the objects' outlines, which the page fetches for the ground that it shows."""
    summary, layers = result.summary, result.layers
    return {
        "name": result.folder.resolve().name,
        "dates": [source["date"] for source in summary["inputs"].values()],
        "warnings": summary["warnings"],
        "classes": result.classes,
        "partlyObserved": summary["observed_fraction"] < 0.995,
        "grid": {
            "width": layers.ground.shape[1],
            "height": layers.ground.shape[0],
            "metres": layers.ground.resolution,
            "tile": TILE,
            "steps": steps,
        },
        "colours": DIRECTION_COLOURS | {"described": CAPTION_ONLY_COLOUR},
        "ramp": CONFIDENCE_RAMP,
        "zones": sorted({change.zone for change in layers.changes if change.zone is not None}),
        "changes": [_change(change) for change in layers.changes],
        "sites": _sites(layers.sites, layers.ground),
    }


def describe_standing(standing: Standing, ground: Ground) -> Document:
    added = standing.added_changes
    return {
        "revision": standing.history.revision,
        "lastAction": standing.history.last_action,
        "statuses": standing.statuses,
        "changes": [_change(change) for change in added],
        "outlines": describe_outlines(added, ground),
        "sites": _sites(standing.added_sites, ground),
        "captions": standing.captions,
        "siteStatuses": standing.site_statuses,
        "checked": [_rings(part) for part in ground.to_pixels(polygons_in(standing.checked))],
        "notices": _notices(standing),
    }


def describe_outlines(changes: Sequence[Change], ground: Ground) -> Document:
    outlines = ground.to_pixels([change.geometry for change in changes])
    return {change.id: _rings(each) for change, each in zip(changes, outlines, strict=True)}


def _change(change: Change) -> Document:
    return {
        "id": change.id,
        "class": change.class_name,
        "direction": change.direction,
        "area": change.area_m2,
        "confidence": change.confidence,
        "site": change.site,
        "zone": change.zone,
    }


def _sites(sites: Sequence[Site], ground: Ground) -> list[Document]:
    outlines = np.array(ground.to_pixels([site.geometry for site in sites]), object)
    return [
        {
            "id": site.id,
            "caption": site.caption,
            "evidence": site.evidence,
            "disagrees": site.disagrees,
            "bounds": bounds,
        }
        for site, bounds in zip(sites, shapely.bounds(outlines).round(1).tolist(), strict=True)
    ]


def _rings(polygon: Geometry) -> list[list[list[float]]]:
    rings = shapely.get_rings(shapely.get_parts(polygon))
    return [shapely.get_coordinates(ring).round(2).tolist() for ring in rings]


def _notices(standing: Standing) -> list[str]:
    unused = {"other images": standing.history.foreign, "sites that are gone": standing.siteless}
    return [
        f"Kept but not applied: {count(number, 'decision')} about {what}."
        for what, number in unused.items()
        if number
    ]
