"""From pixels to polygons in the grid's pixels, and back."""

from collections.abc import Sequence
from itertools import count

import numpy as np
import shapely
from affine import Affine
from rasterio.features import rasterize, shapes
from shapely import Geometry, Polygon

from terradiff.arrays import Labels, Numbers
from terradiff.geo.box import Box
from terradiff.geo.quiet import ignoring_warnings


def trace(numbers: Numbers | Labels, box: Box) -> list[tuple[int, Polygon]]:
    """Each run of one number but 0, and its outline. Pixels that meet at a corner are apart."""
    if not numbers.any():
        return []
    with ignoring_warnings():
        runs = list(shapes(numbers, numbers > 0, transform=Affine.translation(box.col, box.row)))
    rings = ((number, map(np.array, run["coordinates"])) for run, number in runs)
    return [(int(number), Polygon(shell, holes)) for number, (shell, *holes) in rings]


def paint(outlines: Sequence[Geometry], box: Box) -> Numbers:
    """(H, W): n where a pixel's centre lies in the n-th outline, counting from 1, and else 0."""
    numbers = np.zeros((box.height, box.width), np.int32)
    if len(outlines):
        with ignoring_warnings():  # It warns of an identity.
            numbered = zip(outlines, count(1), strict=False)
            rasterize(numbered, out=numbers, transform=Affine.translation(box.col, box.row))
    return numbers


def polygons_in(geometry: Geometry) -> list[Polygon]:
    """Its parts that have an area."""
    return [part for part in shapely.get_parts(shapely.get_parts(geometry)) if part.area > 0]
