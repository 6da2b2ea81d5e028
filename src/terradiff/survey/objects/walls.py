"""Walls at right angles that fit a ring of points. Many rings are fitted at once, for speed."""

import numpy as np
import shapely
from numpy.typing import NDArray

from terradiff.arrays import Doubles, Integers

Points = NDArray[np.complex128]
"""(rings, points) of x + iy, so that turning is a product."""

Shapes = NDArray[np.object_]

MOST_WALLS = 60

_CHORD = 4
"""Over so many points, a staircase of pixels shows the direction of its wall."""


def fit_walls(points: Points, wall_costs: Doubles) -> tuple[Shapes, Doubles]:
    """For counter-clockwise rings: the rings of their walls, and the points' mean distances.

    A ring gets one more wall if that lowers its summed squared distance by its ``wall_costs``.
    """
    rings, total = np.arange(len(points))[:, None], points.shape[1]
    origins = points.mean(axis=1, keepdims=True)
    # The fourth power is the same for all four directions of a square building's walls.
    turn = _turn(np.roll(points, -_CHORD, axis=1) - points, 4)
    turned = (points - origins) * turn
    # The point that is furthest along a diagonal is a corner, so a wall starts there.
    first = (turned.real + turned.imag).round(6).argmax(axis=1, keepdims=True)
    turned = turned[rings, (first + np.arange(total)) % total]

    walls = _assign_walls(turned, wall_costs)
    counts, numbers = walls[:, -1:] + 1, np.arange(walls.max() + 1)
    centres = np.zeros((len(points), len(numbers)), complex)
    np.add.at(centres, (rings, walls), turned)
    centres /= (walls[:, None] == numbers[:, None]).sum(axis=2).clip(min=1)

    # Now that each point has its wall, all the walls together give the direction more exactly.
    offsets = (turned - centres[rings, walls]) * np.where(walls % 2, 1j, 1)
    tilt = _turn(offsets, 2)
    centres *= tilt
    last = centres[rings, (numbers - 1) % counts]
    corners = np.where(numbers % 2, centres.real + 1j * last.imag, last.real + 1j * centres.imag)
    corners, used = corners / (turn * tilt) + origins, numbers < counts
    fitted = shapely.linearrings(corners[used].real, corners[used].imag, indices=used.nonzero()[0])
    return fitted, np.sqrt(np.mean((offsets * tilt).imag ** 2, axis=1))


def _turn(vectors: Points, symmetry: int) -> Points:
    """What brings each ring's vectors onto the axes, where a ``symmetry``-th of a turn is none."""
    return np.exp(-1j * np.angle(np.sum(vectors**symmetry, axis=1, keepdims=True)) / symmetry)


def _assign_walls(points: Points, wall_costs: Doubles) -> Integers:
    """Each point's wall: runs along x and along y in turn, found by dynamic programming."""
    count, total = points.shape
    across = np.zeros((2, count, total + 1), np.float32)
    across[..., 1:] = points.imag, points.real
    sums, squares = across.cumsum(axis=2), np.square(across).cumsum(axis=2)
    stops = np.arange(total + 1)
    lengths = (stops[:, None] - stops).astype(np.float32)
    # errors[axis, ring, stop, start]: how far those points stray from one straight wall.
    errors = squares[..., None] - squares[..., None, :]
    errors -= np.square(sums[..., None] - sums[..., None, :]) / lengths.clip(min=1)
    errors += np.where(lengths < 2, np.float32(np.inf), 0)

    least = np.where(stops, np.float32(np.inf), np.zeros((count, 1), np.float32))
    best, counts, choices = np.full(count, np.inf), np.zeros(count, int), []
    for walls in range(1, MOST_WALLS + 1):
        costs = errors[(walls - 1) % 2] + least[:, None]
        choices.append(costs.argmin(axis=2))
        least = np.take_along_axis(costs, choices[-1][..., None], axis=2)[..., 0]
        if walls >= 4 and walls % 2 == 0:
            cost = least[:, -1] + walls * wall_costs
            counts[cost < best], best = walls, np.minimum(best, cost)
            if (best <= (walls + 2) * wall_costs).all():
                break

    assigned, stop = np.zeros((count, total), np.int64), np.full(count, total)
    for wall in reversed(range(1, counts.max())):
        stop = np.where(wall < counts, choices[wall][np.arange(count), stop], stop)
        assigned += stops[:-1] >= stop[:, None]
    return assigned
