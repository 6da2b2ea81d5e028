"""From a window's labels to polygons in the scene's pixels, and back."""

from collections.abc import Sequence

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import shapes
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
    """(H, W): n inside the n-th outline, counting from 1, and 0 elsewhere.

    They must not overlap, and must follow the pixels' edges, as `trace` gives them. Each upright
    edge is then a step in every row that it crosses, and sums do in a tenth of GDAL's time.
    """
    oriented = shapely.orient_polygons(np.array(outlines, object), exterior_cw=True)
    rings, owners = shapely.get_rings(oriented, return_index=True)
    points, ring_of = shapely.get_coordinates(rings, return_index=True)
    cols, rows = np.rint(points - (box.col, box.row)).clip(0, (box.width, box.height)).astype(int).T
    starts = np.flatnonzero(ring_of[:-1] == ring_of[1:])
    steps, numbers = (
        np.zeros((box.height + 1, box.width + 1), np.int32),
        owners[ring_of[starts]] + 1,
    )
    # A level edge adds and takes away at one place.
    np.add.at(steps, (rows[starts], cols[starts]), numbers)
    np.subtract.at(steps, (rows[starts + 1], cols[starts]), numbers)
    return steps[:-1, :-1].cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
