"""What a viewer takes from a photograph's EXIF: which way up it is, and when it was taken."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
from affine import Affine
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from terradiff.geo.quiet import ignoring_warnings
from terradiff.imagery.sources.raster import ArrayRaster

# Opening through a format's class skips Pillow's size guard, which would refuse a large mosaic.
_OPENERS: dict[str, Callable[[Path], Image.Image]] = {
    "JPEG": JpegImagePlugin.JpegImageFile,
    "PNG": PngImagePlugin.PngImageFile,
    "GTiff": TiffImagePlugin.TiffImageFile,
}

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


def first_date(texts: Iterable[object]) -> str | None:
    """The first that starts with a date as tags spell it, as YYYY-MM-DD."""
    for text in texts:
        if found := re.match(r"(\d{4})[-:/]?(\d\d)[-:/]?(\d\d)", str(text)):
            with suppress(ValueError):
                return date(*map(int, found.groups())).isoformat()
    return None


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


def read_exif(path: Path, driver: str, height: int, width: int) -> tuple[Affine, str | None]:
    """The map from a file's stored pixels to those that a viewer shows, and its date.

    GDAL gives neither for a PNG or a TIFF, so Pillow reads the header. It decodes no pixel.
    """
    orientation, taken = 1, None
    with (
        suppress(KeyError, OSError, SyntaxError, ValueError),
        ignoring_warnings(),
        _OPENERS[driver](path) as image,
    ):
        orientation, taken = _exif(image)
    a, b, d, e = _TURNS.get(orientation, (1, 0, 0, 1))
    left, top = min(0, a * width + b * height), min(0, d * width + e * height)
    return Affine(a, b, -left, d, e, -top), taken


def _exif(image: Image.Image) -> tuple[int, str | None]:
    """The orientation, and the date on which the picture was taken."""
    try:
        with ignoring_warnings():
            exif = Image.Image.getexif(image)  # A PNG's own method would decode it whole.
            taken = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
            return exif.get(ExifTags.Base.Orientation, 1), first_date([taken])
    except SyntaxError:  # A viewer shows a picture with broken EXIF as it is stored.
        return 1, None
