"""What a viewer takes from a photograph's EXIF: which way up it is, and when it was taken."""

import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
from affine import Affine
from PIL import ExifTags, Image, ImageOps

from terradiff.geo.quiet import ignoring_warnings
from terradiff.imagery.sources.raster import ArrayRaster
from terradiff.tabular.dates import Days, first_date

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
_BROKEN = (LookupError, OSError, SyntaxError, TypeError, ValueError, struct.error)
"""A viewer shows a picture with broken EXIF as it is stored."""


def from_pillow(image: Image.Image, name: str) -> ArrayRaster:
    """The picture upright, with its palette applied and its transparency kept."""
    orientation, taken = 1, None
    with suppress(*_BROKEN), ignoring_warnings():
        orientation, taken = _turn_and_date(image.getexif())
    if orientation in _TURNS:
        image = ImageOps.exif_transpose(image)
    if image.has_transparency_data:
        rgba = np.asarray(image.convert("RGBA"))
        return ArrayRaster(np.ma.array(rgba[..., :3], mask=rgba[..., [3, 3, 3]] == 0), name, taken)
    if image.mode not in ("RGB", "L", "F") and not image.mode.startswith("I"):
        image = image.convert("RGB")
    return ArrayRaster(np.asarray(image), name, taken)


def read_exif(path: Path, driver: str, height: int, width: int) -> tuple[Affine, Days | None]:
    """The map from a file's stored pixels to those that a viewer shows, and its date.

    GDAL gives them for few formats, so Pillow reads the header. It decodes no pixel.
    """
    orientation, taken = 1, None
    with suppress(*_BROKEN), ignoring_warnings(), path.open("rb") as file:
        if driver == "GTiff":  # Pillow opens only some kinds of TIFF, but reads the tags of all.
            exif = Image.Exif()
            exif.load_from_fp(file)
        else:
            Image.init()
            # A format's own class skips the size guard, and the base method decodes no PNG.
            exif = Image.Image.getexif(Image.OPEN[driver][0](file, str(path)))
        orientation, taken = _turn_and_date(exif)
    a, b, d, e = _TURNS.get(orientation, (1, 0, 0, 1))
    left, top = min(0, a * width + b * height), min(0, d * width + e * height)
    return Affine(a, b, -left, d, e, -top), taken


def _turn_and_date(exif: Image.Exif) -> tuple[int, Days | None]:
    taken = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    return exif.get(ExifTags.Base.Orientation, 1), first_date([taken])
