"""Addresses on the web, whose secrets are never shown, and what their servers answer."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, quote, urlencode, urljoin, urlsplit

from terradiff.errors import ImageError

if TYPE_CHECKING:
    from requests import Response, Session
    from urllib3 import Retry

RETRIES, FIRST_PAUSE = 6, 0.5
"""The pauses double, so a busy server has about half a minute."""
TIMEOUT = 60
BUSY = (408, 429, 500, 502, 503, 504)
SERVICE_KEYS = (
    *("SERVICE", "VERSION", "LAYER", "LAYERS", "STYLE", "STYLES"),
    *("CRS", "SRS", "TILEMATRIXSET", "FORMAT"),
)
"""Those of a WMS's or a WMTS's query that choose the imagery. They hold no secret."""

_SCHEME = re.compile(r"(https?|s3|gs|az)://", re.IGNORECASE)
_SECRETS = re.compile(r"\?[^\s'\"]*=[^\s'\"]*|(?<=://)[^/\s]*@|(?<=Headers: ).*")


@dataclass(frozen=True, repr=False)
class Url:
    """It prints without what may be a secret: its password, and its query but for SERVICE_KEYS."""

    address: str

    def __repr__(self) -> str:
        place = _without_secrets(self.address.partition("?")[0])
        shown = {key: value for key, value in self.query.items() if key in SERVICE_KEYS and value}
        is_shown = shown and self.service
        return f"{place}?{urlencode(shown, safe=':,/', quote_via=quote)}" if is_shown else place

    @property
    def query(self) -> dict[str, str]:
        """With its keys in capitals."""
        return {key.upper(): value for key, value in parse_qsl(self.address.partition("?")[2])}

    @property
    def service(self) -> str:
        """XYZ, WMS or WMTS if it is a tile service's, and otherwise empty."""
        if not self.is_http:
            return ""
        if "{z}" in self.address:
            return "XYZ"
        named = self.query.get("SERVICE", "").upper()
        named = "WMTS" if self.has_suffix("wmtscapabilities.xml") else named
        return named if named in ("WMS", "WMTS") else ""

    def without(self, *keys: str) -> str:
        """The address, less these keys of its query. The rest stays as it was typed."""
        place, _, query = self.address.partition("?")
        kept = (each for each in query.split("&") if each.partition("=")[0].upper() not in keys)
        return f"{place}?{'&'.join(filter(None, kept))}".removesuffix("?")

    @property
    def is_http(self) -> bool:
        return self.address.lower().startswith("http")

    def has_suffix(self, *suffixes: str) -> bool:
        return self.address.partition("?")[0].lower().endswith(suffixes)

    def join(self, href: str) -> "Url | None":
        """Where a link leads, if that is on the web. A password holds for its own server alone."""
        here, there = urlsplit(self.address), urlsplit(address := urljoin(self.address, href))
        if (there.scheme, there.netloc) == (here.scheme, here.netloc.rpartition("@")[2]):
            address = address.replace(there.netloc, here.netloc, 1)
        return as_url(address)

    @contextmanager
    def get(self, **headers: str) -> Iterator["Response"]:
        """The answer, whatever its status. Its body is fetched only as it is read."""
        try:
            with _session().get(
                self.address, headers=headers, stream=True, timeout=TIMEOUT
            ) as response:
                yield response
        except (OSError, ValueError) as error:
            raise self.unreachable(root_cause(error)) from None

    def unreachable(self, reason: object) -> ImageError:
        """The run stops, so that it can resume. What is missing never becomes nodata."""
        return ImageError(
            str(self),
            f"could not be fetched ({_without_secrets(str(reason)).rstrip('.')})",
            "check the address and the connection, then run the same command to go on from here",
        )

    def refused(self, status: int) -> ImageError:
        if status in BUSY:
            return self.unreachable(f"its server keeps answering HTTP {status}")
        return ImageError(
            str(self),
            f"its server answers HTTP {status}",
            "check the address, and that any password or signature in it is still valid",
        )


def as_url(image: object) -> Url | None:
    if isinstance(image, str) and _SCHEME.match(image):
        return Url(image)
    return image if isinstance(image, Url) else None


def _without_secrets(text: str) -> str:
    return _SECRETS.sub("", text)


def retries() -> "Retry":
    """A search by POST changes nothing, so it too may be sent again."""
    from urllib3 import Retry

    return Retry(
        RETRIES,
        connect=2,
        other=0,
        allowed_methods=None,
        status_forcelist=BUSY,
        backoff_factor=FIRST_PAUSE,
        raise_on_status=False,
    )


@cache
def _session() -> "Session":
    import requests.adapters  # Slow to import, and most comparisons do without it.

    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retries()))
    return session


def root_cause(error: BaseException) -> BaseException:
    return root_cause(cause) if (cause := error.__cause__ or error.__context__) else error


def _censor(record: logging.LogRecord) -> bool:
    record.msg, record.args = _without_secrets(record.getMessage()), None
    return True


# These name the whole address in their messages.
for _logger in (
    *(f"rasterio.{module}" for module in ("_base", "_env", "_err", "_io")),
    *(f"urllib3.{module}" for module in ("connectionpool", "util.retry")),
    "pystac_client.stac_api_io",
):
    logging.getLogger(_logger).addFilter(_censor)
