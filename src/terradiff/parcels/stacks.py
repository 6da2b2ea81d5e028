"""Flats that a cadastre stacks on one outline."""

from collections import defaultdict

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

SAME_M = 0.3
"""Outlines whose extent, centre and size differ by no more than this are copies of one."""


def stacks_of(outlines: NDArray[np.object_], units_per_metre: float) -> list[list[int]]:
    """The outlines' indices, grouped by their piece of ground, in the order given."""
    centres = shapely.get_coordinates(shapely.centroid(outlines))
    marks = np.column_stack([shapely.bounds(outlines), centres, shapely.area(outlines) ** 0.5])
    # Counting in steps first keeps a tower of near copies from making a pair of every two.
    steps = np.rint(marks / (units_per_metre * SAME_M / 2))
    distinct, copy_of = np.unique(steps, axis=0, return_inverse=True)
    pairs = KDTree(distinct).query_pairs(2, p=np.inf, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(distinct),) * 2)
    stacks = defaultdict(list)
    for index, ground in enumerate(connected_components(links)[1][copy_of.ravel()].tolist()):
        stacks[ground].append(index)
    return list(stacks.values())
