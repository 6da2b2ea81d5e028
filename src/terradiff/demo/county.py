"""The drawn field as a county would hold it: three flights, parcels, permits and a survey."""

import io
from collections.abc import Sequence

import numpy as np
import pyogrio.raw
import shapely
from affine import Affine
from rasterio.io import MemoryFile

from terradiff.arrays import Rgb
from terradiff.demo.drawing import BARN, GSD, HOUSES, Rectangle, draw_later, draw_pair

PARCELS, PERMITS, TRUTH = "parcels.geojson", "permits.csv", "truth.geojson"
FOOTPRINTS = "footprints.geojson"
FLIGHTS = {"2016.tif": "2016-06-14", "2019.tif": "2019-07-02", "2022.tif": "2022-06-21"}

_CRS, _WEST, _NORTH = "EPSG:32618", 700_000, 4_700_000
_LOTS: dict[str, Rectangle] = {
    **{f"{1 + 2 * n} Sample Lane": (6.5 + 21 * n, 18, 27.5 + 21 * n, 52) for n in range(4)},
    **{f"{2 + 2 * n} Sample Lane": (6.5 + 21 * n, 61, 27.5 + 21 * n, 95) for n in range(4)},
    "40 Old Road": (6.5, 95, 104, 125),
}

_FLATS = {f"012-040-06-{flat}": "4 Sample Lane" for flat in "AB"}

# As a spreadsheet leaves it: a title, keys without their zeros and dashes, and a total.
_PERMITS = """\
Building permits;;;;;
Permit;Parcel;Issued;Work;Status;Floor area
B-0412;1204001;11/23/2015;New dwelling;Final;240
B-0977;1204002;3/14/2017;New dwelling;Final;255
E-1030;1204002;8/2/2017;Electrical;Final;
F-1102;1204003;6/20/2018;Fence;Issued;
B-1158;1204004;1/9/2018;New dwelling;Final;245
B-1740;1204006B;5/18/2020;New dwelling;Issued;230
B-1801;1204007;10/5/2020;New dwelling;Issued;250
B-1934;1204008;4/27/2021;New dwelling;Void;260
B-1666;1309015;2/3/2022;Garage;Issued;35
Total: 9;;;;;
"""


def county_files() -> dict[str, bytes]:
    """By name. At the second flight, only the houses north of the street are there."""
    first, last = draw_pair()
    images = zip(FLIGHTS.items(), (first, draw_later(HOUSES[:4]), last), strict=True)
    files = {name: _geotiff(pixels, date) for (name, date), pixels in images}
    addresses = {f"012-040-{number:02}": each for number, each in enumerate(_LOTS, 1)} | _FLATS
    parcels = _geojson(
        [_LOTS[address] for address in addresses.values()],
        APN=list(addresses),
        ADDRESS=list(addresses.values()),
        DISTRICT=["007"] * len(addresses),
    )
    return files | {PARCELS: parcels, PERMITS: _PERMITS.encode(), TRUTH: _geojson(HOUSES)}


def footprint_files() -> dict[str, bytes]:
    """The last flight, and a layer that is 2 m off, lacks three houses and has a shed that went."""
    drawn = [BARN, *HOUSES[:4], (8, 70, 20, 82)]
    ids = [f"B{number:03}" for number in range(1, len(drawn) + 1)]
    layer = _geojson(
        np.add(drawn, (2, 0, 2, 0)).tolist(), ID=ids, USE=["barn", *["house"] * 4, "shed"]
    )
    *_, (name, date) = FLIGHTS.items()
    return {FOOTPRINTS: layer, name: _geotiff(draw_later(HOUSES), date)}


def _geotiff(pixels: Rgb, date: str) -> bytes:
    place = Affine(GSD, 0, _WEST, 0, -GSD, _NORTH)
    height, width, count = pixels.shape
    with MemoryFile() as memory:
        with memory.open("GTiff", width, height, count, _CRS, place, "uint8") as file:
            file.write(pixels.transpose(2, 0, 1))
            file.update_tags(ACQUISITION_DATE=date)
        return memory.read()


def _geojson(rectangles: Sequence[Rectangle], **fields: list[str]) -> bytes:
    left, top, right, bottom = np.transpose(rectangles)
    outlines = shapely.box(_WEST + left, _NORTH - bottom, _WEST + right, _NORTH - top)
    columns, content = [np.array(values, object) for values in fields.values()], io.BytesIO()
    details = {"layer": "drawn", "driver": "GeoJSON", "geometry_type": "Polygon", "crs": _CRS}
    pyogrio.raw.write(content, shapely.to_wkb(outlines), columns, list(fields), **details)
    return content.getvalue()
