"""Any raster that GDAL reads, a part at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import CRSError, NotGeoreferencedWarning
from rasterio.io import DatasetReader
from rasterio.windows import Window
from scipy import ndimage

from terradiff.arrays import Flags
from terradiff.errors import ImageError
from terradiff.geo.box import Box
from terradiff.geo.environment import use_own_data
from terradiff.geo.quiet import ignoring_warnings
from terradiff.imagery.sources import overlay
from terradiff.imagery.sources.exif import read_exif
from terradiff.imagery.sources.folders import read_sidecar
from terradiff.imagery.sources.raster import COLOURS, Header, Values
from terradiff.imagery.sources.urls import Url
from terradiff.language.phrases import some_of
from terradiff.tabular.dates import first_date

T = TypeVar("T")

SETTINGS: dict[str, object] = {
    # GDAL's default is a share of the machine's memory. This holds a row of windows of two wide
    # files that are stored in strips.
    "GDAL_CACHEMAX": 256 * 2**20,
    # The whole-image shortcut returns a truncated PNG without an error.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,
}
NO_SIDECARS = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"}
_DATE_TAGS = ("ACQUISITION_DATE", "ACQUISITIONDATETIME", "EXIF_DateTimeOriginal")
"""Those that mean the flight. TIFFTAG_DATETIME is when the file was last saved."""
_SPECK = 8
"""The side of the largest patch at the nodata value that is taken for a shadow or a glint."""
_UNMASKED = {MaskFlags.all_valid, MaskFlags.alpha}
"""Whether alpha is a mask is decided for the whole mosaic."""


class GdalRaster(ABC):
    """It is open only between a read and ``close``. Threads may share one, but not its handles."""

    header: Header
    metadata: str
    """A text of all that decides how its pixels are read."""
    files: Sequence[Path] = ()
    """With world files, masks and a VRT's direct sources."""
    member = ""
    """Its name within a zip or a GeoPackage."""
    is_versioned = False
    """Whether its fingerprint would change if it were replaced."""

    def __init__(self, settings: dict[str, object]) -> None:
        self._settings, self._idle = settings, list[DatasetReader]()

    @cached_property
    def checksum(self) -> str:
        """Stands for those of ``files``, where it has none."""
        return ""

    def read(self, bands: list[int], box: Box, shrink: int = 1) -> tuple[Values, Flags]:
        return self._use(lambda dataset: _read(dataset, self.header, bands, box, shrink))

    def close(self) -> None:
        while dataset := self._take():
            dataset.close()

    def require_unchanged(self) -> None:  # noqa: B027
        """Refuse it if it is known to have been replaced since it was first opened."""

    @abstractmethod
    def _open(self) -> DatasetReader: ...

    def _use(self, work: Callable[[DatasetReader], T]) -> T:
        """Work with an idle handle or a new one. One that fails is not kept."""
        use_own_data()
        with rasterio.Env(**self._settings):
            dataset = self._take() or self._open()
            try:
                answer = work(dataset)
            except BaseException:
                dataset.close()
                raise
            self._idle.append(dataset)
            return answer

    def _take(self) -> DatasetReader | None:
        with suppress(IndexError):
            return self._idle.pop()
        return None


def open_dataset(name: Path | str, driver: str | None = None, **options: object) -> DatasetReader:
    with ignoring_warnings(NotGeoreferencedWarning):
        return rasterio.open(name, driver=driver, **options)


def _read(
    dataset: DatasetReader, header: Header, bands: list[int], box: Box, shrink: int
) -> tuple[Values, Flags]:
    height, width = header.shape_at(shrink)
    down, across = header.height / height, header.width / width

    def window_of(box: Box) -> Window:
        return Window(box.col * across, box.row * down, box.width * across, box.height * down)

    def present_in(box: Box) -> Flags:
        # One band at the nodata value is only a deep shadow or a pure colour.
        masked = indexes[:1] if MaskFlags.per_dataset in flags else indexes
        masks = dataset.read_masks(masked, out_shape=(len(masked), *box[2:]), window=window_of(box))
        return masks.any(axis=0)

    window = window_of(box)
    shape, indexes = (box.height, box.width), [band + 1 for band in bands]
    # The mean of two palette entries' numbers is an unrelated colour.
    method = Resampling.average if header.palette is None else Resampling.nearest
    values = np.empty((*shape, len(bands)), header.dtype)
    dataset.read(indexes, values.transpose(2, 0, 1), window=window, resampling=method)
    flags = dataset.mask_flag_enums[bands[0]]
    if shrink > 1 and MaskFlags.alpha in flags and (blank := ~values.any(axis=2)).any():
        # GDAL's mean blanks what alpha hides, but the band may only be dark infrared.
        nearest = dataset.read(indexes, out_shape=(len(bands), *shape), window=window)
        values[blank] = nearest.transpose(1, 2, 0)[blank]
    if _UNMASKED & set(flags):
        return values, np.ones(shape, bool)
    present = present_in(box)
    if _nodata_is_a_colour(dataset) and not present.all():
        # With this margin, a speck is the same whatever box holds it.
        wider = box.grown(_SPECK).intersection(Box(0, 0, height, width)) or box
        present |= _specks(~present_in(wider))[box.within(wider).slices]
    return values, present


def read_whole(dataset: DatasetReader) -> "np.ma.MaskedArray[Any, Any]":
    """(H, W, bands), masked as `GdalRaster.read` has it."""
    masked = not _UNMASKED & set(dataset.mask_flag_enums[0])
    values = np.ma.array(dataset.read(masked=masked).transpose(1, 2, 0))
    if masked and _nodata_is_a_colour(dataset):
        absent = np.ma.getmaskarray(values)
        values.mask = absent & ~_specks(np.asarray(absent.all(axis=2)))[..., None]
    return values


def _nodata_is_a_colour(dataset: DatasetReader) -> bool:
    """Whether it is black or white, to which the darkest and brightest ground is clipped."""
    dtype = np.dtype(dataset.dtypes[0])
    is_used = MaskFlags.nodata in dataset.mask_flag_enums[0] and dataset.count >= 3
    return is_used and dataset.nodata in (0, np.iinfo(dtype).max if dtype.kind == "u" else 0)


def _specks(absent: Flags) -> Flags:
    """The small patches that have imagery on every side."""
    labels, _ = ndimage.label(absent, np.ones((3, 3)))
    is_speck = [
        all(
            span.start > 0 and span.stop < side and span.stop - span.start <= _SPECK
            for span, side in zip(spans, absent.shape, strict=True)
        )
        for spans in ndimage.find_objects(labels)
    ]
    return np.array([False, *is_speck])[labels]


def damaged(path: Path | str, reason: object) -> ImageError:
    return ImageError(
        path,
        f"is damaged or cut short ({str(reason).rstrip('.')})",
        "copy, download or export it again",
    )


def not_an_image(path: Path | Url) -> ImageError:
    if isinstance(path, Path) and path.suffix.lower() in overlay.SUFFIXES:
        return overlay.unreadable_overlay(path)
    return ImageError(
        str(path),
        "is not an image in a format that can be read",
        "give a PNG, JPEG, TIFF, JPEG 2000 or VRT file, or a folder of tiles",
    )


def read_header(path: Path | Url, dataset: DatasetReader) -> tuple[Header, str]:
    """With its `GdalRaster.metadata`, wherever GDAL found that."""
    if dataset.count == 0 and dataset.driver == "GPKG":
        tables = [name.rpartition(":")[2] for name in dataset.subdatasets]
        remedy = f"choose one as if the file were a folder: {path}/{tables[-1]}"
        raise ImageError(str(path), f"holds several rasters ({some_of(tables, 20)})", remedy)
    # GDAL takes any table of three numeric columns for a grid of heights.
    if dataset.count == 0 or dataset.driver == "XYZ":
        raise not_an_image(path)
    if "complex" in dataset.dtypes[0] or len(set(dataset.dtypes)) > 1:
        raise ImageError(
            str(path),
            f"its bands hold {' and '.join(sorted(set(dataset.dtypes)))} values",
            "convert it to one integer or floating-point type",
        )
    transform = dataset.transform
    georeferenced = not (transform.is_identity or transform.is_degenerate)
    crs, taken = dataset.crs if georeferenced else None, None
    if isinstance(path, Path) and georeferenced:
        crs = crs or _sidecar_crs(path)
        if path.suffix.lower() in overlay.SUFFIXES:
            transform = overlay.rotated(path, transform, *dataset.shape)
    elif isinstance(path, Path):
        transform, taken = read_exif(path, dataset.driver, *dataset.shape)
    tags = dataset.tags()
    header = Header(
        name=str(path),
        height=dataset.height,
        width=dataset.width,
        dtype=np.dtype(dataset.dtypes[0]),
        roles=_roles(dataset),
        transform=transform,
        georeferenced=georeferenced,
        crs=crs,
        palette=_palette(dataset),
        driver=dataset.driver,
        date=taken or first_date(map(tags.get, _DATE_TAGS)),
        remote=isinstance(path, Url),
    )
    palette = None if header.palette is None else header.palette.tolist()
    wkt = crs and crs.wkt
    return header, repr((transform[:6], wkt, header.roles, palette, dataset.nodatavals))


def last_block_end(dataset: DatasetReader) -> int:
    """The least length that a TIFF can have, in bytes."""
    rows, cols = dataset.block_shapes[0]
    block = f"{(dataset.width - 1) // cols}_{(dataset.height - 1) // rows}"
    return sum(
        int(dataset.get_tag_item(f"BLOCK_{item}_{block}", "TIFF", dataset.count) or 0)
        for item in ("OFFSET", "SIZE")
    )


def _roles(dataset: DatasetReader) -> tuple[str, ...]:
    """Names win over colour tags, which most software writes whatever the bands hold."""
    names = tuple((name or "").strip().lower() for name in dataset.descriptions)
    tags = tuple(tag.name for tag in dataset.colorinterp)
    if set(COLOURS) <= set(names):
        return tuple(
            tag if tag == "alpha" and name not in COLOURS else name
            for name, tag in zip(names, tags, strict=True)
        )
    return tags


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
    with suppress(OSError, CRSError):
        if wkt := read_sidecar(path, ".prj"):
            return CRS.from_wkt(wkt.decode("utf-8-sig", errors="replace"))
    return None
