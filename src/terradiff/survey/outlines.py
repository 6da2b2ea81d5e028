"""From a window's labels to polygons in the scene's pixels, and back."""

from collections.abc import Sequence

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize, shapes
from shapely import Polygon

from terradiff.arrays import Labels
from terradiff.imagery.lock import RASTERIO_LOCK
from terradiff.imagery.raster import Box


def trace(labels: Labels, box: Box) -> list[Polygon]:
    """Each run of one label but 0. Pixels that meet only at a corner are not joined."""
    if not labels.any():
        return []
    with RASTERIO_LOCK:
        runs = list(shapes(labels, labels > 0, transform=Affine.translation(box.col, box.row)))
    rings = ([np.array(ring) for ring in run["coordinates"]] for run, _ in runs)
    return [Polygon(shell, holes) for shell, *holes in rings]


def paint(outlines: Sequence[Polygon], box: Box) -> NDArray[np.int32]:
    """(H, W): n inside the n-th outline, counting from 1, and 0 elsewhere."""
    regions = np.zeros((box.height, box.width), np.int32)
    if outlines:
        numbered = [(outline, number) for number, outline in enumerate(outlines, 1)]
        with RASTERIO_LOCK:
            rasterize(numbered, out=regions, transform=Affine.translation(box.col, box.row))
    return regions
