"""Finding opaque cloud.

Cloud is pale and smooth where the other date is darker. So is a new white roof, but a roof
has straight sides, or is a sharp circle, and has vents and shadows about it.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from terradiff.arrays import Flags, Floats, PairWindow, Rgb, darkest_band, widened
from terradiff.geo.box import Box
from terradiff.imagery.resample import resize_pair

# Cloud is sought in pixels of one metre.
_COARSEST_VIEW = 4
_CONTEXT = 96
_LEAST_SIDE, _LEAST_AREA = 7, 500
_RIM = 10
_VEIL, _BUFFER = 24, 4
"""How far cloud is followed as it thins out, and what is hidden beyond that."""

# In grey levels.
_PALE, _PALE_IF_THIN = 170, 150
_LIFT = 25
"""By how much cloud is brighter than the other date's ground."""
_SMOOTH, _SOFT = 14, 8
"""The most variation within opaque cloud, and a slope that no building's edge has."""
_MARKS, _STANDS_OUT = 4, 55
"""The mean depth of small dark marks in a rim. Twice as much passes if the patch stands out."""

_SHAPELESS, _SQUARE = 0.3, 0.7


def find_clouds(
    pair: PairWindow, frame: Box, pixel_m: float, read: Callable[[int, int, int, int], PairWindow]
) -> tuple[Flags, Flags]:
    """The cloud on each date of a frame of the grid. ``read`` gives any other box of it."""
    before, after, observed = pair
    clear = np.zeros_like(observed)
    if pixel_m > _COARSEST_VIEW:
        return clear, clear
    # A glance spares most frames a look at their surroundings.
    shrink = math.ceil(_COARSEST_VIEW / pixel_m)
    earlier, later = (np.asarray(Image.fromarray(date).reduce(shrink)) for date in (before, after))
    hazy = [_is_hazy(earlier, later), _is_hazy(later, earlier)]
    if not any(hazy):
        return clear, clear
    around = frame.grown(math.ceil(_CONTEXT / pixel_m))
    shape = math.ceil(around.height * pixel_m), math.ceil(around.width * pixel_m)
    before, after, seen = resize_pair(read(*around), shape)
    spans = frame.within(around).slices
    under = np.ix_(*((np.r_[span] * pixel_m).astype(int) for span in spans))
    return (
        _cloud(before, after, seen)[under] & observed if hazy[0] else clear,
        _cloud(after, before, seen)[under] & observed if hazy[1] else clear,
    )


def _tones(rgb: Rgb, other: Rgb) -> tuple[Floats, Floats]:
    """The darkest band, and by how much it is above the other date's."""
    pale = darkest_band(rgb).astype(np.float32)
    return pale, pale - darkest_band(other)


def _is_hazy(rgb: Rgb, other: Rgb) -> bool:
    pale, lift = _tones(rgb, other)
    return bool(ndimage.minimum_filter((pale >= _PALE) & (lift >= _LIFT), 3).any())


def _cloud(rgb: Rgb, other: Rgb, observed: Flags) -> Flags:
    pale, lift = _tones(rgb, other)
    opaque = np.zeros_like(observed)
    white = ndimage.grey_opening(observed & (pale >= _PALE), _LEAST_SIDE)
    if all(patch.sum() < _LEAST_AREA for _, patch in _patches(white)):
        return opaque
    smooth = ndimage.morphological_gradient(ndimage.uniform_filter(pale, 2), 3) <= _SMOOTH
    for near, core in _patches(ndimage.grey_opening(white & smooth, _LEAST_SIDE)):
        if core.sum() >= _LEAST_AREA and lift[near][core].mean() >= _LIFT:
            opaque[near] |= core & _is_cloud(core, pale[near], observed[near])
    if not opaque.any():
        return opaque
    # Under a cloudy sky, any new white patch is a wisp unless it is plainly a roof.
    lifted = observed & (ndimage.uniform_filter(lift * observed, 5) >= _LIFT)
    beside = _near(opaque, _RIM)
    for near, wisp in _patches(ndimage.grey_opening(lifted & (pale >= _PALE_IF_THIN), 3)):
        slopes = _slopes(pale[near])[_rim(wisp, observed[near], 3)]
        opaque[near] |= wisp & (beside[near][wisp].any() or _squareness(slopes) <= _SQUARE)
    return _near(ndimage.binary_dilation(opaque, iterations=_VEIL, mask=lifted), _BUFFER)


def _patches(flags: Flags) -> Iterator[tuple[tuple[slice, ...], Flags]]:
    """Each patch, within its surroundings."""
    numbers, _ = ndimage.label(flags)
    for number, extent in enumerate(ndimage.find_objects(numbers), 1):
        near = widened(extent, _RIM)
        yield near, numbers[near] == number


def _is_cloud(core: Flags, pale: Floats, observed: Flags) -> bool:
    """Judge a smooth white patch by its rim."""
    inner, rim = _rim(core, observed, _RIM // 2), _rim(core, observed, _RIM)
    if not (inner.any() and (rim & ~inner).any()):
        return True
    white, slopes = pale[core].mean(), _slopes(pale)[inner]
    contrast, steepness = white - np.median(pale[rim & ~inner]), np.percentile(np.abs(slopes), 90)
    closed = ndimage.grey_closing(pale, 5)
    bright = rim & (closed >= white - 40)
    dark_marks = np.sum((closed - pale)[bright]) / max(bright.sum(), 1)
    if dark_marks > (2 * _MARKS if contrast >= _STANDS_OUT else _MARKS):
        return False
    soft = steepness <= max(_SOFT, 0.15 * contrast) and dark_marks <= _MARKS
    return bool(soft or (_squareness(slopes) <= _SHAPELESS and not _is_round(core)))


def _rim(patch: Flags, observed: Flags, width: int) -> Flags:
    return _near(patch, width) & ~patch & ndimage.minimum_filter(observed, 5)


def _slopes(pale: Floats) -> NDArray[np.complex64]:
    down, across = np.gradient(pale)
    return np.asarray(across + 1j * down, np.complex64)


def _squareness(slopes: NDArray[np.complex64]) -> float:
    """From 0 to 1. Sides at right angles add up when their directions are taken four times."""
    weights = np.abs(slopes) ** 2
    return float(abs(np.sum(weights * np.exp(4j * np.angle(slopes)))) / (weights.sum() + 1))


def _is_round(patch: Flags) -> bool:
    points = np.argwhere(patch)
    radius = np.hypot(*(points - points.mean(axis=0)).T).max()
    return bool(len(points) > 0.8 * math.pi * radius**2)


def _near(flags: Flags, reach: int) -> Flags:
    return ndimage.maximum_filter(flags, 2 * reach + 1)
