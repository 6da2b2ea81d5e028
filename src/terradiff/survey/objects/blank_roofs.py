"""Blown-out roofs. Far from its eaves, the network has nothing to tell one by."""

import math
from dataclasses import replace

import numpy as np

from terradiff.arrays import BUILDING, CORE, HIDDEN, PairWindow, darkest_band
from terradiff.inference.results import Detection

BLOWN_OUT = 250
LEAST_SIDE_M = 16
"""The network sees all of a narrower roof."""

ENOUGH = 0.25
"""The share of a blank patch that must be mapped as built, or as removed, for all of it to be."""


def with_blank_roofs(found: Detection, pair: PairWindow, gsd: float) -> Detection:
    """A blank patch that only one date has is one surface, so it changed whole or not at all."""
    from scipy import ndimage

    if found.cover is None or not found.labels.any():
        return found
    blank = np.stack([darkest_band(date) >= BLOWN_OUT for date in pair[:2]])
    if np.count_nonzero(blank) * gsd**2 < LEAST_SIDE_M**2:
        return found
    blank = ndimage.grey_opening(blank, math.ceil(LEAST_SIDE_M / gsd), axes=(1, 2))
    labels, cover = found.labels.copy(), found.cover.copy()
    probability, built = found.probability.copy(), found.built.copy()
    for date, own in enumerate(blank & ~blank[::-1]):
        patches, count = ndimage.label(own)
        mapped = (found.labels > 0) & ((found.built > 0.5) == date)
        for patch in (patches == number for number in range(1, count + 1)):
            if mapped[patch].mean() >= ENOUGH:
                labels[patch], built[patch] = found.labels[patch].max(), date
                probability[patch] = found.probability[patch & mapped].mean()
                cover[date, BUILDING, patch] = cover[date, CORE, patch] = 1
                cover[date, HIDDEN:, patch] = 0
    return replace(found, labels=labels, probability=probability, built=built, cover=cover)
