"""Moving a layer's outlines, which are drawn at the walls, onto the roofs that an image shows."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry

from terradiff.arrays import Flags, Floats, Integers
from terradiff.geo.box import Box
from terradiff.geo.outlines import paint

REACH_M = 8
"""How far the layer moves as a whole, and how far each part then moves from that."""

NEIGHBOURHOOD_M = 15
"""Outlines this near move nearly alike, so a demolished one cannot slide onto the next roof."""

WHOLE_STIFFNESS, LOCAL_STIFFNESS = 0.002, 0.03
"""For each metre, a move must bring this share more of the outlines onto roofs."""

RESTING_M2 = 150
"""So much outline, of no roof, holds a layer or a neighbourhood where it is."""


def stencil(outline: Geometry, within: Box) -> tuple[Box, Flags]:
    """The pixels of an outline that reaches into a box, and the part of the box that they span."""
    left, top, right, bottom = map(int, np.floor(outline.bounds))
    box = Box(top, left, bottom - top + 1, right - left + 1).intersection(within) or within
    return box, paint([outline], box) > 0


def shifts_onto(roofs: Floats, frame: Box, outlines: Sequence[Geometry], gsd: float) -> Integers:
    """(N, 2): the columns and rows by which each outline moves. ``roofs`` covers the ``frame``."""
    from scipy import signal

    reach = 2 * round(REACH_M / gsd)
    padded, fits, areas = np.pad(roofs, reach), [], []
    for outline in outlines:
        box, inside = stencil(outline, frame)
        around = padded[box.grown(reach).within(frame.grown(reach)).slices]
        fits.append(signal.fftconvolve(around, inside[::-1, ::-1].astype("f"), "valid").ravel())
        areas.append(inside.sum())
    rows, cols = np.indices((2 * reach + 1,) * 2).reshape(2, -1) - reach
    fit, area = np.array(fits), np.array(areas)

    def best(weights: Floats, start: int, stiffness: float) -> Integers:
        metres = gsd * np.hypot(rows - rows[start], cols - cols[start])
        (near,) = np.nonzero(metres <= REACH_M + gsd / 2)
        shares = weights @ fit[:, near] / (weights @ area + RESTING_M2 / gsd**2)[:, None]
        return near[(shares - stiffness * metres[near]).argmax(axis=1)]

    (whole,) = best(np.ones((1, len(area)), "f"), len(rows) // 2, WHOLE_STIFFNESS)
    centres = shapely.get_coordinates(shapely.centroid(outlines)) @ [gsd, 1j * gsd]
    nearness = np.exp(-np.square(np.abs(centres[:, None] - centres) / NEIGHBOURHOOD_M) / 2)
    chosen = best(nearness.astype("f"), whole, LOCAL_STIFFNESS)
    return np.column_stack([cols[chosen], rows[chosen]])
