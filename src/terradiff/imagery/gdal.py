"""Any raster file that GDAL reads, a part at a time."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from terradiff.arrays import Flags
from terradiff.errors import ImageError
from terradiff.imagery.ordinary import damaged, first_date, upright_transform
from terradiff.imagery.raster import Box, Header, Values

_SETTINGS = {
    # GDAL's default is a share of the machine's memory. This holds a row of windows of two wide
    # files that are stored in strips.
    "GDAL_CACHEMAX": 256 * 2**20,
    # The whole-image shortcut returns a truncated PNG without an error.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,
}
_DATE_TAGS = (
    "ACQUISITION_DATE",
    "ACQUISITIONDATETIME",
    "EXIF_DateTimeOriginal",
    "TIFFTAG_DATETIME",
)
_COLOURS = ("red", "green", "blue")


class GdalRaster:
    """One file. It is open only between a read and ``close``."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._dataset: DatasetReader | None = None
        try:
            with self._reading() as dataset:
                self.header = _header(path, dataset)
                self.files = [Path(name) for name in dataset.files]
                if dataset.driver == "GTiff":
                    _check_length(path, dataset)
        finally:
            self.close()

    def read(self, bands: list[int], box: Box, shrink: int = 1) -> tuple[Values, Flags]:
        height, width = self.header.shape_at(shrink)
        down, across = self.header.height / height, self.header.width / width
        window = Window(box.col * across, box.row * down, box.width * across, box.height * down)
        shape = (box.height, box.width)
        # The mean of two palette entries' numbers is an unrelated colour.
        method = Resampling.average if self.header.palette is None else Resampling.nearest
        with self._reading() as dataset:
            indexes = [band + 1 for band in bands]
            values = np.empty((*shape, len(bands)), self.header.dtype)
            dataset.read(indexes, values.transpose(2, 0, 1), window=window, resampling=method)
            flags = dataset.mask_flag_enums[bands[0]]
            if shrink > 1 and MaskFlags.alpha in flags and (blank := _all_equal(values, 0)).any():
                # GDAL's mean blanks what alpha hides, but the band may only be dark infrared.
                nearest = dataset.read(indexes, out_shape=(len(bands), *shape), window=window)
                values[blank] = nearest.transpose(1, 2, 0)[blank]
            present = np.ones(shape, bool)
            if MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags:
                present = dataset.read_masks(indexes[0], out_shape=shape, window=window) > 0
            if (nodata := dataset.nodatavals[bands[0]]) is not None:
                # One band at the nodata value is only a deep shadow or a pure colour.
                present &= ~_all_equal(values, nodata)
        return values, present

    def close(self) -> None:
        if self._dataset is not None:
            self._dataset.close()
            self._dataset = None

    @contextmanager
    def _reading(self) -> Iterator[DatasetReader]:
        with rasterio.Env(**_SETTINGS):
            if self._dataset is None:
                self._dataset = _open(self._path)
            try:
                yield self._dataset
            except RasterioError as error:
                raise damaged(self._path, error.__cause__ or error) from error


def _open(path: Path) -> DatasetReader:
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            # An absolute path cannot be mistaken for a URL or a driver's prefix.
            return rasterio.open(path.absolute())
    except RasterioError as error:
        if "not recognized as" not in str(error):
            raise damaged(path, error) from error
        raise _not_an_image(path) from error


def _not_an_image(path: Path) -> ImageError:
    return ImageError(
        path,
        "is not an image in a format that can be read",
        "give a PNG, JPEG, TIFF, JPEG 2000 or VRT file, or a folder of tiles",
    )


def _header(path: Path, dataset: DatasetReader) -> Header:
    # GDAL takes any table of three numeric columns for a grid of heights.
    if dataset.count == 0 or dataset.driver == "XYZ":
        raise _not_an_image(path)
    if "complex" in dataset.dtypes[0] or len(set(dataset.dtypes)) > 1:
        raise ImageError(
            path,
            f"its bands hold {' and '.join(sorted(set(dataset.dtypes)))} values",
            "convert it to one integer or floating-point type",
        )
    transform = dataset.transform
    georeferenced = not (transform.is_identity or transform.is_degenerate)
    return Header(
        name=str(path),
        height=dataset.height,
        width=dataset.width,
        dtype=np.dtype(dataset.dtypes[0]),
        roles=_roles(dataset),
        transform=transform if georeferenced else upright_transform(path, *dataset.shape),
        georeferenced=georeferenced,
        crs=(dataset.crs or _sidecar_crs(path)) if georeferenced else None,
        palette=_palette(dataset),
        date=first_date(dataset.tags().get(tag) for tag in _DATE_TAGS),
    )


def _check_length(path: Path, dataset: DatasetReader) -> None:
    """Find a truncated TIFF now, and not hours into a run."""
    rows, cols = dataset.block_shapes[0]
    block = f"{(dataset.width - 1) // cols}_{(dataset.height - 1) // rows}"
    end = sum(
        int(dataset.get_tag_item(f"BLOCK_{item}_{block}", "TIFF", dataset.count) or 0)
        for item in ("OFFSET", "SIZE")
    )
    if (size := path.stat().st_size) < end:
        raise damaged(path, f"it has {size:,} of at least {end:,} bytes")


def _roles(dataset: DatasetReader) -> tuple[str, ...]:
    """Names win over colour tags, which most software writes whatever the bands hold."""
    names = tuple((name or "").strip().lower() for name in dataset.descriptions)
    if set(_COLOURS) <= set(names):
        return names
    return tuple(tag.name for tag in dataset.colorinterp)


def _palette(dataset: DatasetReader) -> NDArray[np.uint8] | None:
    if dataset.colorinterp[0] != ColorInterp.palette:
        bits = int(dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS", 8))
        if dataset.count > 1 or bits >= 8:
            return None
        greys = np.linspace(0, 255, 2**bits).round()
        return np.column_stack([greys, greys, greys, np.full_like(greys, 255)]).astype(np.uint8)
    try:
        colours = dataset.colormap(1)
    except ValueError:
        return None
    return np.array([colours[value] for value in range(len(colours))], np.uint8)


def _sidecar_crs(path: Path) -> CRS | None:
    """Suppliers put a .prj beside a world file, where GDAL does not look for one."""
    for sidecar in (path.with_suffix(".prj"), path.with_suffix(".PRJ")):
        with suppress(OSError, CRSError):
            return CRS.from_wkt(sidecar.read_text("utf-8-sig", errors="replace"))
    return None


def _all_equal(values: Values, number: float) -> Flags:
    return np.logical_and.reduce([band == number for band in values.transpose(2, 0, 1)])
