"""The buildings and roads of one image, from masks or from vector layers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from scipy import ndimage

from terradiff.arrays import Flags, Shape
from terradiff.datasets.labels.masks import BUILDINGS
from terradiff.datasets.labels.vector_labels import features_on, grid_of, is_vector
from terradiff.datasets.pairs import Pair
from terradiff.geo.grid import Grid
from terradiff.geo.outlines import paint

RIM = 1.0
"""Metres of a footprint's edge that its core leaves out."""

ROAD_WIDTH = 7.0
"""In metres, of a road that is given as a line."""


@dataclass(frozen=True)
class Footprints:
    """(H, W) each. A layer that the dataset lacks is None: unlabelled, not empty."""

    shape: Shape
    buildings: Flags | None
    cores: Flags | None
    roads: Flags | None


def read_footprints(pair: Pair, native: Grid) -> Footprints:
    """On the pixels of the pair's one image."""
    buildings = cores = None
    if pair.buildings:
        buildings = read_marked(pair.buildings, pair.after, native)
        # A vector layer can part houses that share a wall, and a mask cannot.
        parted = is_vector(pair.buildings)
        cores = (
            _drawn(pair.buildings, pair.after, RIM) if parted else cores_of(buildings, native.gsd)
        )
    roads = read_marked(pair.roads, pair.after, native) if pair.roads else None
    return Footprints(native.shape, buildings, cores, roads)


def read_marked(path: Path, image: Path, native: Grid | None = None) -> Flags:
    """(H, W): what a mask marks, or what a vector file's features cover of the image."""
    return (
        _drawn(path, image)
        if is_vector(path)
        else BUILDINGS.read(path, native or grid_of(image)) > 0
    )


def cores_of(buildings: Flags, gsd: float) -> Flags:
    return ndimage.binary_erosion(buildings, iterations=max(round(RIM / gsd), 1), border_value=1)


def _drawn(path: Path, image: Path, inset: float = 0) -> Flags:
    """Each polygon is first shrunk by ``inset`` metres, and each line widened to a road."""
    grid, polygons, indices = features_on(path, image, lines=path.stem.lower() == "roads")
    near = np.array(grid.to_pixels(list(polygons.geometries[indices])), object)
    growth = np.where(shapely.get_dimensions(near) == 1, ROAD_WIDTH / 2, -inset)
    near = shapely.buffer(near, growth / grid.resolution)
    return paint(list(near[~shapely.is_empty(near)]), grid.box) > 0
