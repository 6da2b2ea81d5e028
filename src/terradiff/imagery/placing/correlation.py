"""The offset between two patches of one place, taken years apart.

Colours change with season and sensor, but roads, kerbs and roofs keep the direction of their
edges. So it is those directions that are correlated (Fitch et al., Orientation Correlation, 2002).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from terradiff.arrays import Flags, Floats, Rgb

_PEAK_RADIUS = 3
_NOISE = 2.0
"""A gradient, in grey levels across two pixels, that says nothing of the ground."""


class Match(NamedTuple):
    offset: complex
    """Where the earlier patch shows what the later one shows at 0: columns + rows × 1j."""
    distinctness: float
    """The best correlation over the best one elsewhere. 1 means that any offset would do."""


def match_patches(before: tuple[Rgb, Flags], after: tuple[Rgb, Flags], reach: int) -> Match | None:
    """Search up to ``reach`` pixels each way. Each patch comes with where it is observed."""
    earlier, later = _edge_directions(*before), _edge_directions(*after)
    if not (earlier.any() and later.any()):
        return None
    # Padding keeps one side of a patch from wrapping round onto the other.
    size = [-(-(side + reach) // 32) * 32 for side in later.shape]
    spectrum = np.fft.fft2(earlier, size) * np.fft.fft2(later, size).conj()
    lags = np.arange(-reach, reach + 1)
    surface = np.fft.ifft2(spectrum * _high_pass(size)).real[np.ix_(lags, lags)]
    row, col = (int(index) for index in np.unravel_index(surface.argmax(), surface.shape))
    if not (0 < row < 2 * reach and 0 < col < 2 * reach):
        return None
    elsewhere = np.hypot(*np.meshgrid(lags - lags[col], lags - lags[row])) > _PEAK_RADIUS
    across = lags[col] + _vertex(surface[row, col - 1 : col + 2])
    down = lags[row] + _vertex(surface[row - 1 : row + 2, col])
    rival = max(float(surface[elsewhere].max()), 1e-6)
    return Match(complex(across, down), float(surface[row, col]) / rival)


def resemblance(before: Rgb, after: Rgb, observed: Flags, reach: int) -> float:
    """The best correlation within ``reach`` pixels, in standard deviations of all offsets'."""
    earlier, later = (np.fft.fft2(_edge_directions(date, observed)) for date in (before, after))
    surface = np.fft.ifft2(earlier * later.conj()).real
    lags = np.arange(-reach, reach + 1)
    return float(surface[np.ix_(lags, lags)].max() / max(surface.std(), 1e-9))


def _edge_directions(rgb: Rgb, observed: Flags) -> NDArray[np.complex64]:
    """Each edge's angle, doubled so that a roof that turns from dark to light still matches."""
    grey = rgb @ np.full(3, 1 / 3, np.float32)
    gradient = (grey[1:-1, 2:] - grey[1:-1, :-2]) + 1j * (grey[2:, 1:-1] - grey[:-2, 1:-1])
    # The edge of a black margin belongs to the file and not to the ground.
    seen = observed & (grey > 0)
    usable = seen[1:-1, 2:] & seen[1:-1, :-2] & seen[2:, 1:-1] & seen[:-2, 1:-1]
    power = gradient.real**2 + gradient.imag**2
    if not power[usable].any():
        return np.zeros_like(gradient)
    directions = gradient**2 / (power + power[usable].mean() * 0.5 + _NOISE**2)
    return (directions - directions[usable].mean()) * usable


def _high_pass(size: list[int]) -> Floats:
    """Damps the broad ridges that long straight roads draw in the correlation."""
    down, across = (np.fft.fftfreq(side).astype(np.float32) for side in size)
    squared = down[:, None] ** 2 + across**2
    return squared / (squared + 0.05**2)


def _vertex(values: NDArray[np.floating]) -> float:
    """Where the parabola through three values peaks, from the middle one."""
    left, middle, right = values.tolist()
    curve = left - 2 * middle + right
    return 0.5 * (left - right) / curve if curve < 0 else 0.0
