"""An image on the web, of which GDAL fetches only the tiles that are read."""

import hashlib
import string
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from rasterio._err import CPLE_BaseError
from rasterio.enums import MaskFlags
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader

from terradiff.errors import ImageError
from terradiff.imagery.sources import urls
from terradiff.imagery.sources.gdal import (
    NO_SIDECARS,
    SETTINGS,
    GdalRaster,
    T,
    last_block_end,
    open_dataset,
    read_header,
)
from terradiff.imagery.sources.urls import Url
from terradiff.storage.files import changed_while_read

_SETTINGS = {
    **SETTINGS,
    **NO_SIDECARS,
    "GDAL_HTTP_TIMEOUT": urls.TIMEOUT,
    # GDAL does not retry the ranges that it fetches in parallel.
    "GDAL_HTTP_MULTIRANGE": "SERIAL",
    # Or else GDAL would remember a failure, or an old version, after the file is closed.
    "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/:/vsis3/:/vsigs/:/vsiaz/",
}
_PLAINLY = {
    "CPL_VSIL_CURL_USE_HEAD": "NO",
    **{f"{cloud}_NO_SIGN_REQUEST": "YES" for cloud in ("AWS", "GS", "AZURE")},
}
"""For servers that refuse HEAD, and public buckets, for which the user has no credentials."""
_TRIES = 3
"""GDAL asks a busy server again by itself, but gives up on an answer that breaks off."""


class _Answer(NamedTuple):
    """To a request for the first byte."""

    status: int
    version: str | None
    """The server's validator, which changes when the file is replaced."""


class WebRaster(GdalRaster):
    def __init__(self, url: Url) -> None:
        retries = {"GDAL_HTTP_MAX_RETRY": urls.RETRIES, "GDAL_HTTP_RETRY_DELAY": urls.FIRST_PAUSE}
        super().__init__(_SETTINGS | retries)
        self._url, self._directories = url, 0
        answer = self._ask()
        if answer and answer.status in urls.BUSY:
            raise url.refused(answer.status)
        self._version = answer.version if answer else None
        self.is_versioned = self._version is not None
        with closing(self):
            try:
                self._use(self._describe)
            except ImageError as error:
                self._settings |= _PLAINLY
                try:
                    self._use(self._describe)
                except ImageError:
                    raise error from None

    @cached_property
    def checksum(self) -> str:
        """Of its size, its length and a few pixels, since hashing all would fetch all."""
        header = self.header
        probe = header.box.around(header.height / 3, header.width / 3, 8)
        pixels = self.read(list(range(len(header.roles))), probe)[0].tobytes()
        return hashlib.sha256(f"{header.box} {self._length}".encode() + pixels).hexdigest()

    def require_unchanged(self) -> None:
        if self._version and self._is_replaced(self._ask()):
            raise changed_while_read(str(self._url))

    def _describe(self, dataset: DatasetReader) -> None:
        self.header, metadata = read_header(self._url, dataset)
        self.metadata = metadata + (self._version or "")
        self._length = last_block_end(dataset)

    def _use(self, work: Callable[[DatasetReader], T]) -> T:
        for _ in range(_TRIES):
            try:
                return super()._use(work)
            except (RasterioError, CPLE_BaseError) as error:
                reason = str(error.__cause__ or error)
            # Outside the handler, so that no traceback holds GDAL's own message.
            self._raise_known_cause()
        if "not recognized as" in reason:
            remedy = "give the address of one, or the https address of a STAC item"
            raise ImageError(str(self._url), "is not a GeoTIFF", remedy)
        raise self._url.unreachable(reason)

    def _open(self) -> DatasetReader:
        name = self._url.address
        if self._url.is_http:
            name = f"/vsicurl/{quote(name, string.punctuation)}"
        # Other formats can name further files and hosts to be read.
        dataset = open_dataset(name, "JP2OpenJPEG" if self._url.has_suffix(".jp2") else "GTiff")
        # If it fails to fetch a TIFF's later directories, GDAL goes on without mask or overviews.
        directories = len(dataset.overviews(1))
        directories += dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
        if directories < self._directories:
            dataset.close()
            raise RasterioError("its mask or its overviews did not arrive")
        self._directories = directories
        return dataset

    def _ask(self) -> _Answer | None:
        """None where only GDAL has the credentials, or the way through a proxy."""
        if self._url.is_http:
            headers = {"Range": "bytes=0-0", "Accept-Encoding": "identity"}
            with suppress(ImageError), self._url.get(**headers) as response:
                version = response.headers.get("ETag") or response.headers.get("Last-Modified")
                return _Answer(response.status_code, version if response.ok else None)
        return None

    def _is_replaced(self, answer: _Answer | None) -> bool:
        return bool(self._version and answer and answer.version not in (None, self._version))

    def _raise_known_cause(self) -> None:
        """GDAL's words seldom give it, so the server is asked."""
        url, answer = self._url, self._ask()
        if self._is_replaced(answer):
            raise changed_while_read(str(url))
        if answer and answer.status >= 400:
            raise url.refused(answer.status)
        if answer and answer.status != 206:
            raise ImageError(str(url), "its server does not send parts of files", "download it")
