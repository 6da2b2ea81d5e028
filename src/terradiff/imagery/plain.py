"""Reading one ordinary image whole."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from terradiff.arrays import Rgb
from terradiff.errors import ImageError


def read_image(path: Path) -> Rgb:
    """Read an ordinary image, upright, as 8-bit RGB."""
    try:
        with Image.open(path) as image:
            ImageOps.exif_transpose(image, in_place=True)
            return np.array(image if image.mode == "RGB" else image.convert("RGB"))
    except OSError as error:
        raise ImageError(path, f"cannot be read ({error})", "give a whole image file") from error
