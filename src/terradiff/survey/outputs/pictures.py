"""Before, after and the changes, as three pictures of one part of a scene."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from affine import Affine
from PIL import Image, ImageDraw
from shapely import Geometry

from terradiff.arrays import Flags, Rgb
from terradiff.imagery.raster import Box
from terradiff.imagery.resample import resize_image
from terradiff.imagery.scene import PairWindow
from terradiff.survey.features import Layers
from terradiff.survey.ground import transform_all
from terradiff.survey.outputs.palette import CAPTION_ONLY_COLOUR, DIRECTION_COLOURS
from terradiff.survey.windows import outline_of

FINENESS = 2
"""Outlines are drawn this many times too large and then shrunk, which smooths their edges."""

LINE_WIDTH = 3


class Panels(NamedTuple):
    before: Image.Image
    after: Image.Image
    changes: Image.Image


class Painter:
    """Draws a scene's findings over any part of its imagery."""

    def __init__(self, findings: Layers) -> None:
        self._ground = findings.ground
        shapes = {
            colour: [each.geometry for each in findings.changes if each.direction == direction]
            for direction, colour in DIRECTION_COLOURS.items()
        }
        unmapped = [site.geometry for site in findings.sites if site.evidence == "caption"]
        self._layers = {
            colour: shapely.STRtree(self._ground.to_pixels(geometries))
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
            inside = tree.geometries[tree.query(outline_of(box))]
            opacity = 0.15 * fill if colour == CAPTION_ONLY_COLOUR else fill
            changes.paste(colour, mask=draw_stencil(inside, box, shape, opacity))
        return Panels(*(_hatch(each, pair.observed) for each in (before, after, changes)))


def data_uri(image: Image.Image) -> str:
    """The picture as text that a page can hold."""
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=80, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"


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
    rings, owners = shapely.get_rings(transform_all(polygons, place), return_index=True)
    is_shell = np.diff(owners, prepend=-1) > 0
    stencil = Image.new("L", (width, height))
    pen = ImageDraw.Draw(stencil)
    # Largest first, so that a hole does not rub out an object that lies within it.
    for index in np.argsort(-shapely.area(shapely.polygons(rings)), kind="stable"):
        points = shapely.get_coordinates(rings[index]).round().ravel().tolist()
        pen.polygon(points, fill=round(255 * fill) if is_shell[index] else 0)
        pen.line(points, fill=255, width=LINE_WIDTH)
        pen.circle(points[:2], radius=LINE_WIDTH // 2, fill=255)
    return stencil.reduce(FINENESS)
