"""Three or more dates of one place on one grid, each aligned to the next and so to the last."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine

from terradiff.arrays import Flags, Labels, PairWindow, Rgb, Shape
from terradiff.errors import ImageError
from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.geo.vectors import Polygons, read_polygons
from terradiff.imagery.placing.place import place
from terradiff.imagery.placing.placement import Placement
from terradiff.imagery.placing.warped import WarpedMosaic
from terradiff.imagery.scene import Scene
from terradiff.imagery.sources.source import ImageLike, Source
from terradiff.options import Options

_CACHED_BLOCKS = 64
"""Of each date: those of the windows in hand, so that its two periods read it once."""


class _Date(WarpedMosaic):
    """A date that keeps the blocks that it rendered, and may be moved onto the last date."""

    def __init__(self, date: WarpedMosaic, correction: Callable[[], Affine] = Affine.identity):
        self.mosaic, self._date, self._correction = date.mosaic, date, correction
        self._render = (
            date.render if isinstance(date, _Date) else lru_cache(_CACHED_BLOCKS)(date.render)
        )

    def covers(self, to_grid: Affine, shape: Shape) -> bool:
        return self._date.covers(self._correction() @ to_grid, shape)

    def render(self, to_grid: Affine, shape: Shape) -> tuple[Rgb, Flags]:
        rgb, observed = self._render(self._correction() @ to_grid, shape)
        return rgb.copy(), observed.copy()


class Patchwork(Scene):
    """Each pixel as the first of several scenes that observes it shows it."""

    def __init__(self, placement: Placement, scenes: Sequence[Scene]) -> None:
        super().__init__(placement, Options(align=False))
        self.scenes = scenes

    def covers(self, box: Box) -> bool:
        return any(scene.covers(box) for scene in self.scenes)

    def gaps(self, box: Box) -> Labels:
        """For each pixel, the place of the scene that it comes from; 0 if none observes it."""
        places, missing = np.zeros(box[2:], np.uint8), np.ones(box[2:], bool)
        for index, scene in enumerate(self.scenes):
            if not missing.any():
                break
            places[found := missing & scene.read(*box).observed] = index
            missing &= ~found
        return places

    def _render(self, block: Box, scale: Affine | None = None) -> PairWindow:
        def window_of(scene: Scene) -> PairWindow:
            if scale is None:
                return scene.read(*block)
            return scene.view(scale @ Affine.translation(block.col, block.row), block[2:])

        window = window_of(self.scenes[0])
        for scene in self.scenes[1:]:
            if window.observed.all():
                break
            missing = ~window.observed
            for target, source in zip(window, window_of(scene), strict=True):
                target[missing] = source[missing]
        return window


class Series(Patchwork):
    """As a scene it shows the first and the last date, or other pairs where those saw nothing."""

    def __init__(self, placement: Placement, options: Options) -> None:
        super().__init__(placement, [])
        dates = list(map(_Date, placement.dates))
        # Each date is measured against the next as that lies once it is itself aligned.
        self.steps, self._aligned = [], dates[-1:]
        for date in reversed(dates[:-1]):
            step = Scene(replace(placement, dates=(date, self._aligned[0])), options)
            self.steps.insert(0, step)
            self._aligned.insert(0, _Date(date, step.correction))
        self._pair_options = replace(options, align=False)
        self._pairs = {(index, index + 1): step for index, step in enumerate(self.steps)}
        self.periods = [
            Patchwork(placement, [self.pair(earlier, later) for earlier in reversed(range(later))])
            for later in range(1, len(dates))
        ]
        self.scenes = [self.pair(0, -1), *self.periods]

    def pair(self, earlier: int, later: int) -> Scene:
        """Two of the dates, counted from 0."""
        later %= len(self._aligned)
        if (earlier, later) not in self._pairs:
            placement = replace(
                self._placement, dates=(self._aligned[earlier], self._aligned[later])
            )
            self._pairs[earlier, later] = Scene(placement, self._pair_options)
        return self._pairs[earlier, later]

    @property
    def alignment(self) -> dict[str, Any]:
        """The first date's, and under ``dates`` that of each date but the last."""
        return self.steps[0].alignment | {"dates": [step.alignment for step in self.steps]}


def read_footprints(options: Options, grid: Grid) -> Polygons | None:
    if options.footprints is None:
        return None
    path, name = Path(options.footprints), options.footprint_layer
    layer = read_polygons(
        path, grid.crs, name, "--footprint-layer", encoding=options.encoding, keyed=True
    )
    if not shapely.intersects(layer.geometries, grid.to_map([grid.box.outline])[0]).any():
        remedy = "check its CRS, or map the image with terradiff buildings"
        raise ImageError(path, "has no footprint on the imagery", remedy)
    return layer


def open_dates(images: Sequence[ImageLike | Source], resolution: float, options: Options) -> Scene:
    """A scene of one image or of two, or a `Series` of more."""
    placement = place(images, resolution, options)
    if len(images) > 2:
        return Series(placement, options)
    scene = Scene(placement, options, may_hold=True)
    if scene.is_one_image and (layer := read_footprints(options, scene.grid)):
        scene.footprints = shapely.STRtree(scene.grid.to_pixels(list(layer.geometries)))
    return scene
