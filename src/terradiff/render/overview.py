"""The overview picture: the caption, three panels, a legend, a scale and the account."""

from collections.abc import Iterator, Mapping

from PIL import Image, ImageDraw

from terradiff.arrays import PairWindow
from terradiff.language.phrases import format_length, headline
from terradiff.render.fonts import font
from terradiff.render.heading import panel_names
from terradiff.render.palette import CAPTION_ONLY_COLOUR, DIRECTION_COLOURS
from terradiff.render.pictures import Painter, Panels, draw_stencil, hatching, round_length
from terradiff.result.result import Result

PANEL = 512
MARGIN, GAP = 32, 16
WIDTH = 3 * PANEL + 2 * GAP + 2 * MARGIN
INK, FAINT = "#1B1F24", "#59636E"
TITLE, BODY, SMALL = 28, 19, 16
LEADING = 1.55


def draw_overview(result: Result, preview: PairWindow) -> Image.Image:
    height, width = result.grid.shape
    whole, side = result.grid.box, panel_side((height, width))
    panels = Painter(result).panels(preview, whole, side, fill=0.8)

    page = _Page()
    first = None if result.provenance.is_inventory else next(iter(result.sites), None)
    if first:
        page.paragraph(headline(result.headings[first.id]), TITLE, INK)
        if remark := result.remark_on(first):
            page.paragraph(f"“{headline(remark)}”", BODY, INK)
    elif not result.provenance.is_inventory:
        page.paragraph(headline(result.caption), TITLE, INK)
    if first and len(result.sites) > 1:
        page.paragraph("That is the site outlined in white.", SMALL, FAINT)
        site = result.grid.to_pixels([first.geometry])
        panels.changes.paste("white", mask=draw_stencil(site, whole, panels.changes.size[::-1], 0))
    page.panels(
        panels, _titles(result), stacked=side > PANEL, skipped=result.provenance.is_inventory
    )
    page.scale_bar(width * result.grid.resolution / panels.after.width, result.provenance.units)
    page.legend(_legend(result))
    page.paragraph(result.account, BODY, INK)
    if result.provenance.settings["gsd_assumed"]:
        page.paragraph(f"Areas assume {result.grid.gsd:g} m per pixel.", SMALL, FAINT)
    return page.finish()


def panel_side(shape: tuple[int, int]) -> int:
    """A long strip would be three slivers side by side, so its panels are wide and stacked."""
    return WIDTH - 2 * MARGIN if shape[1] > 4 * shape[0] else PANEL


def _titles(result: Result) -> list[str]:
    dates = result.provenance.dates[0], result.provenance.dates[-1], None
    pairs = zip(panel_names(result.provenance), dates, strict=True)
    return [f"{name} · {date}" if date else name for name, date in pairs]


def _legend(result: Result) -> dict[str, Image.Image]:
    colours = {name.capitalize(): colour for name, colour in DIRECTION_COLOURS.items()}
    if result.provenance.is_inventory:
        colours = {"Building": DIRECTION_COLOURS["built"]}
    if any(site.evidence == "caption" for site in result.sites):
        colours["Described only"] = CAPTION_ONLY_COLOUR
    swatches = {name: Image.new("RGB", (SMALL, SMALL), colour) for name, colour in colours.items()}
    if result.is_partly_observed:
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

    def panels(self, panels: Panels, titles: list[str], stacked: bool, skipped: int) -> None:
        label = round(LEADING * BODY)
        shown = list(zip(panels, titles, strict=True))[skipped:]
        for index, (panel, title) in enumerate(shown):
            x = MARGIN if stacked else MARGIN + index * (PANEL + GAP)
            self._text(x, title, BODY, FAINT)
            self._image.paste(panel, (x, self._y + label))
            if stacked or index == len(shown) - 1:
                self._y += label + panel.height + GAP

    def scale_bar(self, metres_per_pixel: float, units: str) -> None:
        """At the left of the legend's line."""
        metres = round_length(metres_per_pixel * PANEL / 3, units)
        end, y = MARGIN + round(metres / metres_per_pixel), self._y + SMALL - 3
        self._pen.line([(MARGIN, y - 8), (MARGIN, y), (end, y), (end, y - 8)], FAINT, 2)
        self._text(end + GAP // 2, format_length(metres, units), SMALL, FAINT)

    def legend(self, swatches: Mapping[str, Image.Image]) -> None:
        x = WIDTH - MARGIN
        for name, swatch in reversed(list(swatches.items())):
            x -= round(font(SMALL).getlength(name))
            self._text(x, name, SMALL, FAINT)
            self._image.paste(swatch, (x - SMALL - GAP // 2, self._y + 2))
            x -= SMALL + 2 * GAP
        self._y += SMALL + GAP + GAP // 2

    def finish(self) -> Image.Image:
        return self._image.crop((0, 0, WIDTH, self._y + GAP))

    def _text(self, x: float, text: str, size: int, colour: str) -> None:
        self._pen.text((x, self._y), text, colour, font(size))


def _wrap(text: str, size: int) -> Iterator[str]:
    line = ""
    for word in text.split():
        if line and font(size).getlength(f"{line} {word}") > WIDTH - 2 * MARGIN:
            yield line
            line = word
        else:
            line = f"{line} {word}".lstrip()
    if line:
        yield line
