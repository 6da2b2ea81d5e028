"""One date's imagery as 8-bit RGB, and where it was observed."""

import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from terradiff import defaults
from terradiff.arrays import Flags, Rgb
from terradiff.imagery.pixels.fill import Colour, flat_fill, impossible_fill
from terradiff.imagery.pixels.radiometry import (
    Stretch,
    brighten,
    fit_stretch,
    has_texture,
    level_range,
)
from terradiff.imagery.pixels.reading import Reading
from terradiff.imagery.pixels.sampling import PATCH, Place, overviews, patches
from terradiff.imagery.pixels.surroundings import Surroundings
from terradiff.imagery.sources.bands import alpha_band, band_notices, colour_bands, is_transparency
from terradiff.imagery.sources.raster import Header, Raster, Values
from terradiff.imagery.sources.source import Source
from terradiff.notices import Notice

_MOST_OPEN_FILES = 24


class Mosaic:
    """Sheets that share one choice of bands and one stretch. A single file is one sheet."""

    def __init__(self, source: Source, reading: Reading | None = None) -> None:
        self.source = source
        self.sheets = sheets = source.joined
        self.gsd = defaults.GSD
        """Metres per pixel of the imagery itself. It is known once the mosaic has been placed."""
        self._reading = reading = reading or Reading()
        self._colours = {sheet: colour_bands(sheet.header, reading.bands) for sheet in sheets}
        self._deep = [sheet for sheet in sheets if sheet.header.dtype != np.uint8]
        self._surroundings = Surroundings(sheets, self._read_tagged)
        self._fills_seen: set[Colour] = set()
        self._open: dict[Raster, None] = {}
        self._counting = threading.Lock()

    @property
    def header(self) -> Header:
        return self.source.sheets[0].header

    def read(self, place: Place) -> tuple[Rgb, Flags]:
        """Part of a sheet, and where it holds imagery."""
        values, present = self._read_observed(place)
        header = place.sheet.header
        if header.palette is not None:
            rgba = header.palette.take(values[..., 0].astype(np.intp), axis=0, mode="clip")
            return rgba[..., :3], present & (rgba[..., 3] > 0)
        if values.shape[2] == 1:
            values = values.repeat(3, axis=2)
        if self._stretch is None or (self._deep and header.dtype == np.uint8):
            return values.astype(np.uint8, copy=False), present
        return self._stretch.apply(values), present

    def close(self) -> None:
        with self._counting:
            for sheet in self._open:
                sheet.close()
            self._open.clear()

    def notices(self) -> Iterator[Notice]:
        name, colours = self.source.name, self._colours[self.sheets[0]]
        yield from self.source.notices
        yield from band_notices(name, self.header, self._reading.bands)
        if (alpha := alpha_band(self.header, colours)) is not None:
            taken = "transparency" if self._alpha_is_transparency else "infrared, not transparency"
            yield Notice("alpha", f"{name}: band {alpha + 1} is taken as {taken}.", weight="note")
        if self._stretch is not None and self._reading.stretch is None:
            yield self._stretch.notice(name)

    def fill_notices(self) -> Iterator[Notice]:
        """One for each colour of fill in what has been read."""
        for colour in sorted(self._fills_seen):
            yield Notice(
                "fill",
                f"{self.source.name}: flat areas of ({', '.join(map('{:g}'.format, colour))}) "
                "are taken as fill, and are not observed.",
                "If they are ground, add --fill none.",
            )

    @cached_property
    def is_photograph(self) -> bool:
        """As against a drawing or a map, whose flat colours are all meant."""
        places = chain(patches(self.sheets), overviews(self.sheets))
        return self.header.palette is None and any(
            has_texture(*self._read_tagged(place)) for place in places
        )

    @cached_property
    def levels(self) -> tuple[float, float]:
        """About the least and the greatest value of the picture, whatever fill lies in it."""
        reads = map(self._read_tagged, chain(patches(self.sheets), overviews(self.sheets)))
        return level_range(values if seen.all() else values[seen] for values, seen in reads)

    def _read_observed(self, place: Place) -> tuple[Values, Flags]:
        values, present = self._read_tagged(place)
        if (fill := self._reading.fill) is None:
            present &= ~self._find_fill(place, values, present)
        elif fill != "none":
            present &= (values != fill).any(axis=2)
        return values, present

    def _find_fill(self, place: Place, values: Values, present: Flags) -> Flags:
        fill = np.zeros_like(present)
        if present.any() and self.is_photograph:
            flat = flat_fill(place, values, self.levels, self.gsd, self._surroundings)
            for colour, found in chain(impossible_fill(values, present, self.levels), flat):
                if (found & present).any():
                    self._fills_seen.add(colour)
                    fill |= found
        return fill

    def _read_tagged(self, place: Place) -> tuple[Values, Flags]:
        """The values as stored, and where nothing in the file marks them as missing."""
        colours = self._colours[place.sheet]
        values, present = self._read_bands(place, colours)
        if values.dtype.kind == "f":
            present &= np.isfinite(values).all(axis=2)
        alpha = alpha_band(place.sheet.header, colours)
        if alpha is not None and self._alpha_is_transparency:
            present &= self._read_bands(place, [alpha])[0][..., 0] > 0
        return values, present

    def _read_bands(self, place: Place, bands: list[int]) -> tuple[Values, Flags]:
        """Closes the sheet that has been unused for longest."""
        try:
            return place.sheet.read(bands, place.box, place.shrink)
        finally:
            with self._counting:
                self._open[place.sheet] = self._open.pop(place.sheet, None)
                if len(self._open) > _MOST_OPEN_FILES:
                    oldest = next(iter(self._open))
                    del self._open[oldest]
                    oldest.close()

    @cached_property
    def _stretch(self) -> Stretch | None:
        """None leaves 8-bit values as they are."""
        if self._reading.stretch is not None:
            return Stretch.between(*self._reading.stretch)
        if self._deep:
            return fit_stretch(self._sample(self._deep))
        if self.levels[1] < 255 and self.is_photograph:
            return brighten(self._sample(self.sheets))
        return None

    def _sample(self, sheets: list[Raster]) -> Values:
        """The values, (N, 3), of observed ground from all over the sheets. Black is left out."""

        def values_in(places: Iterable[Place]) -> Values:
            reads = map(self._read_observed, places)
            parts = [values[present & values.any(axis=2)] for values, present in reads]
            return np.concatenate([np.broadcast_to(part, (len(part), 3)) for part in parts])

        sample = values_in(patches(sheets))
        return sample if len(sample) >= PATCH**2 else values_in(overviews(sheets))

    @cached_property
    def _alpha_is_transparency(self) -> bool:
        bands = {sheet: alpha_band(sheet.header, self._colours[sheet]) for sheet in self.sheets}
        tagged = {sheet: band for sheet, band in bands.items() if band is not None}
        reads = (self._read_bands(place, [tagged[place.sheet]]) for place in patches(list(tagged)))
        return is_transparency(np.concatenate([values.ravel() for values, _ in reads]))
