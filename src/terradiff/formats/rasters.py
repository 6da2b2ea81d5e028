"""The mask and the confidence as images, written and read a piece at a time."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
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

from terradiff.formats.originals import original
from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.geo.quiet import ignoring_warnings
from terradiff.imagery.sources.gdal import open_dataset
from terradiff.render.palette import mask_colours
from terradiff.result.band import NOT_OBSERVED, PROBABILITIES, Band, Bytes, percent
from terradiff.result.result import Result
from terradiff.storage.files import atomic_path
from terradiff.storage.journal import damaged_result

CACHE_BYTES = 64 * 2**20
"""GDAL would otherwise cache written blocks up to a twentieth of the machine's memory."""

INCOMPLETE = "only part of it reached the disk"

_PIECE = 2048
_BLOCK = 512
"""Of a COG. Its smallest overview fits in one."""


@dataclass(frozen=True)
class StoredBand(Band):
    """The model's mask or confidence in its file, which is sought and read each time."""

    path: Path
    shape: tuple[int, int]

    def pieces(self) -> Iterator[tuple[Box, Bytes]]:
        try:
            with open_dataset(original(self.path)) as dataset:
                if dataset.shape != self.shape:
                    raise damaged_result(self.path, "has another size than the result")
                for box in Box(0, 0, *self.shape).split(_PIECE):
                    values = dataset.read(1, window=Window.from_slices(*box.slices))
                    if values.dtype.kind == "f":
                        values = percent(np.nan_to_num(values, nan=NOT_OBSERVED / 100))
                    yield box, values
        except RasterioError as error:
            raise damaged_result(self.path, "is missing or damaged") from error


def mask_name(grid: Grid) -> str:
    return "mask.png" if grid.crs is None else "mask.tif"


def write_mask(path: Path, result: Result) -> None:
    colours = mask_colours(len(result.classes))
    if result.grid.crs is None:
        image = Image.fromarray(result.mask)
        image.putpalette([level for colour in colours for level in colour])
        with atomic_path(path) as scratch:
            image.save(scratch)
        return
    with _cog(path, result.grid, "uint8", NOT_OBSERVED) as draft:
        draft.levels[0].write_colormap(1, dict(enumerate(colours)))
        names = {0: "unchanged", **dict(enumerate(result.classes, 1)), NOT_OBSERVED: "not observed"}
        draft.levels[0].update_tags(1, **{f"VALUE_{value}": name for value, name in names.items()})
        for box, labels in result.mask_band.observed_pieces():
            draft.write(box, labels)


def write_confidence(path: Path, result: Result) -> None:
    with _cog(path, result.grid, "float32", np.nan) as draft:
        draft.levels[0].set_band_description(1, "probability of change")
        for box, percents in result.confidence_band.observed_pieces():
            draft.write(box, np.take(PROBABILITIES, percents))


class _Draft:
    """Tiled GeoTIFFs on their way to becoming a COG, which can only be made by copying.

    Each level has every second pixel of the one before. GDAL would make those overviews from every
    block, where this touches only the ones that are written.
    """

    def __init__(self, levels: list[DatasetWriter]) -> None:
        self.levels = levels
        self._checksums: dict[Box, int] = {}

    def write(self, box: Box, values: NDArray[Any]) -> None:
        row, col, kept = box.row, box.col, values
        for level in self.levels:
            if kept.size:
                level.write(kept, 1, window=Window(col, row, *kept.shape[::-1]))
            row, col, kept = (row + 1) // 2, (col + 1) // 2, kept[row % 2 :: 2, col % 2 :: 2]
        self._checksums[box] = zlib.crc32(np.ascontiguousarray(values).data)

    def verify(self, copy: Path) -> None:
        """A disk that fills while GDAL closes a file raises nothing, so read it all back."""
        with open_dataset(copy) as dataset:
            for box, checksum in self._checksums.items():
                values = dataset.read(1, window=Window.from_slices(*box.slices))
                if zlib.crc32(np.ascontiguousarray(values).data) != checksum:
                    raise OSError(INCOMPLETE)


@contextmanager
def _cog(path: Path, grid: Grid, dtype: str, nodata: float) -> Iterator[_Draft]:
    shapes = [grid.shape]
    while max(shapes[-1]) > _BLOCK:
        shapes.append(((shapes[-1][0] + 1) // 2, (shapes[-1][1] + 1) // 2))
    # GDAL takes the file whose name ends in one more .ovr for the next overview.
    drafts = [path.with_name(f".{path.stem}.draft.tif{'.ovr' * n}") for n in range(len(shapes))]
    with (
        atomic_path(path) as scratch,
        rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, GDAL_DISABLE_READDIR_ON_OPEN=False),
    ):
        try:
            _remove_drafts(drafts[0])
            with ExitStack() as stack:
                levels = map(partial(_create, grid, dtype, nodata), drafts, shapes)
                yield (draft := _Draft(list(map(stack.enter_context, levels))))
            options = {"compress": "deflate", "bigtiff": "if_safer", "resampling": "nearest"}
            options["num_threads"] = "all_cpus"
            # No worker can help here, so the fastest level is worth files that are a sixth larger.
            rasterio.shutil.copy(drafts[0], scratch, "COG", level=1, sparse_ok=True, **options)
            draft.verify(scratch)
        except (CPLE_BaseError, RasterioError) as error:
            raise OSError(INCOMPLETE) from error
        finally:
            _remove_drafts(drafts[0])


def _remove_drafts(first: Path) -> None:
    for draft in list(first.parent.glob(f"{first.name}*")):
        draft.unlink()


def _create(
    grid: Grid, dtype: str, nodata: float, path: Path, shape: tuple[int, int]
) -> DatasetWriter:
    place = {"crs": grid.wkt, "transform": grid.to_gis @ grid.transform}
    # A block that a seam crosses is written twice, so they are small.
    blocks = {"tiled": True, "blockxsize": 128, "blockysize": 128, "sparse_ok": True}
    storage = {"dtype": dtype, "nodata": nodata, "compress": "zstd", "zstd_level": 1}
    with ignoring_warnings(NotGeoreferencedWarning):
        return rasterio.open(
            path, "w", "GTiff", *shape[::-1], 1, bigtiff="yes", **place, **blocks, **storage
        )
