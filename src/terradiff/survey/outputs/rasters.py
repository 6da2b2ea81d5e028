"""The mask and the confidence as images, written a window at a time."""

import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import NDArray
from PIL import Image
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetWriter
from rasterio.windows import Window

from terradiff.arrays import Labels
from terradiff.files import atomic_path
from terradiff.imagery.raster import Box
from terradiff.survey.ground import Ground
from terradiff.survey.mask import PackedMask
from terradiff.survey.outputs.palette import mask_colours
from terradiff.survey.scan import NOT_OBSERVED, Scan, unpack

CACHE_BYTES = 64 * 2**20
"""GDAL would otherwise cache written blocks up to a twentieth of the machine's memory."""

INCOMPLETE = "only part of it reached the disk"

_PERCENT_TO_PROBABILITY = np.where(np.arange(256) <= 100, np.arange(256) / 100, np.nan)


def write_mask_png(path: Path, mask: Labels, class_count: int) -> None:
    image = Image.fromarray(mask)
    image.putpalette([level for colour in mask_colours(class_count) for level in colour])
    with atomic_path(path) as scratch:
        image.save(scratch)


def write_mask_tif(path: Path, mask: PackedMask, ground: Ground, classes: Sequence[str]) -> None:
    with _cog(path, ground, "uint8", NOT_OBSERVED) as draft:
        draft.dataset.write_colormap(1, dict(enumerate(mask_colours(len(classes)))))
        names = {0: "unchanged", **dict(enumerate(classes, 1)), NOT_OBSERVED: "not observed"}
        draft.dataset.update_tags(1, **{f"VALUE_{value}": name for value, name in names.items()})
        for core, labels in mask.pieces():
            draft.write(core, labels)


def write_confidence(path: Path, scans: Iterable[Scan], ground: Ground) -> None:
    probabilities = _PERCENT_TO_PROBABILITY.astype(np.float32)
    with _cog(path, ground, "float32", np.nan) as draft:
        draft.dataset.set_band_description(1, "probability of change")
        for scan in scans:
            draft.write(scan.core, probabilities[unpack(scan.confidence, scan.core)])


class _Draft:
    """A tiled GeoTIFF on its way to becoming a COG, which can only be made by copying."""

    def __init__(self, dataset: DatasetWriter) -> None:
        self.dataset = dataset
        self._checksums: dict[Box, int] = {}

    def write(self, box: Box, values: NDArray[Any]) -> None:
        self.dataset.write(values, 1, window=Window.from_slices(*box.slices))
        self._checksums[box] = zlib.crc32(values.tobytes())

    def verify(self, copy: Path) -> None:
        """A disk that fills while GDAL closes a file raises nothing, so read it all back."""
        with rasterio.open(copy) as dataset:
            for box, checksum in self._checksums.items():
                values = dataset.read(1, window=Window.from_slices(*box.slices))
                if zlib.crc32(values.tobytes()) != checksum:
                    raise OSError(INCOMPLETE)


@contextmanager
def _cog(path: Path, ground: Ground, dtype: str, nodata: float) -> Iterator[_Draft]:
    draft_path = path.with_name(f".{path.stem}.draft.tif")
    resampling = "nearest" if dtype == "uint8" else "average"
    with (
        atomic_path(path) as scratch,
        rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, ZSTD_LEVEL_OVERVIEW=1),
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
    ):
        try:
            draft_path.unlink(missing_ok=True)
            with _create(draft_path, ground, dtype, nodata) as dataset:
                yield (draft := _Draft(dataset))
            options = {"compress": "deflate", "bigtiff": "if_safer", "resampling": resampling}
            # No worker can help here, so the fastest level is worth files that are a sixth larger.
            rasterio.shutil.copy(draft_path, scratch, driver="COG", level=1, **options)
            draft.verify(scratch)
        except (CPLE_BaseError, RasterioError) as error:
            raise OSError(INCOMPLETE) from error
        finally:
            draft_path.unlink(missing_ok=True)


def _create(path: Path, ground: Ground, dtype: str, nodata: float) -> DatasetWriter:
    height, width = ground.shape
    transform = ground.to_gis @ ground.transform
    # Seams fall on multiples of half a tile, so with small blocks none is written twice.
    blocks = {"tiled": True, "blockxsize": 64, "blockysize": 64}
    storage = {"compress": "zstd", "zstd_level": 1, "bigtiff": "yes"}
    return rasterio.open(
        path,
        "w",
        "GTiff",
        width,
        height,
        1,
        ground.crs,
        transform,
        dtype,
        nodata,
        **blocks,
        **storage,
    )
