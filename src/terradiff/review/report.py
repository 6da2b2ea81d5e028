"""``report.html``: one self-contained page to send or to print."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from terradiff.files import write_text
from terradiff.imagery.raster import Box
from terradiff.imagery.scene import Scene
from terradiff.survey.account import count, format_area
from terradiff.survey.features import Layers, Site
from terradiff.survey.outputs.overview import headline
from terradiff.survey.outputs.palette import CAPTION_ONLY_COLOUR, DIRECTION_COLOURS
from terradiff.survey.outputs.pictures import Painter, data_uri
from terradiff.survey.windows import box_around

# Together these keep the page under 10 MB, even if every picture is as dense as noise.
MOST_MAPPED_SITES = 16
MOST_UNMAPPED_SITES = 4
MOST_ZONES = 200
MOST_CHARACTERS = 200
MAP_SIDE = 1024
CARD_SIDE = 256

LEAST_CARD_PIXELS, MOST_CARD_PIXELS = 96, 1024
"""How much of the scene a card shows."""


class Card(NamedTuple):
    site: Site
    pictures: list[str]
    """Before, after and outlined, as data URIs."""
    metres_across: float
    left: float
    top: float
    """Where it lies on the map, in percent."""


def write_report(path: Path, layers: Layers, summary: dict[str, object], scene: Scene) -> None:
    painter, shape = Painter(layers), layers.ground.shape
    whole = painter.panels(scene.preview(MAP_SIDE), Box(0, 0, *shape), MAP_SIDE, fill=0.8)
    zones = sorted(layers.zones, key=lambda zone: -(zone.built_m2 + zone.removed_m2))
    templates = Environment(
        loader=PackageLoader("terradiff.review"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(area=format_area, headline=headline, count=count, shorten=_shorten)
    page = templates.get_template("report.html").render(
        summary=summary,
        map=data_uri(whole.changes),
        aspect=shape[1] / shape[0],
        metres_across=shape[1] * layers.ground.resolution,
        cards=list(_cards(layers, scene, painter)),
        site_count=len(layers.sites),
        zones=zones[:MOST_ZONES],
        colours=DIRECTION_COLOURS | {"unmapped": CAPTION_ONLY_COLOUR},
    )
    write_text(path, page)


def _cards(layers: Layers, scene: Scene, painter: Painter) -> Iterator[Card]:
    mapped = [site for site in layers.sites if site.evidence != "caption"]
    unmapped = [site for site in layers.sites if site.evidence == "caption"]
    height, width = layers.ground.shape
    for site in mapped[:MOST_MAPPED_SITES] + unmapped[:MOST_UNMAPPED_SITES]:
        left, top, right, bottom = layers.ground.to_pixels([site.geometry])[0].bounds
        row, col = (top + bottom) / 2, (left + right) / 2
        side = math.ceil(1.1 * max(right - left, bottom - top))
        side = min(max(side, LEAST_CARD_PIXELS), MOST_CARD_PIXELS)
        box = box_around(row, col, side, (height, width))
        panels = painter.panels(scene.read(*box), box, CARD_SIDE, fill=0.2)
        pictures = [data_uri(panel) for panel in panels]
        metres = box.width * layers.ground.resolution
        yield Card(site, pictures, metres, 100 * col / width, 100 * row / height)


def _shorten(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}…"
