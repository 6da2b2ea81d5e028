"""A tile service's address, as the XML that GDAL's drivers WMS and WMTS open."""

import math
import re
from typing import Any
from urllib.parse import unquote, urlsplit
from xml.etree.ElementTree import Element, SubElement, tostring

from rasterio.crs import CRS, epsg_treats_as_latlong, epsg_treats_as_northingeasting
from rasterio.errors import CRSError
from rasterio.io import MemoryFile

from terradiff.errors import ImageError
from terradiff.imagery.sources import urls
from terradiff.imagery.sources.urls import Url

TILE = 256

_MERCATOR, _MERCATOR_EDGE, _DEEPEST_ZOOM = "EPSG:3857", math.pi * 6_378_137, 22


def describe(url: Url, capabilities: MemoryFile) -> tuple[str, str]:
    """GDAL's driver, and the XML that it opens. A WMTS's capabilities are fetched only once."""
    if url.service == "WMTS":
        driver, own = "WMTS", _wmts(url, capabilities)
    else:
        driver, own = "WMS", _xyz(url) if url.service == "XYZ" else _wms(url)
    shared = {"BandsCount": 4, "ZeroBlockHttpCodes": "204,404", "Timeout": urls.TIMEOUT}
    shared |= {"ZeroBlockOnServerException": "false", "UserAgent": "terradiff"}
    root = _filled(Element(f"GDAL_{driver}"), own | shared)
    return driver, tostring(root, encoding="unicode")


def _filled(element: Element, content: dict[str, Any]) -> Element:
    for key, value in content.items():
        if key == "name":
            element.set(key, value)
        elif isinstance(value, dict):
            _filled(SubElement(element, key), value)
        elif value is not None:
            SubElement(element, key).text = str(value)
    return element


def _square(edge: float) -> dict[str, float]:
    return {"UpperLeftX": -edge, "UpperLeftY": edge, "LowerRightX": edge, "LowerRightY": -edge}


def _xyz(url: Url) -> dict[str, Any]:
    levels = {"TileLevel": _DEEPEST_ZOOM, "TileCountX": 1, "TileCountY": 1}
    origin = "bottom" if "{-y}" in url.address else "top"
    return {
        "Service": {"name": "TMS", "ServerUrl": re.sub(r"\{-?([xyz])\}", r"${\1}", url.address)},
        "DataWindow": _square(_MERCATOR_EDGE) | levels | {"YOrigin": origin},
        "Projection": _MERCATOR,
        "BlockSizeX": TILE,
        "BlockSizeY": TILE,
    }


def _wms(url: Url) -> dict[str, Any]:
    """A WMS draws any rectangle, so it is given tiles, over a square that holds any map."""
    query = url.query
    if not query.get("LAYERS"):
        raise ImageError(str(url), "names no layer", "add LAYERS=NAME to the address's query")
    name, version = query.get("CRS") or query.get("SRS") or _MERCATOR, query.get("VERSION", "1.3.0")
    try:
        crs = CRS.from_user_input(name)
    except CRSError:
        raise ImageError(str(url), f"{name} is no known CRS", f"try CRS={_MERCATOR}") from None
    is_newer = version.startswith("1.3")
    is_north_first = epsg_treats_as_latlong(crs) or epsg_treats_as_northingeasting(crs)
    return {
        "Service": {
            "name": "WMS",
            "ServerUrl": url.without(*urls.SERVICE_KEYS, "REQUEST", "BBOX", "WIDTH", "HEIGHT"),
            "Version": version,
            "CRS" if is_newer else "SRS": name,
            "BBoxOrder": "yxYX" if is_newer and is_north_first else "xyXY",
            "Layers": query["LAYERS"],
            "Styles": query.get("STYLES", ""),
            "ImageFormat": query.get("FORMAT", "image/png"),
            "Transparent": "TRUE",
        },
        "DataWindow": _square(180 if crs.is_geographic else 2**27)
        | {"SizeX": 2**30, "SizeY": 2**30},
        "BlockSizeX": 2 * TILE,
        "BlockSizeY": 2 * TILE,
    }


def _wmts(url: Url, capabilities: MemoryFile) -> dict[str, Any]:
    address = url.without(*urls.SERVICE_KEYS, "REQUEST")
    if not url.has_suffix(".xml"):
        address += f"{'&' if '?' in address else '?'}SERVICE=WMTS&REQUEST=GetCapabilities"
    with Url(address).get() as response:
        if not response.ok:
            raise url.refused(response.status_code)
        capabilities.write(response.content)
    chosen = {key: url.query.get(key.upper()) for key in ("Layer", "Style", "TileMatrixSet")}
    login = unquote(urlsplit(address).netloc.rpartition("@")[0])
    return {"GetCapabilitiesUrl": capabilities.name, "UserPwd": login or None, **chosen}
