"""The pictures that a STAC item, or a collection of items, points to."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urljoin, urlsplit
from urllib.request import urlopen

from terradiff.errors import ImageError
from terradiff.imagery.sources.raster import Header
from terradiff.imagery.sources.urls import TIMEOUT, Url, as_url
from terradiff.language.phrases import some_of

if TYPE_CHECKING:
    import pystac

_COLOURS = {"red", "green", "blue"}


class Picture(NamedTuple):
    """One item's asset."""

    name: str
    location: Path | Url
    bands: tuple[str, ...]
    date: str | None

    def describe(self, header: Header) -> Header:
        """The item's word goes before the file's tags."""
        named = self.bands[: len(header.roles)] if set(self.bands) >= _COLOURS else ()
        roles = named + header.roles[len(named) :]
        return replace(header, roles=roles, date=self.date or header.date)


def read_pictures(location: Path | Url) -> list[Picture] | None:
    """None if what lies there is no JSON, and so may be an image."""
    if (content := _read_json(location)) is None:
        return None
    import pystac  # Slow to import, and most comparisons do without it.

    try:
        document = json.loads(content)
        features = document.get("features", [document])
        paged = any(link["rel"] == "next" for link in document.get("links", ()))
        items = [pystac.Item.from_dict(feature) for feature in features]
    except (
        pystac.STACError,
        pystac.STACTypeError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ):
        items = []
    if not items:
        raise ImageError(
            str(location), "holds no STAC item", "give an item, an item collection or an image"
        )
    if paged and "features" in document:
        raise ImageError(
            str(location),
            "is only the first page of a search",
            "raise the search's limit, or save all its items in one file",
        )
    return [_picture(item, location, "features" in document) for item in items]


def _read_json(location: Path | Url) -> bytes | None:
    if isinstance(location, Path):
        is_json = location.suffix.lower() in (".json", ".geojson") and location.is_file()
        return location.read_bytes() if is_json else None
    parts = urlsplit(location.address)
    if (
        parts.path.lower().endswith((".tif", ".tiff"))
        or "http" not in parts.scheme
        or parts.username
    ):
        return None

    def fetch() -> bytes | None:
        with urlopen(location.address, timeout=TIMEOUT) as response:
            start = response.read(16)
            return start + response.read() if b"{" in start[:4] + start.lstrip()[:1] else None

    return location.retrying(fetch)


def _picture(item: "pystac.Item", document: Path | Url, collected: bool) -> Picture:
    key = _visual_key(item, document)
    asset = item.assets[key]
    own = as_url(item.get_self_href()) if collected else None
    taken = item.datetime or item.common_metadata.start_datetime
    date = taken.date().isoformat() if taken else None
    location = _resolve(asset.href, own or document)
    return Picture(f"{item.id} ({key})", location, _band_names(asset.extra_fields), date)


def _visual_key(item: "pystac.Item", document: Path | Url) -> str:
    images = {
        key: asset
        for key, asset in item.assets.items()
        if "tif" in (asset.media_type or asset.href).lower()
        and not {"thumbnail", "overview", "metadata"} & set(asset.roles or ())
    }
    visual = [key for key, asset in images.items() if "visual" in (key, *(asset.roles or ()))]
    coloured = [key for key in images if set(_band_names(images[key].extra_fields)) >= _COLOURS]
    if keys := sorted(visual, key="visual".__ne__) or coloured or list(images) * (len(images) == 1):
        return keys[0]
    raise ImageError(
        str(document),
        f"its item {item.id} has no visual GeoTIFF among {some_of(item.assets) or 'its assets'}",
        "give the address of the asset itself, or join its bands with gdalbuildvrt -separate",
    )


def _band_names(fields: dict[str, Any]) -> tuple[str, ...]:
    """STAC 1.1 lists them under ``bands``, and 1.0 under ``eo:bands``."""
    return tuple(
        str(band.get("eo:common_name") or band.get("common_name") or band.get("name")).lower()
        for band in fields.get("bands") or fields.get("eo:bands") or ()
    )


def _resolve(href: str, base: Path | Url) -> Path | Url:
    """An item on the web cannot point to a file on this computer."""
    if isinstance(base, Url):
        if (url := as_url(urljoin(base.address, href))) is None:
            raise ImageError(str(base), "its asset is not on the web", "download the item")
        return url
    return as_url(href) or base.parent / href
