"""``report.html``: one self-contained page to send or to print."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from terradiff.imagery.scene import Scene
from terradiff.language.kinds import KINDS
from terradiff.render.heading import files_of, panel_names, period_of, place_of, title_of
from terradiff.render.pages import data_uri, render_page
from terradiff.render.palette import CAPTION_ONLY_COLOUR, DIRECTION_COLOURS
from terradiff.render.pictures import Painter, round_length
from terradiff.result import leads
from terradiff.result.features import Site
from terradiff.result.result import Result
from terradiff.result.summary import summarise
from terradiff.storage.files import write_text

# Together these keep the page under 10 MB, even if every picture is as dense as noise.
MOST_MAPPED_SITES = 16
MOST_UNMAPPED_SITES = 4
MOST_ZONES = MOST_LEADS = 200
MAP_SIDE = 1024
CARD_SIDE = 256

FEW_ZONES = 25
"""Zones with no change fill the table only to this length. A county has pages of them."""

LEAST_CARD_M = 96
"""How much of the scene a card shows."""


class Card(NamedTuple):
    site: Site
    pictures: list[str]
    """Before, after and outlined, as data URIs."""
    metres_across: float
    left: float
    top: float
    """Where it lies on the map, in percent."""


def write_report(path: Path, result: Result, scene: Scene) -> None:
    painter, shape, provenance = Painter(result), result.grid.shape, result.provenance
    across = shape[1] * result.grid.resolution
    bar = round_length(across / 4, provenance.units)
    whole = painter.panels(scene.preview(MAP_SIDE), result.grid.box, MAP_SIDE, fill=0.8)
    zones = sorted(
        result.zones, key=lambda zone: (-zone.built_m2 - zone.removed_m2, zone.observed_fraction)
    )
    changed = sum(zone.built_m2 + zone.removed_m2 > 0 for zone in zones)
    page = render_page(
        "terradiff.render",
        "report.html",
        provenance.units,
        result=result,
        files=files_of(provenance),
        noun="parcel" if provenance.permits else "zone",
        leads=leads.unexplained(result.zones),
        removed=leads.removed(result.zones),
        most_leads=MOST_LEADS,
        warnings=[
            each
            for each in provenance.notices
            if each.weight == "warning"
            and not (each.topic == leads.CUT_SHORT and provenance.permits)  # It heads the leads.
        ],
        summary=summarise(result),
        title=title_of(provenance) or ("Buildings" if provenance.is_inventory else "Change report"),
        panels=panel_names(provenance),
        place=place_of(provenance),
        period=period_of(provenance),
        map=data_uri(whole.changes),
        aspect=shape[1] / shape[0],
        scale={"metres": bar, "width": 100 * bar / across},
        cards=list(_cards(result, scene, painter)),
        zones=zones[: min(max(changed, FEW_ZONES), MOST_ZONES)],
        kinds=KINDS,
        colours=DIRECTION_COLOURS | {"unmapped": CAPTION_ONLY_COLOUR},
    )
    write_text(path, page)


def _cards(result: Result, scene: Scene, painter: Painter) -> Iterator[Card]:
    mapped = [site for site in result.sites if site.evidence != "caption"]
    unmapped = [site for site in result.sites if site.evidence == "caption"]
    height, width = result.grid.shape
    for site in mapped[:MOST_MAPPED_SITES] + unmapped[:MOST_UNMAPPED_SITES]:
        panels, box = painter.close_up(scene, site, [site.geometry], LEAST_CARD_M, CARD_SIDE)
        col, row = result.grid.to_pixels([site.geometry])[0].envelope.centroid.coords[0]
        pictures, metres = list(map(data_uri, panels)), box.width * result.grid.resolution
        yield Card(site, pictures, metres, 100 * col / width, 100 * row / height)
