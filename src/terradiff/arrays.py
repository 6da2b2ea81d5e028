"""The NumPy arrays that cross module borders, and what counts as one object in them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rgb = NDArray[np.uint8]
"""An 8-bit colour image, (H, W, 3)."""

Labels = NDArray[np.uint8]
"""A mask, (H, W): 0 is unchanged, and k is the k-th change class, counted from 1."""

Numbers = NDArray[np.int32]
"""(H, W): each object's pixels hold its number, from 1."""

Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]

BUILDING, CORE, ROAD, HIDDEN = range(4)
"""The layers of a date's cover. A core is a building less its outer metre, which parts it from
its neighbours. Hidden ground lies under cloud, deep shadow, snow or fill."""

Shape = tuple[int, int]
"""(height, width)."""


class PairWindow(NamedTuple):
    """The same ground on both dates. What either date lacks is black in both."""

    before: Rgb
    after: Rgb
    observed: Flags


def darkest_band(image: Rgb) -> NDArray[np.uint8]:
    """(H, W). Many times faster than a minimum along so short an axis."""
    return np.minimum(np.minimum(image[..., 0], image[..., 1]), image[..., 2])


def widened(extent: tuple[slice, ...], margin: int) -> tuple[slice, ...]:
    return tuple(slice(max(side.start - margin, 0), side.stop + margin) for side in extent)


def label_objects(changed: Flags) -> tuple[Numbers, int]:
    """Number the objects from 1, and count them. Pixels that share an edge are one object."""
    from scipy import ndimage  # Slow to import, and scoring captions does without it.

    return ndimage.label(changed)


def number_objects(labels: Labels) -> Numbers:
    """Pixels of one class that share an edge are one object."""
    numbers = np.zeros(labels.shape, np.int32)
    for label in np.unique(labels[labels > 0]):
        own, _ = label_objects(labels == label)
        np.add(own, numbers.max(), out=numbers, where=own > 0)
    return numbers
