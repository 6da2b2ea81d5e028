"""Pictures for the page, cut on demand from the user's own rasters."""

import math
import threading
from functools import lru_cache, partial

import numpy as np
import shapely
from affine import Affine
from PIL import Image, ImageDraw
from rasterio.errors import RasterioError
from rasterio.windows import Window
from shapely import Geometry

from terradiff.arrays import Rgb
from terradiff.decisions.log import Span
from terradiff.errors import OutputError
from terradiff.formats.writer import CONFIDENCE
from terradiff.geo.box import Box
from terradiff.imagery.series import Series
from terradiff.imagery.sources.gdal import open_dataset
from terradiff.render.pages import encode
from terradiff.render.palette import CONFIDENCE_RAMP, rgb
from terradiff.render.pictures import hatching
from terradiff.review.session import Session

TILE = 256
THUMBNAIL = 128
CHIP = 192

_CHIP_MARGIN_M = 10
_FINEST_STEP = 1 / 32
_CACHED_TILES = 1024

_jpeg = partial(encode, kind="JPEG", quality=90)


class Tiles:
    """A pyramid over the grid. It goes as deep as the imagery does, past the model's resolution."""

    def __init__(self, session: Session) -> None:
        self._scene, self._confidence = session.scene, session.folder / CONFIDENCE
        grid = session.scene.grid
        coarsest = max(math.ceil(math.log2(max(grid.shape) / TILE)), 0)
        detail = max(grid.gsd / grid.resolution, _FINEST_STEP)
        finest = min(math.floor(math.log2(detail) + 0.01), 0)
        self.steps = [2.0**level for level in range(coarsest, finest - 1, -1)]
        """For each zoom level, the grid's pixels to one pixel of a tile."""
        self._lock = threading.Lock()
        self._pair = lru_cache(_CACHED_TILES)(self._render_pair)

    def exists(self, zoom: int, col: int, row: int) -> bool:
        if not 0 <= zoom < len(self.steps):
            return False
        span, (height, width) = TILE * self.steps[zoom], self._scene.grid.shape
        return 0 <= col * span < width and 0 <= row * span < height

    def imagery(self, zoom: int, col: int, row: int, dates: Span | None) -> tuple[bytes, bytes]:
        """Before and after, as JPEG."""
        with self._lock:  # The page asks for both at once, and one rendering serves the two.
            return self._pair(zoom, col, row, dates)

    def confidence(self, zoom: int, col: int, row: int) -> bytes:
        """A PNG that is clear where a change is least likely."""
        step = self.steps[zoom]
        span = round(TILE * step)
        box = Box(row * span, col * span, span, span).intersection(self._scene.grid.box)
        assert box
        height, width = (max(round(side / step), 1) for side in (box.height, box.width))
        try:
            with open_dataset(self._confidence, "GTiff") as file:
                values = file.read(
                    1, window=Window.from_slices(*box.slices), out_shape=(height, width)
                )
        except RasterioError as error:
            raise OutputError(
                self._confidence, "cannot be read", "run terradiff compare again"
            ) from error
        percents = np.zeros((TILE, TILE), np.uint8)
        percents[:height, :width] = np.round(100 * np.nan_to_num(values))
        image = Image.fromarray(percents)
        image.putpalette(_confidence_palette(), "RGBA")
        return encode(image, "PNG", compress_level=1)

    def thumbnail(
        self, col: int, row: int, side: int, size: int = THUMBNAIL, dates: Span | None = None
    ) -> bytes:
        """A square of the grid, before and after side by side, as JPEG."""
        return _jpeg(self._side_by_side(col, row, side, size, dates))

    def chip(self, outline: Geometry, colour: str, dates: Span) -> bytes:
        """An outline in the grid's pixels, on a `thumbnail` of the ground around it."""
        left, top, right, bottom = outline.bounds
        side = max(right - left, bottom - top) + 2 * _CHIP_MARGIN_M / self._scene.grid.resolution
        corner = np.array([left + right - side, top + bottom - side]) / 2
        picture = self._side_by_side(corner[0], corner[1], side, CHIP, dates)
        ring = (shapely.get_coordinates(outline.exterior) - corner) * CHIP / side
        for shift in (0, CHIP):
            ImageDraw.Draw(picture).line((ring + np.array([shift, 0])).ravel().tolist(), colour, 2)
        return _jpeg(picture)

    def _side_by_side(
        self, col: float, row: float, side: float, size: int, dates: Span | None
    ) -> Image.Image:
        to_grid = Affine.translation(col, row) @ Affine.scale(side / size)
        picture = np.hstack(self._view(to_grid, size, dates))
        picture[:, size - 2 : size + 2] = 255
        return Image.fromarray(picture)

    def _render_pair(
        self, zoom: int, col: int, row: int, dates: Span | None
    ) -> tuple[bytes, bytes]:
        to_grid = Affine.scale(self.steps[zoom]) @ Affine.translation(col * TILE, row * TILE)
        before, after = map(Image.fromarray, self._view(to_grid, TILE, dates))
        return _jpeg(before), _jpeg(after)

    def _view(self, to_grid: Affine, side: int, dates: Span | None) -> list[Rgb]:
        scene = self._scene
        if dates and isinstance(scene, Series):
            scene = scene.pair(*dates)
        *images, observed = scene.view(to_grid, (side, side))
        hatched = hatching((side, side))
        return [np.where(observed[..., None], image, hatched) for image in images]


def _confidence_palette() -> bytes:
    """Red, green, blue and alpha for each percent."""
    percents, stops = np.arange(101), np.linspace(0, 100, len(CONFIDENCE_RAMP))
    channels = zip(*map(rgb, CONFIDENCE_RAMP), strict=True)
    colours = [np.interp(percents, stops, channel) for channel in channels]
    opacity = np.interp(percents, (5, 25), (0, 210))
    return np.column_stack([*colours, opacity]).round().astype(np.uint8).tobytes()
