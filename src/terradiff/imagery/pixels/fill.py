"""Finding fill that no tag marks: margins, missing tiles and stand-ins for nodata.

Fill is one flat colour that reaches the edge of the data, or that no ground has. A blown-out roof
is flat too, so pale ground inside the picture is left to the model. Each answer depends only on
the place that was asked for, and not on how the picture is cut into sheets.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from terradiff.arrays import Flags, Floats, widened
from terradiff.imagery.pixels.sampling import Place
from terradiff.imagery.pixels.surroundings import Surroundings, View
from terradiff.imagery.sources.raster import Values

Colour = tuple[float, ...]

_CONTEXT_M, _PALE_CONTEXT_M = 96, 200
"""How far around a place its fill is followed. Pale colour that fills the second is no roof."""
_MARGIN_M = 64
"""The length of the data's edge from which flat colour is a margin."""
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


def impossible_fill(
    values: Values, present: Flags, levels: tuple[float, float]
) -> Iterator[tuple[Colour, Flags]]:
    """Stand-ins such as -9999 lie so far from the picture's ``levels`` that one pixel tells."""
    if values.dtype == np.uint8:
        return
    (low, high), first = levels, values[..., 0]
    found = present & ((first < low - 3 * (high - low)) | (first > high + 3 * (high - low)))
    if found.any() and (found := found & (values == first[..., None]).all(axis=2)).any():
        yield tuple(values[found][0].tolist()), found


def flat_fill(
    place: Place, values: Values, levels: tuple[float, float], gsd: float, near: Surroundings
) -> Iterator[tuple[Colour, Flags]]:
    """Each suspect colour of the values that were read at a place, and where it is fill."""
    low, high = levels
    level, pixel_m = (high - low) / 255, gsd * place.shrink
    for colour in _suspects(values, level, pixel_m):
        is_pale = min(colour) >= (_PALE if values.dtype == np.uint8 else low + _PALE * level)
        reach = (_PALE_CONTEXT_M if is_pale else _CONTEXT_M) / pixel_m
        around = place.box.grown(max(math.ceil(reach), 2 * _RINGING_PIXELS))
        view = near.view(place._replace(box=around))
        flat = _FlatColour(colour, is_pale, view, level, pixel_m, place.shrink)
        yield colour, flat.fill()[place.box.within(around).slices]


class _FlatColour:
    """The patches of one colour in a view."""

    def __init__(
        self, colour: Colour, is_pale: bool, view: View, level: float, pixel_m: float, shrink: int
    ) -> None:
        self._pale, self._view, self._pixel_m, self._shrink = is_pale, view, pixel_m, shrink
        self._black = not any(colour)
        # Deeper values are seldom lossy, and linear ones put every shadow near black.
        self._may_be_lossy = view.values.dtype == np.uint8
        self._white = self._may_be_lossy and min(colour) == 255
        self._extreme = self._may_be_lossy and (self._black or self._white)
        # NaN is neither near nor far, so ground beyond the data has no say.
        self._distance = np.where(view.covered, _distance(view.values, colour, level), np.nan)
        self._edges = _data_edges(view.covered)

    def fill(self) -> Flags:
        numbers, _ = ndimage.label(self._distance <= _NOISE * self._extreme)
        areas = np.bincount(numbers.ravel()) * self._pixel_m**2
        suspect = {*np.flatnonzero(areas >= _BLACK_GAP_M2), *np.unique(numbers[self._edges > 0])}
        extents = ndimage.find_objects(numbers)
        fill = np.zeros_like(self._view.present)
        for number in suspect - {0}:
            near = widened(extents[number - 1], _RINGING_PIXELS + 4)
            patch, distance = numbers[near] == number, self._distance[near]
            crisp = not self._may_be_lossy or _is_crisp(patch, distance)
            if crisp and self._view.present[near][patch].mean() < 0.5:
                continue  # It is tagged.
            if self._is_fill(patch, distance, self._edges[near][patch], crisp):
                fill[near] |= self._with_fringe(patch, distance, crisp)
        return fill

    def _is_fill(self, patch: Flags, distance: Floats, edges: Values, crisp: bool) -> bool:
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
            or (area >= (_PALE_CONTEXT_M**2 if self._pale else _GAP_M2) and exact)
            or (self._white and in_corner and crisp)
        )

    def _fades(self, patch: Flags, distance: Floats) -> bool:
        """Whether it is only the flattest part of something real, such as a lake or a cloud."""
        beside, further = (_ring(patch, distance, gap) for gap in (1, 8))
        if self._pale and further.size and np.median(beside) < 0.6 * np.median(further):
            return True
        gap, alike = (2, _RINGING) if self._extreme else (_RINGING_PIXELS, 2 * _NOISE)
        beyond = _ring(patch, distance, gap)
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


def _data_edges(covered: Flags) -> Values:
    """In how many of the two axes each pixel lies on the edge of the data."""
    down, across = (covered & ~ndimage.minimum_filter1d(covered, 3, axis) for axis in (0, 1))
    return down.astype(np.uint8) + across


def _ring(patch: Flags, distance: Floats, gap: int) -> Floats:
    """The distances of the ground that lies ``gap`` pixels from the patch."""
    outer, inner = (ndimage.maximum_filter(patch, 2 * gap + side) for side in (5, 1))
    return distance[outer & ~inner & ~np.isnan(distance)]


def _is_crisp(patch: Flags, distance: Floats) -> bool:
    """Whether it ends with no nearly equal colour on either side, as only lossless fill does."""
    outline = distance[ndimage.maximum_filter(patch, 3) & ~ndimage.minimum_filter(patch, 3)]
    outline = outline[~np.isnan(outline)]
    return bool(np.sum((outline > 0) & (outline <= 2 * _NOISE)) <= 0.1 * outline.size)
