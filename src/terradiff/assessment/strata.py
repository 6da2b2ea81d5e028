"""Dividing the observed ground into square plots, and drawing them at random by stratum."""

import math
from functools import lru_cache
from typing import Literal, get_args

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from terradiff import defaults
from terradiff.arrays import Integers
from terradiff.result.band import NOT_OBSERVED, Band
from terradiff.result.result import Result

Stratum = Literal["large", "doubtful", "mapped", "raised", "near", "quiet"]
"""A plot is of the first that fits it. It holds a large mapped change, one of low confidence, or
any; it has a pixel of raised confidence; it borders on a plot with a change; or none of these."""

STRATA: tuple[Stratum, ...] = get_args(Stratum)

SHARES = (0.12, 0.12, 0.32, 0.14, 0.12, 0.18)
"""Each stratum's, of the sample. One that runs out of plots leaves its share to the others."""

PLOT_SIDES_M = (64, 128, 256)
MOST_EMPTY_PER_MAPPED = 10

LARGE_M2 = 1000
SURE = 0.7
RAISED_PERCENT = 2


def usual_side(result: Result) -> int:
    """In pixels. Where change is rare, small plots see too little ground to bound the misses."""
    for metres in PLOT_SIDES_M:
        side = round(metres / result.grid.resolution)
        strata = stratify(result, side)
        empty = int(np.sum(strata > STRATA.index("mapped")))
        mapped = int(np.sum(strata >= 0)) - empty
        if empty <= max(MOST_EMPTY_PER_MAPPED * mapped, defaults.PLOTS):
            break
    return side


@lru_cache(1)  # It reads the whole confidence, and the side just chosen is the next to be drawn.
def stratify(result: Result, side: int) -> Integers:
    """(rows, cols) of plots of ``side`` pixels: an index of `STRATA`, or -1 if none is observed."""
    peaks = _peaks(result.confidence_band, side)
    large, doubtful, mapped = np.zeros((3, *peaks.shape), bool)
    changes = result.counted
    bounds = shapely.bounds(result.grid.to_pixels([change.geometry for change in changes]))
    for change, (left, top, right, bottom) in zip(changes, bounds.clip(min=0) / side, strict=True):
        plots = np.s_[int(top) : math.ceil(bottom), int(left) : math.ceil(right)]
        large[plots] |= change.area_m2 >= LARGE_M2
        doubtful[plots] |= change.confidence < SURE
        mapped[plots] = True
    near = ndimage.maximum_filter(mapped, size=3)
    strata = np.argmax([large, doubtful, mapped, peaks >= RAISED_PERCENT, near, peaks >= 0], axis=0)
    return np.where(peaks < 0, -1, strata)


def draw_plots(strata: Integers, seed: int, most: int) -> Integers:
    """(N, 2) of row and column, in an order of which every beginning is a stratified sample."""
    random = np.random.default_rng(seed)
    plots, turns = [], []
    for index, share in enumerate(SHARES):
        members = np.argwhere(strata == index)
        plots.append(random.choice(members, min(len(members), most), replace=False))
        # The jitter keeps the judge from learning which stratum comes next.
        ranks = np.arange(len(plots[-1]))
        turns.append((ranks + random.random(len(ranks))) / share)
    return np.concatenate(plots)[np.concatenate(turns).argsort()[:most]]


def _peaks(confidence: Band, side: int) -> NDArray[np.int16]:
    """Each plot's highest confidence in percent, or -1 if none of it is observed."""
    peaks = np.full([-(-length // side) for length in confidence.shape], -1, np.int16)
    for box, percents in confidence.pieces():
        values = np.where(percents == NOT_OBSERVED, np.int16(-1), percents)
        for axis, start in enumerate((box.row, box.col)):
            plots = np.arange(start, start + values.shape[axis]) // side
            values = np.maximum.reduceat(values, np.unique(plots, return_index=True)[1], axis)
        window = peaks[box.row // side :, box.col // side :][: len(values), : values.shape[1]]
        np.maximum(window, values, out=window)
    return peaks
