"""The rims that a leaning roof leaves. It gains on one side what it loses on the other."""

from dataclasses import replace

import numpy as np

from terradiff.arrays import BUILDING, Flags, label_objects, widened
from terradiff.inference.results import Detection

WIDEST_RIM_M = 10
"""A roof leans by up to 8 m, and its outline is not exact."""

REACH_M = 50
"""How far a roof is followed. In a long terrace, the other houses' errors would drown a wing."""

LEAST_GROWTH = 0.25
"""The share of its own area by which a part must make its building grow, or shrink."""


def without_rims(found: Detection, gsd: float) -> Detection:
    """Drop each narrow part of a standing building whose size stayed the same."""
    from scipy import ndimage

    if found.cover is None or not found.labels.any():
        return found
    roofs: Flags = found.cover[:, BUILDING] > 0.5
    labels, (objects, _) = found.labels.copy(), label_objects(found.labels > 0)
    for number, box in enumerate(ndimage.find_objects(objects), start=1):
        depth = ndimage.distance_transform_edt(objects[widened(box, 1)] == number).max()
        if 2 * depth * gsd > WIDEST_RIM_M:
            continue
        rows, cols = near = widened(box, round(REACH_M / gsd))
        own, (before, after) = objects[near] == number, roofs[:, rows, cols]
        blocks, _ = label_objects(before | after | own)
        roof, standing = blocks == blocks[own][0], before & after
        growth = np.count_nonzero(after & roof) - np.count_nonzero(before & roof)
        growth *= 1 if found.built[near][own].mean() > 0.5 else -1
        if (
            growth < LEAST_GROWTH * own.sum()
            and standing[own].mean() < 0.5  # Or it is a replacement.
            and standing[roof].sum() > own.sum()
        ):
            labels[near][own] = 0
    return replace(found, labels=labels)
