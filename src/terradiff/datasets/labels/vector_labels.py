"""Labels that are given as polygons, drawn on an image's own pixels."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS

from terradiff.arrays import Flags, Labels
from terradiff.datasets.labels.masks import UnknownColourError, file_grid
from terradiff.datasets.names import VECTOR_SUFFIXES, pair_key
from terradiff.errors import DatasetError
from terradiff.geo.grid import Grid
from terradiff.geo.outlines import paint
from terradiff.geo.vectors import Polygons, read_polygons
from terradiff.imagery.sources.source import open_raster
from terradiff.language.kinds import DIRECTIONS
from terradiff.language.phrases import some_of


def is_vector(path: Path) -> bool:
    return path.suffix[1:].lower() in VECTOR_SUFFIXES


def grid_of(image: Path) -> Grid | None:
    """The image's own pixels, if it names a CRS."""
    header = open_raster(image).header
    return None if header.crs is None else file_grid(header, header.crs)


def features_on(
    path: Path, image: Path, lines: bool = False
) -> tuple[Grid, Polygons, NDArray[np.intp]]:
    """The image's pixels, all the file's features, and the indices of those that reach it."""
    if (grid := grid_of(image)) is None:
        cause = f"has no CRS, so {path.name} cannot be placed on it"
        raise DatasetError(image, cause, "georeference it, or give the labels as masks")
    polygons, tree = _indexed(path, grid.crs, lines, path.stat().st_mtime_ns)
    return grid, polygons, np.sort(tree.query(*grid.to_map([grid.box.outline])))


def field_values(path: Path, image: Path, field: str) -> list[str]:
    """Of all the file's features, in lower case. They are empty if it has no such field."""
    return _field(features_on(path, image)[1], field)


def draw_removals(path: Path, image: Path) -> Flags | None:
    """(H, W) by the field ``direction``. None if the file has no such field."""
    if not any(field_values(path, image, "direction")):
        return None
    return draw_field(path, image, "direction", DIRECTIONS) == 2


def draw_field(path: Path, image: Path, field: str, known: Sequence[str]) -> Labels:
    """(H, W): k where the field holds the k-th of ``known``. A polygon with none has the first."""
    grid, polygons, near = features_on(path, image)
    is_own = pair_key(path.stem) == pair_key(image.name)
    if is_own and len(polygons.geometries) and not len(near):
        raise DatasetError(path, f"has no polygon on {image.name}", "check its CRS")
    labels = {"": 1} | {name.casefold(): label for label, name in enumerate(known, start=1)}
    values = _field(polygons, field, near)
    if strangers := sorted(set(values) - labels.keys()):
        raise UnknownColourError(
            path, f"has {some_of(strangers)} under {field!r}", f"write one of {', '.join(known)}"
        )
    numbers = paint(grid.to_pixels(list(polygons.geometries[near])), grid.box)
    return np.array([0, *map(labels.get, values)], np.uint8)[numbers]


def _field(polygons: Polygons, name: str, rows: NDArray[np.intp] | slice = np.s_[:]) -> list[str]:
    columns = (values for field, values in polygons.attributes.items() if field.lower() == name)
    values = next(columns, np.full(len(polygons.geometries), None))
    return [str(each or "").strip().casefold() for each in values[rows]]


@lru_cache(maxsize=4)
def _indexed(path: Path, crs: CRS, lines: bool, modified: int) -> tuple[Polygons, shapely.STRtree]:
    """One file may serve every image of a dataset, so it is read again only once ``modified``."""
    polygons = read_polygons(path, crs, lines=lines)
    return polygons, shapely.STRtree(polygons.geometries)
