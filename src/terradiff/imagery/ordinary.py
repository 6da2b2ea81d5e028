"""Everyday picture files, which Pillow decodes without the cost of loading GDAL."""

import os
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
from affine import Affine
from PIL import (
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    ImageOps,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
)

from terradiff.errors import ImageError
from terradiff.imagery.raster import ArrayRaster

_MOST_PIXELS = 25_000_000
"""Larger pictures are left to GDAL, which reads them a part at a time."""

_PNG_BIT_DEPTH_AT = 24

# Opening through a format's class skips Pillow's size guard, which would refuse a large mosaic.
_DECODED = (
    PngImagePlugin.PngImageFile,
    JpegImagePlugin.JpegImageFile,
    BmpImagePlugin.BmpImageFile,
    GifImagePlugin.GifImageFile,
)
_ORIENTED = (JpegImagePlugin.JpegImageFile, TiffImagePlugin.TiffImageFile)

# For each EXIF orientation, the matrix from a stored (col, row) to the upright one.
_TURNS = {
    2: (-1, 0, 0, 1),
    3: (-1, 0, 0, -1),
    4: (1, 0, 0, -1),
    5: (0, 1, 1, 0),
    6: (0, -1, 1, 0),
    7: (0, -1, -1, 0),
    8: (0, 1, -1, 0),
}


def damaged(path: Path | str, reason: object) -> ImageError:
    return ImageError(
        path,
        f"is damaged or cut short ({str(reason).rstrip('.')})",
        "copy, download or export it again",
    )


def first_date(texts: Iterable[object]) -> str | None:
    """The first that starts with a date as tags spell it, as YYYY-MM-DD."""
    for text in texts:
        if found := re.match(r"(\d{4})[-:/]?(\d\d)[-:/]?(\d\d)", str(text)):
            with suppress(ValueError):
                return date(*map(int, found.groups())).isoformat()
    return None


def decode(path: Path) -> ArrayRaster | None:
    """Decode a small 8-bit picture that has no georeference. Anything else gives None."""
    image = None if _has_sidecar(path) else _open(path, _DECODED)
    if image is None:
        return None
    with image:
        if image.width * image.height > _MOST_PIXELS or _is_deep_png(path, image):
            return None
        try:
            image.load()
        except (OSError, SyntaxError, ValueError) as error:
            raise damaged(path, error) from error
        return from_pillow(image, str(path))


def from_pillow(image: Image.Image, name: str) -> ArrayRaster:
    """The picture upright, with its palette applied and its transparency kept."""
    orientation, taken = _exif(image)
    if orientation in _TURNS:
        image = ImageOps.exif_transpose(image)
    if image.has_transparency_data:
        rgba = np.asarray(image.convert("RGBA"))
        return ArrayRaster(np.ma.array(rgba[..., :3], mask=rgba[..., [3, 3, 3]] == 0), name, taken)
    if image.mode not in ("RGB", "L", "F") and not image.mode.startswith("I"):
        image = image.convert("RGB")
    return ArrayRaster(np.asarray(image), name, taken)


def upright_transform(path: Path, height: int, width: int) -> Affine:
    """From the stored pixels of a JPEG or TIFF to those of the picture as a viewer shows it."""
    image = _open(path, _ORIENTED)
    if image is None:
        return Affine.identity()
    with image:
        a, b, d, e = _TURNS.get(_exif(image)[0], (1, 0, 0, 1))
    return Affine(a, b, -min(0, a * width + b * height), d, e, -min(0, d * width + e * height))


def _open(path: Path, formats: tuple[type[Image.Image], ...]) -> Image.Image | None:
    for open_as in formats:
        try:
            with warnings.catch_warnings(action="ignore"):
                return open_as(path)  # type: ignore[call-arg]
        except (OSError, SyntaxError, ValueError):
            continue
    return None


def _exif(image: Image.Image) -> tuple[int, str | None]:
    """The orientation, and the date on which the picture was taken."""
    try:
        with warnings.catch_warnings(action="ignore"):
            exif = image.getexif()
            taken = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
            return exif.get(ExifTags.Base.Orientation, 1), first_date([taken])
    except SyntaxError:  # A viewer shows a picture with broken EXIF as it is stored.
        return 1, None


def _is_deep_png(path: Path, image: Image.Image) -> bool:
    """Pillow would drop the low byte of 16-bit colour, which is most of 12-bit imagery."""
    if image.format != "PNG":
        return False
    with path.open("rb") as file:
        return file.read(_PNG_BIT_DEPTH_AT + 1)[-1] == 16


def _has_sidecar(path: Path) -> bool:
    """Whether a world file, or another file that GDAL reads with the image, lies beside it."""
    suffix = path.suffix
    stem = str(path).removesuffix(suffix)
    world_files = (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld", ".tab")
    endings = {f"{suffix}.aux.xml", f"{suffix}.msk"}
    endings.update(map(str.lower, world_files), map(str.upper, world_files))
    return any(os.access(stem + ending, os.F_OK) for ending in endings)
