"""Small made-up imagery for these tests."""

import warnings

import numpy as np
import rasterio
import shapely
from affine import Affine
from PIL import Image
from pyogrio import raw
from rasterio.warp import Resampling, calculate_default_transform, reproject

from terradiff.imagery.scene import open_scene
from terradiff.notices import weighty
from terradiff.options import Options

UTM = "EPSG:32614"
WEST, NORTH = 620_000, 3_350_000
COG = {"driver": "COG", "compress": "deflate", "blocksize": 128, "level": 1}
SECRET = "hunter2"


def town(height, width, seed=0):
    """Soft ground with rectangular roofs, exposed like an ordinary photograph."""
    rng = np.random.default_rng(seed)
    blotches = rng.integers(40, 150, (height // 16 + 2, width // 16 + 2, 3), np.uint8)
    image = np.array(Image.fromarray(blotches).resize((width, height), Image.Resampling.BILINEAR))
    for _ in range(height * width // 500):
        row, col, rows, cols = rng.integers((0, 0, 5, 5), (height, width, 16, 16))
        image[row : row + rows, col : col + cols] = rng.integers(15, 240, 3)
    return image


def north_up(pixel=1.0, west=WEST, north=NORTH):
    return Affine(pixel, 0, west, 0, -pixel, north)


def write_raster(path, image, colorinterp=None, **profile):
    """Write (H, W) or (H, W, bands): by default a GeoTIFF at 1 m in UTM."""
    bands = np.atleast_3d(image).transpose(2, 0, 1)
    count, height, width = bands.shape
    profile = {"driver": "GTiff", "crs": UTM, "transform": north_up(), **profile}
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(
            path, "w", height=height, width=width, count=count, dtype=bands.dtype, **profile
        ) as dataset,
    ):
        if colorinterp:
            dataset.colorinterp = [rasterio.enums.ColorInterp[name] for name in colorinterp]
        dataset.write(bands)
    return path


def reprojected(path, target, crs):
    """A copy in another CRS, with 0 as nodata."""
    with rasterio.open(path) as source:
        transform, width, height = calculate_default_transform(
            source.crs, crs, source.width, source.height, *source.bounds
        )
        values = np.zeros((source.count, height, width), source.dtypes[0])
        reproject(
            rasterio.band(source, source.indexes),
            values,
            dst_transform=transform,
            dst_crs=crs,
            dst_nodata=0,
            resampling=Resampling.cubic,
        )
    return write_raster(target, values.transpose(1, 2, 0), crs=crs, transform=transform, nodata=0)


def write_vectors(path, geometries, crs=UTM, layer=None, **fields):
    with warnings.catch_warnings(action="ignore"):
        raw.write(
            path,
            shapely.to_wkb(np.array(geometries, object)),
            [np.array(values) for values in fields.values()],
            list(fields),
            layer=layer,
            geometry_type="Unknown",
            crs=crs,
        )
    return path


def ground_box(row, col, height, width):
    """The polygon of a rectangle of the default 1 m grid."""
    return shapely.box(WEST + col, NORTH - row - height, WEST + col + width, NORTH - row)


def unaligned(before, after=None, **options):
    """A scene at 1 m. One image alone is compared with itself."""
    after = before if after is None else after
    return open_scene(before, after, 1.0, Options(align=False, **options))


def whole(scene):
    with scene:
        return scene.read(0, 0, *scene.grid.shape)


def difference(first, second, where=True):
    """The mean absolute difference, in grey levels."""
    gaps = np.abs(first.astype(float) - second).mean(axis=2)
    return gaps.mean(where=where)


def warnings_of(scene):
    return [notice.message for notice in weighty(scene.notices)]
