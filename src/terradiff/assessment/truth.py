"""Reading what truly changed, from a vector layer or a mask."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from affine import Affine
from shapely import Geometry

from terradiff.assessment.buildings import Buildings
from terradiff.datasets.labels.masks import BUILDINGS_AND_ROADS, UnknownColourError
from terradiff.decisions.directions import direction_named
from terradiff.errors import ImageError
from terradiff.formats.images import reopen_scene
from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.geo.outlines import polygons_in, trace
from terradiff.geo.projection import projection, transform_all
from terradiff.geo.vectors import read_polygons
from terradiff.imagery.sources.source import open_raster
from terradiff.language.kinds import DIRECTIONS
from terradiff.result.result import Result

MASK_SUFFIXES = (".tif", ".tiff", ".vrt", ".img", ".jp2", ".png", ".jpg", ".jpeg", ".bmp")
MOST_MASK_PIXELS = 500_000_000
"""A mask is read whole."""


class Truth(NamedTuple):
    """In the grid's pixels."""

    outlines: list[Geometry]
    directions: list[str]
    """Empty where the file does not say."""
    extent: Geometry
    """The ground that the file speaks for."""

    def buildings(self, mapped: Buildings) -> Buildings:
        """One with no direction takes that of the mapped changes over it, or else is built."""
        true = Buildings.of(self.outlines, self.directions, mapped.grid)
        ours, theirs, shared = true.overlaps(mapped)
        votes = np.bincount(ours, np.where(mapped.built[theirs], shared, -shared), len(true))
        is_stated = np.array([each in DIRECTIONS for each in self.directions], bool)
        return replace(true, built=np.where(is_stated, true.built, votes >= 0)).distinct()


def read_truth(path: Path, result: Result, layer: str | None = None) -> Truth:
    if path.suffix.lower() in MASK_SUFFIXES:
        return _read_mask(path, result)
    grid = result.grid
    polygons = read_polygons(path, grid.crs, layer, "--truth-layer")
    fields = {name.lower(): values for name, values in polygons.attributes.items()}
    parts, owners = shapely.get_parts(polygons.geometries, return_index=True)
    stated = fields["direction"][owners] if "direction" in fields else [""] * len(parts)
    directions = [_direction(each, path) for each in stated]
    return Truth(grid.to_pixels(list(parts)), directions, grid.box.outline)


def _direction(value: object, path: Path) -> str:
    # An empty field is None, or NaN, which differs from itself.
    word = "" if value is None or value != value else str(value).strip()
    if word and not direction_named(word):
        cause = f"its field direction holds “{word}”, which is neither built nor removed"
        raise ImageError(path, cause, "write built or removed there, or leave it empty")
    return direction_named(word) or ""


def _read_mask(path: Path, result: Result) -> Truth:
    with closing(open_raster(path)) as raster:
        header = raster.header
        if header.height * header.width > MOST_MASK_PIXELS:
            cause = f"has more than the {MOST_MASK_PIXELS:,} pixels that a mask may have"
            raise ImageError(path, cause, "turn it into polygons, and give those")
        values, present = raster.read([0], header.box)
    try:
        changed = BUILDINGS_AND_ROADS.read(path) == 1
    except UnknownColourError as error:
        remedy = "save it with 0 for no change, and 1 or 255 for a changed building"
        raise ImageError(path, error.args[1], remedy) from error
    box, grid = Box(0, 0, *changed.shape), result.grid
    shapes = [outline for _, outline in trace(changed.view(np.uint8), box)]
    # Many tools call 0 nodata so that it is drawn clear. There it still means no change.
    blank = trace((~present & (values[..., 0] != 0)).view(np.uint8), header.box)
    extent = box.outline.difference(shapely.union_all([outline for _, outline in blank]))
    if header.georeferenced and grid.crs is not None:
        place, crs = header.transform, header.crs or grid.crs
    else:
        image = _later_image(path, box, result)
        scale = Affine.scale(image.width / box.width, image.height / box.height)
        place, crs = image.transform @ scale, image.crs
    # Long straight edges curve in another projection.
    placed = transform_all([extent.segmentize(64), *shapes], place)
    if crs is not None:
        placed = shapely.transform(placed, projection(crs, grid.crs, str(path)))
    if not np.isfinite(shapely.bounds(placed[1:])).all():
        raise ImageError(path, "cannot be placed on the images", "check the CRS that it names")
    extent, *outlines = shapely.make_valid(grid.to_pixels(list(placed)))
    return Truth(outlines, [""] * len(outlines), shapely.MultiPolygon(polygons_in(extent)))


def _later_image(path: Path, mask: Box, result: Result) -> Grid:
    """A mask with no georeference covers it edge to edge."""
    image = result.grid
    if image.crs is not None:
        with reopen_scene(result) as scene:
            image = scene.native
    if abs(mask.height * image.width / image.height - mask.width) > 0.01 * mask.width + 1:
        raise ImageError(
            path,
            f"is {mask.width}×{mask.height} pixels, which is not the shape of the later image",
            "save it to cover that image edge to edge, or give it a georeference",
        )
    return image
