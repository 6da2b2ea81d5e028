"""A model that needs no weights, and scenes whose changes are known to the pixel."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from affine import Affine

from terradiff.api import Comparer
from terradiff.inference.calibration import Calibration
from terradiff.inference.results import Caption, Detection
from terradiff.survey.folder import JOURNAL

GROUND, ROOF, ROAD, CLEARING = (90, 90, 90), (240, 240, 240), (90, 90, 240), (90, 120, 90)
UTM = "EPSG:32611"
WEST, NORTH = 500_000, 3_760_000
UNCHANGED = "the scene is the same as before"


class FakeModel:
    """Maps what became much brighter or darker. Only its captions notice a ``CLEARING``."""

    batch = lanes = 1

    def __init__(self, tile=32, classes=("building",), sees_change=True):
        self.card = SimpleNamespace(
            name="fake",
            terms="for tests only",
            gsd=1.0,
            tile=tile,
            classes=classes,
            calibration=Calibration(),
            no_change_caption=UNCHANGED,
            words=tuple(UNCHANGED.split()),
        )
        self.sha256 = "f" * 64
        self.sees_change = sees_change
        self.origins = []

    def steps_of(self, sampling):
        return 1 if sampling.steps is None else sampling.steps

    def shared(self):
        return self

    def detect_batch(self, befores, afters, sampling, origins):
        return list(map(self._detect, befores, afters, origins))

    def _detect(self, before, after, origin):
        self.origins.append(origin)
        difference = after.astype(np.float32) - before
        strength = np.abs(difference).max(axis=2)
        labels = (strength > 75).astype(np.uint8)
        if len(self.card.classes) > 1:
            labels[(labels > 0) & (np.abs(difference[..., 0]) < 75)] = 2
        tile = self.card.tile
        noticed = np.pad(strength > 20, [(0, -side % tile) for side in strength.shape])
        tiles = noticed.reshape(len(noticed) // tile, tile, -1, tile).any(axis=(1, 3))
        return Detection(
            labels=labels,
            probability=np.where(labels, 0.9, 0.1).astype(np.float32),
            built=(difference.sum(axis=2) > 0).astype(np.float32),
            tile_change=tiles.astype(np.float32),
            features=np.float32([labels.sum(), tiles.any()]) if tiles.size == 1 else None,
        )

    def warm_up(self):
        pass

    def describe(self, detection, changed=None):
        mapped, noticed = detection.features
        if not (noticed and self.sees_change):
            return [Caption(UNCHANGED, changed=False)]
        return [Caption(f"{mapped:.0f} pixels change" if mapped else "trees are cleared", True)]


def picture(shape, *boxes, colour=ROOF):
    """Bare ground with a rectangle at each (row, col, height, width)."""
    image = np.full((*shape, 3), GROUND, np.uint8)
    for row, col, height, width in boxes:
        image[row : row + height, col : col + width] = colour
    return image


def roofs(mask):
    return np.where(mask[..., None], ROOF, GROUND).astype(np.uint8)


def write_geotiff(path, image, west=WEST, north=NORTH, pixel=1.0, crs=UTM, nodata=None):
    height, width, count = image.shape
    transform = Affine(pixel, 0, west, 0, -pixel, north)
    with rasterio.open(
        path, "w", "GTiff", width, height, count, crs, transform, image.dtype, nodata
    ) as file:
        file.write(image.transpose(2, 0, 1))
    return path


def map_box(row, col, height, width):
    return shapely.box(WEST + col, NORTH - row - height, WEST + col + width, NORTH - row)


def write_polygons(path, polygons, crs=UTM, **columns):
    values = [
        np.array(each, object if isinstance(each[0], str) else None) for each in columns.values()
    ]
    pyogrio.raw.write(
        path, shapely.to_wkb(polygons), values, list(columns), geometry_type="Polygon", crs=crs
    )
    return path


def read_layer(path, layer=None):
    """The rows of a layer, each a dict with its ``geometry``."""
    meta, _, geometries, columns = pyogrio.raw.read(path, layer=layer)
    names = ["geometry", *meta["fields"]]
    rows = zip(shapely.from_wkb(geometries), *columns, strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def compare(before, after, model=None, **options):
    """At 1 m per pixel, and unaligned: bare ground gives nothing to align by."""
    return Comparer(model or FakeModel()).compare(
        before, after, **{"gsd": 1, "align": False} | options
    )


def write_pair(folder, before, after, **place):
    return (
        write_geotiff(folder / "before.tif", before, **place),
        write_geotiff(folder / "after.tif", after, **place),
    )


@contextmanager
def disk_full_at(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    """A GeoPackage records when it was written, so its rows stand for its bytes."""
    return {
        file.name: [read_layer(file, layer) for layer in ("changes", "sites")]
        if file.suffix == ".gpkg"
        else file.read_bytes()
        for file in folder.iterdir()
        if not file.name.startswith(JOURNAL)
    }
