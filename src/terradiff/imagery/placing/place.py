"""Opening the dates and choosing their grid: by their georeference, or else edge to edge."""

from collections.abc import Sequence

import numpy as np
from affine import Affine

from terradiff.arrays import Shape
from terradiff.errors import ImageError, SettingsError
from terradiff.geo.grid import Grid
from terradiff.imagery.pixels.mosaic import Mosaic
from terradiff.imagery.pixels.reading import readings_of
from terradiff.imagery.placing.georeferencing import place_georeferenced
from terradiff.imagery.placing.placement import (
    Overlap,
    Placement,
    check_detail,
    check_size,
    unknown_pixel_size,
)
from terradiff.imagery.placing.warped import SheetGroup, WarpedMosaic
from terradiff.imagery.sources.source import ImageLike, Source, open_source
from terradiff.notices import Notice
from terradiff.options import Options

_PROPORTION_TOLERANCE = 0.02


def place(
    images: Sequence[ImageLike | Source], resolution: float | None, options: Options
) -> Placement:
    """Only headers are read. With no resolution, the grid has the last image's own."""
    count = len(images)
    if count > 1 and options.dates is not None and len(options.dates) != count:
        cause = f"{len(options.dates)} dates were given for {count} images"
        raise SettingsError("--dates", cause, "give one for each image")
    between = (f"image {number}" for number in range(2, count))
    names = ["the earlier image", *between, "the later image"] if count > 1 else ["the image"]
    # A lone image is the later of two dates, as a layer may stand for the earlier.
    readings = readings_of(options, max(count, 2))[-count:]
    dates = list(map(Mosaic, map(open_source, images, names), readings))
    kinds = {date.header.georeferenced: date.source.name for date in dates}
    if len(kinds) > 1:
        raise ImageError(
            kinds[False],
            f"has no georeference, while {kinds[True]} has one",
            "give it a world file, or save both as plain images of the same ground",
        )
    if False in kinds:
        return _place_plain(dates, resolution, options.gsd)
    return place_georeferenced(dates, resolution, options.gsd, options.aoi)


def _place_plain(dates: Sequence[Mosaic], resolution: float | None, gsd: float | None) -> Placement:
    """Take all images to show the same ground, edge to edge. ``gsd`` is the last one's."""
    *earlier, after = dates
    if gsd is None:
        raise unknown_pixel_size(after.source.name)
    height, width = _upright_shape(after)
    gsds = [gsd * max(height, width) / max(_upright_shape(date)) for date in dates]
    resolution = resolution or gsd
    notices = [each for date in earlier for each in _check_sizes(date, after)]
    sized = list(zip(dates, gsds, strict=True))
    notices += [
        each
        for date, own in sized[::-1]
        for each in check_detail(date.source.name, own, resolution)
    ]
    rows, cols = (max(1, round(side * gsd / resolution)) for side in (height, width))
    grid = Grid(rows, cols, Affine.scale(width / cols, height / rows), None, resolution, gsd)
    check_size(after.source.name, grid)
    return Placement(
        grid,
        [_stretched(date, grid.shape, own) for date, own in sized],
        Overlap(height * width * gsd**2 / 1e6, 1.0, 1.0),
        native=Grid(height, width, Affine.identity(), None, gsd, gsd),
        notices=notices,
    )


def _check_sizes(before: Mosaic, after: Mosaic) -> list[Notice]:
    small, large = sorted((_upright_shape(before), _upright_shape(after)), key=max)
    if small == large:
        return []
    sizes = "{1}×{0} and {3}×{2} pixels".format(*_upright_shape(before), *_upright_shape(after))
    scale = max(small) / max(large)
    for side, larger_side in zip(small, large, strict=True):
        if abs(side - larger_side * scale) > max(1, _PROPORTION_TOLERANCE * side):
            raise ImageError(
                f"{before.source.name} and {after.source.name}",
                f"their sizes, {sizes}, differ in proportion, so they cannot be one scene",
                "crop them to the same ground, or give both a georeference",
            )
    taken = f"The images are {sizes}. They are taken to show the same ground, edge to edge."
    return [Notice("pixel_size", taken)]


def _stretched(mosaic: Mosaic, shape: Shape, gsd: float) -> WarpedMosaic:
    scale = np.array(_upright_shape(mosaic)[::-1]) / shape[::-1]
    return WarpedMosaic(mosaic, [SheetGroup(mosaic.sheets, lambda points: points * scale)], gsd)


def _upright_shape(mosaic: Mosaic) -> Shape:
    width, height = np.ptp(mosaic.header.corners, axis=0)
    return round(height), round(width)
