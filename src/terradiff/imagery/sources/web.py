"""A GeoTIFF on the web, of which GDAL fetches only the tiles that are read."""

import hashlib
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from rasterio.io import DatasetReader

from terradiff.imagery.sources.gdal import (
    NO_SIDECARS,
    SETTINGS,
    GdalRaster,
    last_block_end,
    open_dataset,
    read_header,
)
from terradiff.imagery.sources.handles import Handles
from terradiff.imagery.sources.urls import TIMEOUT, Url

T = TypeVar("T")

_SETTINGS = {
    **SETTINGS,
    **NO_SIDECARS,
    "GDAL_HTTP_TIMEOUT": TIMEOUT,
    # Or else GDAL would remember a failure, or an old version, after the file is closed.
    "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/:/vsis3/:/vsigs/:/vsiaz/",
}


class WebRaster(GdalRaster):
    def __init__(self, url: Url) -> None:
        self._url = url
        self._handles = Handles()
        self.files = []
        try:
            self._use(self._describe)
        finally:
            self.close()

    @cached_property
    def checksum(self) -> str:
        """Of its size, its length and a few pixels, since hashing all would fetch all."""
        header = self.header
        probe = header.box.around(header.height / 3, header.width / 3, 8)
        pixels = self.read(list(range(len(header.roles))), probe)[0].tobytes()
        return hashlib.sha256(f"{header.box} {self._length}".encode() + pixels).hexdigest()

    def _describe(self, dataset: DatasetReader) -> None:
        self.header, self.metadata = read_header(self._url, dataset)
        self._length = last_block_end(dataset)

    def _use(self, work: Callable[[DatasetReader], T]) -> T:
        address = self._url.address
        name = f"/vsicurl/{address}" if address.lower().startswith("http") else address

        def attempt() -> T:
            # Other formats can name further files and hosts to be read.
            with self._handles.borrowed(lambda: open_dataset(name, "GTiff"), _SETTINGS) as dataset:
                return work(dataset)

        return self._url.retrying(attempt)
