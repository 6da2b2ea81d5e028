"""Before, after and the changes, as three pictures of one part of a scene."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from affine import Affine
from PIL import Image, ImageDraw
from shapely import Geometry

from terradiff.arrays import Flags, PairWindow, Rgb
from terradiff.geo.box import Box
from terradiff.geo.projection import transform_all
from terradiff.imagery.resample import resize_image
from terradiff.imagery.scene import Scene
from terradiff.imagery.series import Series
from terradiff.language.phrases import METRES
from terradiff.render.palette import CAPTION_ONLY_COLOUR, DIRECTION_COLOURS
from terradiff.result.band import NOT_OBSERVED
from terradiff.result.features import Change, Site
from terradiff.result.result import Result
from terradiff.sequences import batched

FINENESS = 2
"""Outlines are drawn this many times too large and then shrunk, which smooths their edges."""

LINE_WIDTH = 3
MOST_CLOSE_UP_M = 1024

POLYGONS_PER_BATCH = 1024
"""Drawing copies its polygons twice, and a county has too many to copy at once."""


class Panels(NamedTuple):
    before: Image.Image
    after: Image.Image
    changes: Image.Image


class Painter:
    """Draws a scene's findings over any part of its imagery."""

    def __init__(self, result: Result) -> None:
        shapes = {
            colour: [each.geometry for each in result.changes if each.direction == direction]
            for direction, colour in DIRECTION_COLOURS.items()
        }
        self._result = result
        unmapped = [site.geometry for site in result.sites if site.evidence == "caption"]
        self._layers = {
            colour: shapely.STRtree(result.grid.to_pixels(geometries))
            for colour, geometries in ({CAPTION_ONLY_COLOUR: unmapped} | shapes).items()
        }

    def panels(self, pair: PairWindow, box: Box, side: int, fill: float) -> Panels:
        """``pair`` shows ``box`` at any scale. ``side`` is the pictures' longer side in pixels.

        Changes are filled at the opacity ``fill``, and the ground is muted to match.
        """
        scale = side / max(box.height, box.width)
        shape = max(round(box.height * scale), 1), max(round(box.width * scale), 1)
        before, after = (Image.fromarray(resize_image(each, shape)) for each in pair[:2])
        changes = Image.blend(
            after, after.convert("L").point(lambda v: 20 + 0.7 * v).convert("RGB"), fill
        )
        for colour, tree in self._layers.items():
            inside = tree.geometries[tree.query(box.outline)]
            opacity = 0.15 * fill if colour == CAPTION_ONLY_COLOUR else fill
            changes.paste(colour, mask=draw_stencil(inside, box, shape, opacity))
        panels = Panels(*(_hatch(each, pair.observed) for each in (before, after, changes)))
        hides = any(notice.topic == "cloud" for notice in self._result.provenance.notices)
        if hides and box == self._result.grid.box:  # The dates' own pictures show the cloud.
            seen = self._result.confidence_band.shrunk(shape) != NOT_OBSERVED
            return panels._replace(changes=_hatch(panels.changes, seen))
        return panels

    def close_up(
        self, scene: Scene, dated: Change | Site, shown: list[Geometry], least_m: float, side: int
    ) -> tuple[Panels, Box]:
        """The ground around ``shown``. In a timeline, on the dates between which ``dated`` lies."""
        grid, names = self._result.grid, self._result.provenance.date_names
        left, top, right, bottom = shapely.GeometryCollection(grid.to_pixels(shown)).bounds
        span_m = 1.2 * max(right - left, bottom - top) * grid.resolution
        span = math.ceil(min(max(span_m, least_m), MOST_CLOSE_UP_M) / grid.resolution)
        box = grid.box.around((top + bottom) / 2, (left + right) / 2, span)
        if isinstance(scene, Series) and dated.last_before and dated.first_after:
            scene = scene.pair(names.index(dated.last_before), names.index(dated.first_after))
        return self.panels(scene.read(*box), box, side, fill=0.2), box


def round_length(longest: float, units: str = "m") -> float:
    """For a scale bar, in metres: 1, 2 or 5 times a power of ten of the units."""
    power = METRES[units] * 10.0 ** math.floor(math.log10(longest / METRES[units]))
    return max((step * power for step in (2, 5) if step * power <= longest), default=power)


def hatching(shape: tuple[int, int]) -> Rgb:
    """The pattern of ground that was not observed."""
    rows, cols = np.indices((8, 8))
    square = np.where((rows + cols) % 8 < 2, 190, 232).astype(np.uint8)
    height, width = shape
    return np.tile(square[..., None], (height // 8 + 1, width // 8 + 1, 3))[:height, :width]


def _hatch(image: Image.Image, observed: Flags) -> Image.Image:
    if observed.all():
        return image
    missing = Image.fromarray(~observed).resize(image.size, Image.Resampling.NEAREST)
    return Image.composite(Image.fromarray(hatching((image.height, image.width))), image, missing)


def draw_stencil(
    polygons: Sequence[Geometry], box: Box, shape: tuple[int, int], fill: float
) -> Image.Image:
    """Opaque along the outlines, so that an object far smaller than a pixel still shows."""
    height, width = (FINENESS * length for length in shape)
    zoom = Affine.scale(width / box.width, height / box.height)
    # Pillow puts whole coordinates at pixels' centres, and the grid at their corners.
    place = Affine.translation(-0.5, -0.5) @ zoom @ Affine.translation(-box.col, -box.row)
    stencil = Image.new("L", (width, height))
    pen = ImageDraw.Draw(stencil)
    # Widest first, so that a hole does not rub out an object that lies within it.
    left, _, right, _ = shapely.bounds(np.array(polygons, object)).T
    for batch in batched(np.argsort(left - right, kind="stable"), POLYGONS_PER_BATCH):
        placed = transform_all([polygons[index] for index in batch], place)
        rings, owners = shapely.get_rings(placed, return_index=True)
        for ring, is_shell in zip(rings, np.diff(owners, prepend=-1) > 0, strict=True):
            points = shapely.get_coordinates(ring).round().ravel().tolist()
            pen.polygon(points, fill=round(255 * fill) if is_shell else 0)
            pen.line(points, fill=255, width=LINE_WIDTH)
            pen.circle(points[:2], radius=LINE_WIDTH // 2, fill=255)
    return stencil.reduce(FINENESS)
