"""Reading one image whole."""

from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from terradiff.arrays import Rgb
from terradiff.imagery.picture import open_picture
from terradiff.imagery.raster import Box


def read_image(path: Path) -> Rgb:
    """Read an ordinary image or a GeoTIFF, upright, as 8-bit RGB. Missing pixels are black."""
    with closing(open_picture(path, str(path))) as picture:
        header = picture.header
        rgb, present = picture.read(picture.tiles[0], Box(0, 0, header.height, header.width))
    rgb = rgb.copy() if present.all() else rgb * present[..., None]
    if header.georeferenced or header.transform.is_identity:
        return rgb
    width, height = header.corners.max(axis=0).astype(int).tolist()
    to_stored = (~header.transform)[:6]
    return np.array(
        Image.fromarray(rgb).transform((width, height), Image.Transform.AFFINE, to_stored)
    )
