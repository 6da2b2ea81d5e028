"""Making sure that an uploaded file is an image, and names no other file."""

import re
import warnings
from pathlib import Path

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from terradiff.errors import ImageError
from terradiff.imagery.ordinary import damaged

_FORMATS = (
    (rb"\x89PNG\r\n\x1a\n", "PNG", ".png"),
    (rb"\xff\xd8\xff", "JPEG", ".jpg"),
    (rb"II[*+]\x00|MM\x00[*+]", "GTiff", ".tif"),
    (rb"\x00\x00\x00\x0cjP  ", "JP2OpenJPEG", ".jp2"),
    (rb"RIFF....WEBP", "WEBP", ".webp"),
)
"""How a file starts, the one GDAL driver that may read it, and its suffix."""

_HEAD_BYTES = 1024
"""What GDAL looks at to choose a driver."""

_MARKUP = re.compile(rb"<(VRTDataset|GDAL\w*|WCS_GDAL|MRF_META)")


def vet_image(path: Path, name: str) -> str:
    """The suffix that suits the file. ``name`` stands for it in messages.

    GDAL chooses a driver by content, and some formats, such as VRT, are only a list of other files.
    """
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    for signature, driver, suffix in _FORMATS:
        # Drivers for text search the head up to its first zero byte, whatever it starts with.
        if re.match(signature, head, re.DOTALL) and not _MARKUP.search(head.partition(b"\0")[0]):
            _require_self_contained(path, name, driver)
            return suffix
    raise ImageError(
        name,
        "is not a PNG, JPEG, TIFF, JPEG 2000 or WebP image",
        "drop one of those; for a VRT or a folder of tiles, use terradiff compare",
    )


def _require_self_contained(path: Path, name: str, driver: str) -> None:
    try:
        with (
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            rasterio.open(path, driver=driver) as dataset,
        ):
            # A tag can name any file as the image's overviews, which GDAL would then read.
            names_overviews = dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS") is not None
    except RasterioError as error:
        raise damaged(name, "it cannot be opened") from error
    if names_overviews:
        raise ImageError(name, "refers to another file", "use terradiff compare for it")
