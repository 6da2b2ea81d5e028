"""Bringing deep or dark values to the 8-bit look that the model was trained on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from terradiff.arrays import Flags, Floats, Rgb
from terradiff.imagery.sources.raster import Values
from terradiff.notices import Notice

_FULL_SCALES = (1, 255, 1023, 4095, 10_000, 65_535)
"""The usual values of white: a fraction, 8, 10 and 12 bits, scaled reflectance, and 16 bits."""

_PERCENTILES = (1, 50, 99)
_TYPICAL_LEVELS = (18, 90, 210)
"""Where those percentiles lie in a typical 8-bit aerial scene."""

_DARK, _BRIGHTENED = 90, 240
"""8-bit imagery whose brightest ground is below the first is scaled to bring it to the second."""
_MANY_LEVELS = 100


@dataclass(frozen=True)
class Stretch:
    """For each band, ``255 × ((value − black) / (white − black)) ** gamma``."""

    black: Floats
    white: Floats
    gamma: float = 1.0
    fitted: bool = False
    """Whether it follows from how bright the ground is, and not from a known scale."""

    @classmethod
    def between(cls, black: float, white: float, fitted: bool = False) -> Self:
        return cls(np.full(1, black, np.float32), np.full(1, white, np.float32), fitted=fitted)

    def notice(self, name: str) -> Notice:
        black, white = self.black.mean(), self.white.mean()
        shown = f"{name}: values from {black:.5g} to {white:.5g} are shown from black to white"
        advice = "Choose others with --stretch."
        return Notice("stretch", f"{shown}.", advice, "warning" if self.fitted else "note")

    def apply(self, values: Values) -> Rgb:
        """Stretch (..., bands). NaN becomes black."""
        with np.errstate(over="ignore", invalid="ignore"):
            levels = (values.astype(np.float32) - self.black) / (self.white - self.black)
        np.fmin(np.fmax(levels, 0, out=levels), 1, out=levels)
        if self.gamma != 1:
            levels **= self.gamma
        return (levels * 255 + 0.5).astype(np.uint8)


def fit_stretch(sample: Values) -> Stretch:
    """Fit to (N, bands) values that were drawn from the whole scene.

    A copy of an 8-bit picture, or any that is well exposed on a usual scale, is only divided by
    its scale. Raw sensor values and reflectance are stretched.
    """
    count = sample.shape[1]
    sample = sample.astype(np.float32) if sample.size else np.zeros((1, count), np.float32)
    if scale := _scale_of_copy(sample) or _full_scale(sample):
        return Stretch.between(0, scale)
    return _typical_exposure(sample)


def brighten(sample: Values) -> Stretch | None:
    """For 8-bit (N, bands) that use only their darkest levels. One gain keeps their colours."""
    brightest = np.percentile(sample, 99.9) if sample.size else _DARK
    if brightest >= _DARK:
        return None
    return Stretch.between(0, float(brightest) * 255 / _BRIGHTENED, fitted=True)


def level_range(samples: Iterable[Values]) -> tuple[float, float]:
    """The range of the distinct values, in which fill counts once however much there is of it.

    Samples are taken only until they show an ordinary 8-bit picture, or enough of a deeper one.
    """
    levels, count = np.empty(0), 0
    for sample in samples:
        count += sample.size
        if sample.dtype == np.uint8:
            levels = np.union1d(levels, np.flatnonzero(np.bincount(sample[::2].ravel())))
            if len(levels) > _MANY_LEVELS:
                return 0, 255
        else:
            levels = np.union1d(levels, sample[::2])
        if count >= 2**18 and len(levels) > 16:
            break
    if len(levels) < 2:
        return 0, 255
    low, high = np.percentile(levels, (5, 95)).tolist()
    return low, high


def has_texture(values: Values, present: Flags) -> bool:
    """Whether some square of 32 pixels has the grain of a photograph."""
    values, present = values[::4, ::4], present[::4, ::4]
    here, right, below = np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, :-1]
    differs = (values[here] != values[right]) & (values[here] != values[below])
    varied = differs.any(axis=2) & present[here] & present[right] & present[below]
    return bool((ndimage.uniform_filter(np.float32(varied), 7, mode="constant") > 0.6).any())


def _typical_exposure(sample: Floats) -> Stretch:
    low, middle, high = np.percentile(sample, _PERCENTILES, axis=0)
    # A band that is flat but for a few pixels has no spread of its own to go by.
    spread = np.where(high > low, high - low, max(float(np.ptp(sample)), float(high.max()), 1e-6))
    dark, grey, bright = np.array(_TYPICAL_LEVELS) / 255
    # Linear values put the median low between the extremes. Choose the gamma that lifts it.
    gammas = np.linspace(1, 0.45, 12)
    medians = (grey ** (1 / gammas) - dark ** (1 / gammas)) / (
        bright ** (1 / gammas) - dark ** (1 / gammas)
    )
    gamma = float(gammas[np.abs(medians - np.mean((middle - low) / spread)).argmin()])
    span = spread / (bright ** (1 / gamma) - dark ** (1 / gamma))
    black = low - span * dark ** (1 / gamma)
    return Stretch(black.astype(np.float32), (black + span).astype(np.float32), gamma, fitted=True)


def _scale_of_copy(sample: Floats) -> float | None:
    """The value of white, if the sample is 8-bit levels times one factor."""
    levels = np.unique(sample).astype(float)
    if not 32 <= len(levels) <= 256 or levels[0] < 0:
        return None
    steps = levels / np.median(np.diff(levels))
    is_copy = steps[-1] < 255.5 and np.abs(steps - steps.round()).max() < 0.05
    return 255 * levels[-1] / round(steps[-1]) if is_copy else None


def _full_scale(sample: Floats) -> int | None:
    """The usual scale on which the sample is a well-exposed picture, if there is one."""
    low, middle, high = np.percentile(sample, (0.1, 50, 99.9))
    # Resampling overshoots black and white a little.
    scale = next((scale for scale in _FULL_SCALES if high <= 1.05 * scale), None)
    if scale is None or low < -0.05 * scale:
        return None
    if low == high:
        return scale
    low, middle, high = low / scale, middle / scale, high / scale
    exposed = low <= 0.45 and middle >= 0.15 and high >= max(0.4, low + 0.2)
    return scale if exposed else None
