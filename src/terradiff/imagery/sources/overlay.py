"""Google Earth's image overlays, whose rotation GDAL passes over."""

import math
import re
from pathlib import Path

from affine import Affine

from terradiff.errors import ImageError
from terradiff.imagery.sources.folders import opened_zip

SUFFIXES = (".kmz", ".kml")
_ROTATION = re.compile(rb"<LatLonBox\b(?:(?!</LatLonBox>).)*?<rotation>([^<]+)<", re.DOTALL)


def rotated(path: Path, transform: Affine, height: int, width: int) -> Affine:
    """KML turns an overlay anticlockwise about its centre. ``transform`` is to degrees."""
    if not (found := _ROTATION.search(_read_kml(path))):
        return transform
    if not re.fullmatch(rb"\s*[-+]?\d{1,3}(\.\d*)?([eE]-\d+)?\s*", found[1]):
        raise unreadable_overlay(path)
    turn = Affine.rotation(float(found[1]))
    longitude, latitude = transform @ (width / 2, height / 2)
    to_ground = Affine.scale(math.cos(math.radians(latitude)), 1)
    to_ground @= Affine.translation(-longitude, -latitude)
    return transform if turn.is_identity else ~to_ground @ turn @ to_ground @ transform


def unreadable_overlay(path: Path) -> ImageError:
    return ImageError(
        path,
        "is not a single image overlay that is placed by its four sides and a rotation",
        "save one overlay by itself, or export the imagery as a GeoTIFF",
    )


def _read_kml(path: Path) -> bytes:
    if path.suffix.lower() == ".kml":
        return path.read_bytes()
    with opened_zip(path) as archive:
        names = (name for name in archive.namelist() if name.lower().endswith(".kml"))
        return archive.read(next(names))
