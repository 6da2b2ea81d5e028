"""The overview picture: the caption, three panels, a legend, a scale and the account."""

import math
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from terradiff.imagery.raster import Box
from terradiff.imagery.scene import PairWindow
from terradiff.survey.account import coverage_sentences
from terradiff.survey.outputs.palette import CAPTION_ONLY_COLOUR, DIRECTION_COLOURS
from terradiff.survey.outputs.pictures import Painter, Panels, draw_stencil, hatching
from terradiff.survey.pipeline import Findings

PANEL = 512
MARGIN, GAP = 32, 16
WIDTH = 3 * PANEL + 2 * GAP + 2 * MARGIN
INK, FAINT = "#1B1F24", "#59636E"
TITLE, BODY, SMALL = 30, 20, 17
LEADING = 1.45


def draw_overview(
    findings: Findings, preview: PairWindow, summary: Mapping[str, Any]
) -> Image.Image:
    height, width = findings.ground.shape
    whole, side = Box(0, 0, height, width), panel_side((height, width))
    panels = Painter(findings).panels(preview, whole, side, fill=0.8)

    page = _Page()
    page.paragraph(headline(findings.caption), TITLE, INK)
    if findings.caption and len(findings.sites) > 1:
        page.paragraph("The caption is of the site outlined in white.", SMALL, FAINT)
        site = findings.ground.to_pixels([findings.sites[0].geometry])
        panels.changes.paste("white", mask=draw_stencil(site, whole, panels.changes.size[::-1], 0))
    page.panels(panels, _titles(summary), stacked=side > PANEL)
    page.scale_bar(width * findings.ground.resolution / panels.after.width)
    page.legend(_legend(findings))
    page.paragraph(findings.account, BODY, INK)
    if summary["settings"]["gsd_assumed"]:
        page.paragraph(f"Areas assume {summary['settings']['gsd']:g} m per pixel.", SMALL, FAINT)
    return page.finish()


def panel_side(shape: tuple[int, int]) -> int:
    """A long strip would be three slivers side by side, so its panels are wide and stacked."""
    return WIDTH - 2 * MARGIN if shape[1] > 4 * shape[0] else PANEL


def headline(caption: str) -> str:
    return caption[:1].upper() + caption[1:]


def _titles(summary: Mapping[str, Any]) -> list[str]:
    dates = {side.capitalize(): each["date"] for side, each in summary["inputs"].items()}
    return [*(f"{side} · {date}" if date else side for side, date in dates.items()), "Changes"]


def _legend(findings: Findings) -> dict[str, Image.Image]:
    colours = {name.capitalize(): colour for name, colour in DIRECTION_COLOURS.items()}
    if any(site.evidence == "caption" for site in findings.sites):
        colours["Described only"] = CAPTION_ONLY_COLOUR
    swatches = {name: Image.new("RGB", (SMALL, SMALL), colour) for name, colour in colours.items()}
    if coverage_sentences(findings.observed_fraction):
        swatches["Not observed"] = Image.fromarray(hatching((SMALL, SMALL)))
    return swatches


class _Page:
    """A white sheet that is filled from the top, and cut off below the last line."""

    def __init__(self) -> None:
        self._image = Image.new("RGB", (WIDTH, 2 * WIDTH), "white")
        self._pen = ImageDraw.Draw(self._image)
        self._y = MARGIN

    def paragraph(self, text: str, size: int, colour: str) -> None:
        for line in _wrap(text, size):
            self._text(MARGIN, line, size, colour)
            self._y += round(LEADING * size)
        self._y += GAP // 2

    def panels(self, panels: Panels, titles: list[str], stacked: bool) -> None:
        label = round(LEADING * BODY)
        for index, (panel, title) in enumerate(zip(panels, titles, strict=True)):
            x = MARGIN if stacked else MARGIN + index * (PANEL + GAP)
            self._text(x, title, BODY, FAINT)
            self._image.paste(panel, (x, self._y + label))
            if stacked or index == len(panels) - 1:
                self._y += label + panel.height + GAP

    def scale_bar(self, metres_per_pixel: float) -> None:
        """At the left of the legend's line."""
        longest = metres_per_pixel * PANEL / 3
        power = 10 ** math.floor(math.log10(longest))
        metres = max(step * power for step in (1, 2, 5) if step * power <= longest)
        end, y = MARGIN + round(metres / metres_per_pixel), self._y + SMALL - 3
        self._pen.line([(MARGIN, y - 8), (MARGIN, y), (end, y), (end, y - 8)], FAINT, 2)
        label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
        self._text(end + GAP // 2, label, SMALL, FAINT)

    def legend(self, swatches: Mapping[str, Image.Image]) -> None:
        x = WIDTH - MARGIN
        for name, swatch in reversed(list(swatches.items())):
            x -= round(_font(SMALL).getlength(name))
            self._text(x, name, SMALL, FAINT)
            self._image.paste(swatch, (x - SMALL - GAP // 2, self._y + 2))
            x -= SMALL + 2 * GAP
        self._y += SMALL + GAP + GAP // 2

    def finish(self) -> Image.Image:
        return self._image.crop((0, 0, WIDTH, self._y + GAP))

    def _text(self, x: float, text: str, size: int, colour: str) -> None:
        """Pillow's own font, the only one sure to be there, lacks accents and the raised 2."""
        for index, part in enumerate(text.split("²")):
            if index:
                self._pen.text((x, self._y), "2", colour, _font(0.65 * size))
                x += _font(0.65 * size).getlength("2")
            letters = unicodedata.normalize("NFKD", part)
            plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
            self._pen.text((x, self._y), plain, colour, _font(size))
            x += _font(size).getlength(plain)


@cache
def _font(size: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _wrap(text: str, size: int) -> Iterator[str]:
    line = ""
    for word in text.split():
        if line and _font(size).getlength(f"{line} {word}") > WIDTH - 2 * MARGIN:
            yield line
            line = word
        else:
            line = f"{line} {word}".lstrip()
    if line:
        yield line
