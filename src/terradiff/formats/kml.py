"""A layer as KML, for Google Earth and for phones."""

import re
from pathlib import Path

import numpy as np
import shapely

from terradiff.geo.projection import LONLAT, projection
from terradiff.render.layers import Layer
from terradiff.render.pages import render_page
from terradiff.render.palette import DIRECTION_COLOURS
from terradiff.storage.files import write_text

_TYPES = {"b": "bool", "i": "int", "f": "double"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_OTHER_COLOUR = "#F0E442"


def write_kml(path: Path, layer: Layer) -> None:
    """GDAL's own writer leaves a balloon to show the fields as HTML, so this one escapes them."""
    columns = layer.columns()
    dtypes = {name: column.array().dtype for name, column in columns.items()}
    shapes = np.array([each.geometry for each in layer.features], object)
    to_degrees = projection(layer.result.grid.crs, LONLAT, str(path))
    outlines = shapely.orient_polygons(shapely.transform(shapes, to_degrees))
    page = render_page(
        "terradiff.render",
        "layer.kml",
        layer=layer.name,
        # KML's integers have 32 bits, so longer ones are text.
        types={
            name: "string" if dtype == np.int64 else _TYPES.get(dtype.kind, "string")
            for name, dtype in dtypes.items()
        },
        # Its colours are blue, green, red.
        colours={
            name: colour[5:7] + colour[3:5] + colour[1:3]
            for name, colour in (DIRECTION_COLOURS | {"other": _OTHER_COLOUR}).items()
        },
        placemarks=(
            (feature.properties, shapely.get_parts(outline))
            for feature, outline in zip(layer.features, outlines, strict=True)
        ),
    )
    write_text(path, _NOT_IN_XML.sub("\ufffd", page))
