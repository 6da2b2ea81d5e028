"""A raster on disk: a file, or one within a zip or a GeoPackage."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from terradiff.errors import ImageError
from terradiff.geo.quiet import ignoring_warnings
from terradiff.imagery.sources import gdal
from terradiff.imagery.sources.folders import GEOPACKAGE, file_and_member
from terradiff.storage.files import require_unchanged, stamp_of


class FileRaster(gdal.GdalRaster):
    is_versioned = True
    held: "np.ma.MaskedArray[Any, Any] | None" = None
    """All of its values, (H, W, bands), if they were read as it was first opened."""

    def __init__(self, path: Path, hold: int = 0, sidecars: bool = True) -> None:
        """Up to ``hold`` bytes of values are held. Looking for sidecars lists the whole folder."""
        super().__init__(gdal.SETTINGS if sidecars else gdal.SETTINGS | gdal.NO_SIDECARS)
        self._path, self._hold = path, hold
        self._file, self.member = file_and_member(path)
        if not os.path.isfile(self._file):  # noqa: PTH113 (Path's own raises on a long name.)
            raise ImageError(path, "there is no such file", "check the path")
        if not os.access(self._file, os.R_OK):
            raise ImageError(path, "you may not read this file", "change its permissions")
        self._stamp = stamp_of(self._file)
        with closing(self):
            self._use(self._describe)

    def require_unchanged(self) -> None:
        require_unchanged(self._file, self._stamp)

    def _describe(self, dataset: DatasetReader) -> None:
        self.header, self.metadata = gdal.read_header(self._path, dataset)
        self.files = [Path(name) for name in dataset.files if not self.member] or [self._file]
        # Find a truncated TIFF now, and not hours into a run.
        if dataset.driver == "GTiff" and not self.member:
            size, end = self._path.stat().st_size, gdal.last_block_end(dataset)
            if size < end:
                raise gdal.damaged(self._path, f"it has {size:,} of at least {end:,} bytes")
        size = dataset.height * dataset.width * dataset.count * self.header.dtype.itemsize
        if size <= self._hold and dataset.count <= 4 and self.header.palette is None:
            self.held = gdal.read_whole(dataset)

    def _use(self, work: Callable[[DatasetReader], gdal.T]) -> gdal.T:
        try:
            return super()._use(work)
        except RasterioError as error:
            raise gdal.damaged(self._path, error.__cause__ or error) from error
        finally:
            self.require_unchanged()

    def _open(self) -> DatasetReader:
        """``rasterio.open`` would set GDAL up a second time, which many small sheets feel."""
        file = self._file.absolute()  # It cannot be mistaken for a URL or a driver's prefix.
        name = f"/vsizip/{{{file}}}/{self.member}" if self.member else str(file)
        try:
            with ignoring_warnings(NotGeoreferencedWarning):
                if self.member and file.suffix.lower() == GEOPACKAGE:
                    return DatasetReader(str(file), "GPKG", table=self.member)
                return DatasetReader(name)
        except RasterioError as error:
            if "not recognized as" in str(error):
                raise gdal.not_an_image(self._path) from error
            if "Cannot find table" in str(error):
                cause, remedy = f"has no raster {self.member}", "give the file alone to list them"
                raise ImageError(self._file, cause, remedy) from error
            raise
