"""An XYZ, WMTS or WMS service, of which one extent at one zoom level stands for an image."""

import hashlib
import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from affine import Affine
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader, MemoryFile
from rasterio.windows import Window, from_bounds
from shapely import Geometry

from terradiff.arrays import Flags
from terradiff.errors import ImageError
from terradiff.geo.box import Box
from terradiff.geo.projection import metres_per_unit
from terradiff.imagery.sources import urls
from terradiff.imagery.sources.gdal import SETTINGS, GdalRaster, T, open_dataset, read_header
from terradiff.imagery.sources.raster import COLOURS, Values
from terradiff.imagery.sources.services.descriptions import TILE, describe
from terradiff.imagery.sources.urls import Url

MOST_TILES = 20_000
"""Of 256 pixels a side: about 330 km² at 0.5 m."""

_USUAL_M = 0.5
"""The pixel size that is sought before a model has been chosen."""
_COARSEST = 1.25
"""A level's pixel size over the wanted one, past which the next level is taken."""
_FALLBACKS = 2
"""How many coarser levels are tried, since an address does not say where its tiles end."""
_MOST_LEVELS = 32
_PROBES = 3
_MARGIN_M = 48
"""Around the extent, for the alignment and the resampling."""


class _Level(NamedTuple):
    options: dict[str, int]
    """With which GDAL opens it."""
    transform: Affine
    shape: tuple[int, int]


class TileService(GdalRaster):
    """It covers all that the service does, until `narrow` chooses the part to be read."""

    def __init__(self, url: Url) -> None:
        super().__init__(SETTINGS | {"GDAL_ENABLE_WMS_CACHE": "NO"})
        self._url, self._capabilities = url, MemoryFile(ext="xml")
        self._driver, self._description = describe(url, self._capabilities)
        self._options: dict[str, int] = {}
        self._origin = 0, 0
        with closing(self):
            self._use(self._describe)
        self.header = self.whole

    def narrow(self, area: Geometry, resolution: float | None) -> None:
        """To the bounds of ``area``, in its own CRS, with pixels of about so many metres."""
        centre = np.array(area.envelope.centroid.coords[0])
        # The middle of all that a WMS covers may be off the globe.
        scale = float(np.nan_to_num(metres_per_unit(self.whole.crs, centre).mean(), nan=1))
        sizes = [level.transform.a * scale for level in self._levels]
        first = max(0, sum(size <= _COARSEST * (resolution or _USUAL_M) for size in sizes) - 1)
        with closing(self):
            for level in self._levels[first : first + _FALLBACKS + 1]:
                self._choose(level, area.buffer(_MARGIN_M / scale).bounds)
                if self._probe():
                    return
        cause = "has no imagery in this area, at this resolution"
        raise ImageError(str(self._url), cause, "check the address, the layer and the extent")

    def read(self, bands: list[int], box: Box, shrink: int = 1) -> tuple[Values, Flags]:
        """A tile that the service lacks is transparent, and so absent."""
        height, width = self.header.shape_at(shrink)
        down, across = self.header.height / height, self.header.width / width
        top, left = self._origin[0] + box.row * down, self._origin[1] + box.col * across
        window = Window(left, top, box.width * across, box.height * down)
        rgba = self._use(lambda dataset: dataset.read(window=window, out_shape=(4, *box[2:])))
        return rgba[bands].transpose(1, 2, 0), rgba[3] > 127

    def _describe(self, dataset: DatasetReader) -> None:
        if dataset.subdatasets and not dataset.count:
            layers = sorted(set(re.findall(r',layer="?([^,"\n]+)', "\n".join(dataset.subdatasets))))
            remedy = f"add LAYER=NAME to the address's query, with one of {', '.join(layers[:20])}"
            raise ImageError(str(self._url), "has several layers", remedy)
        header, self.metadata = read_header(self._url, dataset)
        self.whole = replace(header, roles=COLOURS)
        self._levels = sorted(self._levels_of(dataset), key=lambda level: level.transform.a)

    def _levels_of(self, dataset: DatasetReader) -> Iterator[_Level]:
        yield _Level({}, dataset.transform, dataset.shape)
        # A WMTS's overviews lie up to a pixel off, where its zoom levels are exact.
        is_wmts = self._driver == "WMTS"
        for number in range(_MOST_LEVELS if is_wmts else len(dataset.overviews(1))):
            options = {"zoom_level" if is_wmts else "overview_level": number}
            with suppress(RasterioError), self._open(options) as level:
                if level.shape == dataset.shape:
                    return
                yield _Level(options, level.transform, level.shape)

    def _choose(self, level: _Level, bounds: tuple[float, ...]) -> None:
        options, transform, shape = level
        (top, bottom), (left, right) = from_bounds(*bounds, transform).toranges()
        box = Box(int(top), int(left), math.ceil(bottom - top), math.ceil(right - left))
        row, col, height, width = box.intersection(Box(0, 0, *shape)) or box
        if (tiles := math.ceil(height / TILE) * math.ceil(width / TILE)) > MOST_TILES:
            cause = f"the area spans {tiles:,} tiles, and the limit is {MOST_TILES:,}"
            raise ImageError(str(self._url), cause, "choose a smaller one with --aoi")
        self.close()
        self._options, self._origin = options, (row, col)
        transform @= Affine.translation(col, row)
        self.header = replace(self.whole, height=height, width=width, transform=transform)

    def _probe(self) -> bool:
        """Whether any of a few places has imagery. Their pixels stand for all in the checksum."""
        header, digest, is_seen = self.header, hashlib.sha256(), False
        shares = [(index + 0.5) / _PROBES for index in range(_PROBES)]
        for down, across in product(shares, shares):
            box = header.box.around(header.height * down, header.width * across, 8)
            values, present = self.read([0, 1, 2], box)
            digest.update(values.tobytes())
            is_seen |= bool(present.any())
        self.checksum = digest.hexdigest()
        return is_seen

    def _use(self, work: Callable[[DatasetReader], T]) -> T:
        """GDAL's drivers ask only once. A tile that keeps failing stops the run, which resumes."""
        for attempt in range(urls.RETRIES + 1):
            time.sleep(attempt and urls.FIRST_PAUSE * 2 ** (attempt - 1))
            try:
                return super()._use(work)
            except (RasterioError, CPLE_BaseError) as error:
                reason = str(urls.root_cause(error))
            # Outside the handler, so that no traceback holds GDAL's own message.
            found = re.search(r"HTTP (?:status|error) code ?: (\d+)", reason)
            if (status := int(found[1]) if found else 0) >= 400 and status not in urls.BUSY:
                break
        if status >= 400:
            raise self._url.refused(status)
        raise self._url.unreachable(" ".join(reason.split()))

    def _open(self, options: dict[str, int] | None = None) -> DatasetReader:
        return open_dataset(self._description, self._driver, **(options or self._options))
