"""The pictures that a STAC item, a search or a catalogue points to."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from terradiff.errors import ImageError
from terradiff.imagery.sources.raster import COLOURS, Header
from terradiff.imagery.sources.urls import TIMEOUT, Url, as_url, retries
from terradiff.language.phrases import some_of
from terradiff.storage.documents import Document
from terradiff.tabular.dates import Days, first_date

if TYPE_CHECKING:
    import pystac

MOST_ITEMS = 10_000

_FORMATS = re.compile("tif|jp2")
_OTHER_ROLES = re.compile(
    "thumbnail|overview|metadata|mask|cloud|snow|water|saturation|angle|azimuth|elevation|terrain"
)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)

Location = Path | Url


class Picture(NamedTuple):
    """One item's asset."""

    name: str
    location: Location
    bands: tuple[str, ...]
    date: Days | None

    def describe(self, header: Header) -> Header:
        """The item's word goes before the file's tags."""
        named = self.bands[: len(header.roles)]
        roles = named + header.roles[len(named) :] if set(named) >= set(COLOURS) else header.roles
        return replace(header, roles=roles, date=self.date or header.date)


def read_pictures(location: Location) -> list[Picture] | None:
    """None if what lies there is no JSON, and so may be an image."""
    try:
        if (found := _read(location)) is None:
            return None
        pictures = list(islice(_pictures_in(*found, {location}), MOST_ITEMS + 1))
    except _MALFORMED:
        pictures = []
    _require_few(location, len(pictures))
    if not pictures:
        remedy = "give an item, a collection, a search that finds some, or an image"
        raise ImageError(str(location), "holds no STAC item", remedy)
    return pictures


def _read(location: Location) -> tuple[Document, Location] | None:
    """A JSON document, and where it lies after any redirects."""
    if isinstance(location, Path):
        is_json = location.suffix.lower() in (".json", ".geojson") and location.is_file()
        return (json.loads(location.read_bytes()), location) if is_json else None
    if not location.is_http and location.has_suffix("json"):
        raise ImageError(str(location), "STAC is not read from buckets", "give its https address")
    if not location.is_http or location.has_suffix(".tif", ".tiff", ".jp2"):
        return None
    with location.get() as response:
        if not response.ok:
            raise location.refused(response.status_code)
        chunks = response.iter_content(1024)
        if b"{" not in (start := next(chunks, b""))[:4] + start.lstrip()[:1]:
            return None
        content = start + b"".join(chunks)
    return json.loads(content), location.join(response.url) or location


def _pictures_in(document: Document, place: Location, seen: set[Location]) -> Iterator[Picture]:
    if "features" in document:
        yield from (_picture(feature, place) for feature in _all_features(document, place))
    elif document["type"] == "Feature":
        yield _picture(document, place)
    else:
        for link in _links(document, "item", "child", "items"):
            if (target := _resolve(link["href"], document, place)) not in seen:
                seen.add(target)
                if (found := _read(target)) is None:
                    cause = f"links to {target}, which is missing or is not STAC"
                    raise ImageError(str(place), cause, "copy the whole catalogue")
                yield from _pictures_in(*found, seen)


def _all_features(page: Document, place: Location) -> Iterator[Document]:
    """Those of every page of a search. Some servers link to a next page even from the last."""
    matched = page.get("numberMatched") or page.get("context", {}).get("matched")
    _require_few(place, matched or 0)
    count, is_whole = 0, len(page["features"]) == matched
    for each in chain([page], () if is_whole else _later_pages(page, place)):
        count += len(each["features"])
        yield from each["features"]
    if count < (matched or 0):
        raise _cut_short(place, f"holds {count:,} of the {matched:,} items that its search found")


def _later_pages(page: Document, place: Location) -> Iterator[Document]:
    for link in _links(page, "next")[:1]:
        from pystac_client.exceptions import APIError
        from pystac_client.stac_api_io import StacApiIO

        url = _resolve(link.get("href", ""), page, place)
        # A link that is to be merged with the first request is of no use without that.
        if not isinstance(url, Url) or link.get("merge"):
            raise _cut_short(place, "is only the first page of a search")
        client = StacApiIO(link.get("headers"), timeout=TIMEOUT, max_retries=retries())
        try:
            yield from client.get_pages(url.address, link.get("method"), link.get("body"))
        except APIError as error:
            status = getattr(error, "status_code", None)
            raise url.refused(status) if status else url.unreachable(error) from None


def _cut_short(place: Location, cause: str) -> ImageError:
    return ImageError(str(place), cause, "raise the search's limit, or save all its items")


def _require_few(place: Location, count: int) -> None:
    if count > MOST_ITEMS:
        cause = f"has over {MOST_ITEMS:,} items"
        raise ImageError(str(place), cause, "search for those of your area and date")


def _links(document: Document, *relations: str) -> list[Document]:
    return [link for link in document.get("links", ()) if link["rel"] in relations]


def _picture(feature: Document, place: Location) -> Picture:
    import pystac  # Slow to import, and most comparisons do without it.

    try:
        item = pystac.Item.from_dict(feature)
    except (pystac.STACError, pystac.STACTypeError, *_MALFORMED) as error:
        cause = f"its feature {feature.get('id', 'with no id')} is no valid STAC item"
        raise ImageError(str(place), cause, "mend it or leave it out") from error
    images = [key for key, asset in item.assets.items() if _is_image(key, asset)]
    key = _visual_key(item, images, place)
    own, shared = item.assets[key].extra_fields, item.properties
    # STAC 1.1 has ``bands``. In 1.0, the item's ``eo:bands`` are those of all its assets together.
    inherited = shared if len(images) == 1 else {"bands": shared.get("bands")}
    return Picture(
        f"{item.id} ({key})",
        _resolve(feature["assets"][key]["href"], feature, place),
        _band_names(own) or _band_names(inherited),
        _taken(own) or _taken(feature["properties"]),
    )


def _is_visual(key: str, asset: "pystac.Asset") -> bool:
    return "visual" in (key, *(asset.roles or ()))


def _is_image(key: str, asset: "pystac.Asset") -> bool:
    is_other = _OTHER_ROLES.search(" ".join(asset.roles or ())) and not _is_visual(key, asset)
    return bool(_FORMATS.search((asset.media_type or asset.href).lower())) and not is_other


def _visual_key(item: "pystac.Item", images: list[str], place: Location) -> str:
    assets = item.assets
    visual = [key for key in images if _is_visual(key, assets[key])]
    visual.sort(key=lambda key: ("overview" in (assets[key].roles or ()), key != "visual"))
    coloured = [key for key in images if set(_band_names(assets[key].extra_fields)) >= set(COLOURS)]
    if keys := visual or coloured or images * (len(images) == 1):
        return keys[0]
    raise ImageError(
        str(place),
        f"its item {item.id} has no visual GeoTIFF among {some_of(assets) or 'its assets'}",
        "give the address of the asset itself, or join its bands with gdalbuildvrt -separate",
    )


def _band_names(fields: Document) -> tuple[str, ...]:
    return tuple(
        str(band.get("eo:common_name") or band.get("common_name") or band.get("name")).lower()
        for band in fields.get("bands") or fields.get("eo:bands") or ()
    )


def _taken(fields: Document) -> Days | None:
    start, end = (
        first_date([fields.get(f"{side}_datetime"), fields.get("datetime")])
        for side in ("start", "end")
    )
    return Days(start.first, end.last) if start and end else None


def _resolve(href: str, document: Document, place: Location) -> Location:
    """From the document's own address, unless the file lies beside a downloaded copy."""
    own = next((link["href"] for link in _links(document, "self")), "")
    if isinstance(place, Url):
        if (url := (place.join(own) or place).join(href)) is None:
            raise ImageError(str(place), "points to a file that is not on the web", "download it")
        return url
    uri = urlsplit(href).path if href.startswith("file:") else href
    paths = place.parent / href, place.parent / url2pathname(uri)
    origin = as_url(own)
    beside = next(filter(Path.is_file, paths), None)
    return as_url(href) or beside or (origin and origin.join(href)) or paths[1]
