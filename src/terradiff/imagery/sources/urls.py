"""Addresses on the web, whose secrets are never shown, and reads that may have to be retried."""

import logging
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from typing import TypeVar

from rasterio.errors import RasterioError

from terradiff.errors import ImageError

T = TypeVar("T")

PAUSES = (0.5, 2.0, 5.0)
"""Seconds to wait before each further try."""
TIMEOUT = 60

_SCHEME = re.compile(r"(https?|s3|gs|az)://", re.IGNORECASE)
_SECRETS = re.compile(r"\?[^\s'\"]*=[^\s'\"]*|(?<=://)[^/\s]*@")
_REFUSED = re.compile(r"HTTP (Error|response code:) 4(?!08|29)|not recognized as|not supported")


@dataclass(frozen=True, repr=False)
class Url:
    """It prints without its query and its password, either of which may be a secret."""

    address: str

    def __repr__(self) -> str:
        return _without_secrets(self.address.partition("?")[0])

    def retrying(self, fetch: Callable[[], T]) -> T:
        """What fails for good stops the run, so that it can resume. It never becomes nodata."""
        pauses = iter(PAUSES)
        while True:
            try:
                return fetch()
            except (RasterioError, OSError, HTTPException) as error:
                reason = str(error.__cause__ or error).replace(self.address, str(self))
            # Outside the handler, so that no traceback holds the library's own message.
            reason = _without_secrets(reason).rstrip(".")
            if _REFUSED.search(reason):
                raise ImageError(
                    str(self),
                    f"cannot be read ({reason})",
                    "give the address of a cloud-optimised GeoTIFF or a STAC item, "
                    "with a signature that is still valid if it needs one",
                )
            if (pause := next(pauses, None)) is None:
                raise ImageError(
                    str(self),
                    f"could not be fetched in {len(PAUSES) + 1} tries ({reason})",
                    "check the connection, then run the same command to go on from here",
                )
            time.sleep(pause)


def as_url(image: object) -> Url | None:
    if isinstance(image, str) and _SCHEME.match(image):
        return Url(image)
    return image if isinstance(image, Url) else None


def _without_secrets(text: str) -> str:
    return _SECRETS.sub("", text)


def _censor(record: logging.LogRecord) -> bool:
    record.msg, record.args = _without_secrets(record.getMessage()), None
    return True


# Rasterio passes GDAL's messages, which name the whole address, on to these loggers.
for _module in ("_base", "_env", "_err", "_io"):
    logging.getLogger(f"rasterio.{_module}").addFilter(_censor)
