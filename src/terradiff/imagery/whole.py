"""Reading one file whole, upright."""

from contextlib import closing
from pathlib import Path

import numpy as np

from terradiff.arrays import Rgb
from terradiff.imagery.pixels.mosaic import Mosaic
from terradiff.imagery.pixels.sampling import Place
from terradiff.imagery.sources.raster import Header, Values
from terradiff.imagery.sources.source import open_raster, open_source


def read_image(path: Path) -> Rgb:
    """As 8-bit RGB. Missing pixels are black."""
    with closing(Mosaic(open_source(path, str(path)))) as mosaic:
        rgb, present = mosaic.read(Place(mosaic.sheets[0], mosaic.header.box))
    return _upright(rgb * present[..., None], mosaic.header)


def read_values(path: Path) -> tuple[Header, Values]:
    """For masks: every band with no palette or stretch applied, and 0 where it is missing."""
    with closing(open_raster(path)) as raster:
        header = raster.header
        values, present = raster.read(list(range(len(header.roles))), header.box)
    values[~present] = 0
    return header, _upright(values, header)


def _upright(values: Values, header: Header) -> Values:
    """An EXIF turn only swaps and reverses the axes."""
    if header.georeferenced:
        return values
    a, b, _, d, e, _ = (round(each) for each in header.transform[:6])
    return np.ascontiguousarray(values[::e, ::a] if a else values.swapaxes(0, 1)[::d, ::b])
