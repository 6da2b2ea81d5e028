"""Finding fill that no tag marks: margins, missing tiles and stand-ins for nodata.

Fill is one colour, and so are a white roof and a black pond. It is told from them by its size, by
how far it runs along a sheet's edge, and by how abruptly it ends. Each answer depends only on the
place that was asked for, so every worker gives the same one.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import Protocol

import numpy as np
from scipy import ndimage

from terradiff.arrays import Flags, Floats, widened
from terradiff.imagery.pixels.sampling import Place, corners, patches
from terradiff.imagery.sources.raster import Raster, Values

Colour = tuple[float, ...]

_CONTEXT_M = 96
"""How far around a place its fill is followed."""
_MARGIN_M = 64
"""The length of a sheet's edge from which flat colour is a margin."""
_GAP_M2, _BLACK_GAP_M2 = 6000, 3000
"""The area from which flat colour is a gap: of any shape, and as a black rectangle."""
_PROBE_SPACING_M = 32
_RUN_M, _BLACK_OR_WHITE_RUN_M = 20, 8
"""The length of one colour along a probe that is worth a closer look."""

# In grey levels of an 8-bit picture.
_NOISE = 6
_PALE = 170
_RINGING = 32
_RINGING_PIXELS = 16
"""How far lossy compression spreads an edge."""


class Picture(Protocol):
    """What is needed of a mosaic."""

    sheets: list[Raster]
    gsd: float

    @property
    def is_photograph(self) -> bool: ...

    @property
    def levels(self) -> tuple[float, float]: ...

    def read_tagged(self, place: Place) -> tuple[Values, Flags]: ...


class FillFinder:
    def __init__(self, mosaic: Picture) -> None:
        self._mosaic = mosaic
        self.seen: set[Colour] = set()
        """The colours of the fill in all that was read so far."""

    def find(self, place: Place, values: Values, present: Flags) -> Flags:
        """Where the values that were read at a place are fill."""
        fill = np.zeros_like(present)
        if not (present.any() and self._mosaic.is_photograph):
            return fill
        for colour, found in chain(
            self._impossible(values, present),
            self._flat(place, values, lambda colour: colour in self._margin_colours),
        ):
            if (found & present).any():
                self.seen.add(colour)
                fill |= found
        return fill

    def _impossible(self, values: Values, present: Flags) -> Iterator[tuple[Colour, Flags]]:
        """Stand-ins such as -9999 lie so far from the picture's values that one pixel tells."""
        if values.dtype == np.uint8:
            return
        low, high = self._mosaic.levels
        first = values[..., 0]
        found = present & ((first < low - 3 * (high - low)) | (first > high + 3 * (high - low)))
        if found.any() and (found := found & (values == first[..., None]).all(axis=2)).any():
            yield tuple(values[found][0].tolist()), found

    @cached_property
    def _margin_colours(self) -> set[Colour]:
        """Those that are plainly fill somewhere, and so are fill wherever they meet an edge."""
        mosaic = self._mosaic
        return {
            colour
            for place in chain(corners(mosaic.sheets), patches(mosaic.sheets))
            for colour, found in self._flat(place, mosaic.read_tagged(place)[0], lambda _: False)
            if found.any()
        }

    def _flat(
        self, place: Place, values: Values, is_margin: Callable[[Colour], bool]
    ) -> Iterator[tuple[Colour, Flags]]:
        low, high = self._mosaic.levels
        level, pixel_m = (high - low) / 255, self._mosaic.gsd * place.shrink
        if not (colours := _suspects(values, level, pixel_m)):
            return
        around = place.box.grown(max(math.ceil(_CONTEXT_M / pixel_m), 2 * _RINGING_PIXELS))
        context = place._replace(box=around.intersection(place.whole) or place.box)
        values, present = self._mosaic.read_tagged(context)
        for colour in colours:
            flat = _FlatColour(colour, values, level, context, pixel_m)
            yield colour, flat.fill(present, is_margin)[place.box.within(context.box).slices]


class _FlatColour:
    """The patches of one colour in a part of a sheet."""

    def __init__(
        self, colour: Colour, values: Values, level: float, place: Place, pixel_m: float
    ) -> None:
        self._colour, self._pixel_m, self._shrink = colour, pixel_m, place.shrink
        self._black = not any(colour)
        self._white = values.dtype == np.uint8 and min(colour) == 255
        self._pale = values.dtype == np.uint8 and min(colour) >= _PALE
        self._extreme = self._black or self._white
        self._distance = _distance(values, colour, level)
        self._edges = _sheet_edges(place)

    def fill(self, present: Flags, is_margin: Callable[[Colour], bool]) -> Flags:
        numbers, _ = ndimage.label(self._distance <= _NOISE * self._extreme)
        areas = np.bincount(numbers.ravel()) * self._pixel_m**2
        suspect = {*np.flatnonzero(areas >= _BLACK_GAP_M2), *np.unique(numbers[self._edges > 0])}
        extents = ndimage.find_objects(numbers)
        fill = np.zeros_like(present)
        for number in suspect - {0}:
            near = widened(extents[number - 1], _RINGING_PIXELS + 4)
            patch, distance = numbers[near] == number, self._distance[near]
            crisp = _is_crisp(patch, distance)
            if crisp and present[near][patch].mean() < 0.5:
                continue  # It is tagged.
            if self._is_fill(patch, distance, self._edges[near][patch], crisp, is_margin):
                fill[near] |= self._with_fringe(patch, distance, crisp)
        return fill

    def _is_fill(
        self,
        patch: Flags,
        distance: Floats,
        edges: Values,
        crisp: bool,
        is_margin: Callable[[Colour], bool],
    ) -> bool:
        area, along_edge = patch.sum() * self._pixel_m**2, edges.sum() * self._pixel_m
        inner = distance[patch]
        exact, in_corner = np.mean(inner == np.median(inner)) > 0.7, edges.max() > 1
        if self._black:
            square = patch.sum() > 0.9 * patch.any(axis=0).sum() * patch.any(axis=1).sum()
            if (in_corner and exact) or (square and area >= _BLACK_GAP_M2):
                return True
        if not (crisp or (self._black and along_edge)) and self._fades(patch, distance):
            return False
        return bool(
            (along_edge >= _MARGIN_M and (exact or in_corner or along_edge >= 2 * _MARGIN_M))
            or (area >= _GAP_M2 and exact)
            or (self._white and in_corner and crisp)
            or (along_edge > 0 and area >= _BLACK_OR_WHITE_RUN_M and is_margin(self._colour))
        )

    def _fades(self, patch: Flags, distance: Floats) -> bool:
        """Whether it is only the flattest part of something real, such as a lake or a cloud."""
        beside, further = (distance[_ring(patch, gap)] for gap in (1, 8))
        if self._pale and further.size and np.median(beside) < 0.6 * np.median(further):
            return True
        gap, alike = (2, _RINGING) if self._extreme else (_RINGING_PIXELS, 2 * _NOISE)
        beyond = distance[_ring(patch, gap)]
        return bool(np.sum(beyond <= alike) > 0.25 * beyond.size)

    def _with_fringe(self, patch: Flags, distance: Floats, crisp: bool) -> Flags:
        """Compression and averaging mix fill into the ground beside it."""
        if crisp and self._shrink == 1:
            return patch
        steps = math.ceil(_RINGING_PIXELS / self._shrink / (2 if self._extreme else 1))
        tinged = ndimage.binary_dilation(patch, iterations=steps, mask=distance <= _RINGING)
        return ndimage.maximum_filter(patch if crisp else tinged, 3)


def _suspects(values: Values, level: float, pixel_m: float) -> list[Colour]:
    """The colours that run far along a few rows and columns. Most imagery has none."""
    step = math.ceil(_PROBE_SPACING_M / pixel_m)
    lines = (values[::step], values[-1], values[:, ::step].swapaxes(0, 1), values[:, -1])
    probe = np.concatenate([line.reshape(-1, values.shape[2]) for line in lines])
    extreme = np.zeros(len(probe), bool)
    for end in (0, 255) if values.dtype == np.uint8 else (0,):
        near = _distance(probe, (end,) * values.shape[2], level) <= _NOISE
        probe[near] = end
        extreme |= near
    starts = np.flatnonzero(np.r_[True, (probe[1:] != probe[:-1]).any(axis=1)])
    needed = np.where(extreme[starts], _BLACK_OR_WHITE_RUN_M, _RUN_M) / pixel_m
    long = np.diff(starts, append=len(probe)) >= np.maximum(needed, 4)
    return sorted(set(map(tuple, probe[starts[long]].tolist())))


def _distance(values: Values, colour: Colour, level: float) -> Floats:
    """In grey levels, in the band that differs most."""
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = [np.abs(values[..., band] - np.float32(own)) for band, own in enumerate(colour)]
        return np.maximum.reduce(gaps) / np.float32(level)


def _sheet_edges(place: Place) -> Values:
    """On how many edges of its sheet each pixel lies."""
    box, whole = place.box, place.whole
    rows, cols = (
        np.isin(np.arange(side.start, side.stop), (0, length - 1)).astype(np.uint8)
        for side, length in zip(box.slices, whole[2:], strict=True)
    )
    return rows[:, None] + cols


def _ring(patch: Flags, gap: int) -> Flags:
    return ndimage.maximum_filter(patch, 2 * gap + 5) & ~ndimage.maximum_filter(patch, 2 * gap + 1)


def _is_crisp(patch: Flags, distance: Floats) -> bool:
    """Whether it ends with no nearly equal colour on either side, as only lossless fill does."""
    outline = distance[ndimage.maximum_filter(patch, 3) & ~ndimage.minimum_filter(patch, 3)]
    return bool(np.sum((outline > 0) & (outline <= 2 * _NOISE)) <= 0.1 * outline.size)
