"""Turning what a dataset labels, and what a trained model adds to it, into marks."""

from dataclasses import replace

import numpy as np
from scipy import ndimage, signal

from terradiff.arrays import BUILDING, CORE, ROAD, Flags, Floats
from terradiff.datasets.labels.footprints import Footprints, cores_of
from terradiff.survey.footprints.registering import REACH_M, RESTING_M2, WHOLE_STIFFNESS
from terradiff.training.data.examples import NO, UNLABELLED, YES, Crop, Marks

SURE = 0.2
"""A predicted probability this far from a half is taken as a full label."""

DOUBT = 0.1
"""A model with less doubt than this overrules a layer about a whole building."""


def unlabelled_cover(shape: tuple[int, ...]) -> Marks:
    return np.full((*shape[:2], 3), UNLABELLED, np.uint8)


def footprint_marks(footprints: Footprints) -> Marks:
    """(H, W, 3). A layer that is absent is unlabelled, except where the other one rules it out."""
    cover = unlabelled_cover(footprints.shape)
    buildings, cores, roads = footprints.buildings, footprints.cores, footprints.roads
    if roads is not None:
        cover[roads, : CORE + 1] = NO
        cover[..., ROAD] = YES * roads
    if buildings is not None and cores is not None:
        cover[buildings, ROAD] = NO
        cover[..., BUILDING], cover[..., CORE] = YES * buildings, YES * cores
    return cover


def reconciled(marks: Marks, roofs: Floats, gsd: float) -> Marks:
    """A layer's buildings, moved as a whole onto the ``roofs`` that a model sees, (H, W).

    A whole building that only one of the two has is left unlabelled, if the model is sure.
    """
    drawn, reach = marks[..., BUILDING] > UNLABELLED, round(REACH_M / gsd)
    fits = signal.correlate(np.pad(roofs, reach), drawn.astype(np.float32), "valid")
    offsets = np.indices(fits.shape).reshape(2, -1) - reach
    costs = WHOLE_STIFFNESS * gsd * np.hypot(*offsets) * (drawn.sum() + RESTING_M2 / gsd**2)
    shift, marks = offsets[:, (fits.ravel() - costs).argmax()], marks.copy()
    own = marks[..., : CORE + 1]
    own[:] = ndimage.shift(own, (*shift, 0), order=0, cval=UNLABELLED)
    drawn = own[..., BUILDING] > UNLABELLED
    for one, other, is_sure in (
        (drawn, roofs > DOUBT, drawn),
        (roofs > 0.5, drawn, roofs > 1 - DOUBT),
    ):
        objects, _ = ndimage.label(one)
        own[np.isin(objects, np.setdiff1d(objects[is_sure], objects[other])) & one] = UNLABELLED
    return marks


def with_changed_buildings(crop: Crop, changed: Flags, gsd: float) -> Crop:
    """Mark a building on the date that has it, with bare ground around it and on the other date."""
    covers = crop.before_cover.copy(), crop.after_cover.copy()
    for has, lacks, own in (
        (*covers, crop.built < UNLABELLED),
        (*covers[::-1], crop.built > UNLABELLED),
    ):
        if (buildings := changed & own).any():
            around = ndimage.binary_dilation(buildings, iterations=max(round(2 / gsd), 1))
            has[around & (has[..., BUILDING] <= UNLABELLED), : CORE + 1] = NO
            has[buildings] = YES, NO, NO
            has[cores_of(buildings, gsd), CORE] = YES
            lacks[buildings, : CORE + 1] = NO
    return replace(crop, before_cover=covers[0], after_cover=covers[1])


def with_predicted_cover(crop: Crop, cover: Floats, same_roads: bool) -> Crop:
    """Fill in the unlabelled marks from a model's probabilities, (2, 3, H, W).

    Where the labels say that nothing changed, each date learns from what both show.
    """
    cover, steady = cover.copy(), ~ndimage.binary_dilation(crop.labels > 0, iterations=3)
    for layer in (BUILDING, CORE, *[ROAD] * same_roads):
        both = np.sqrt(cover[:, layer].prod(axis=0))
        cover[:, layer] = np.where(steady, (cover[:, layer] + 3 * both) / 4, cover[:, layer])
    sureness = ((np.moveaxis(cover, 1, -1) - 0.5) / SURE).clip(-1, 1)
    predicted = (UNLABELLED + 127 * sureness).astype(np.uint8)
    before, after = (
        np.where(own == UNLABELLED, guess, own)
        for own, guess in zip((crop.before_cover, crop.after_cover), predicted, strict=True)
    )
    return replace(crop, before_cover=before, after_cover=after)


def with_predicted_direction(crop: Crop, built: Floats) -> Crop:
    """Give each change of no stated direction the one that a model sees in most of it."""
    objects, count = ndimage.label(crop.labels > 0)
    votes = np.bincount(objects.ravel(), built.ravel() - 0.5, count + 1)
    predicted = np.where(votes >= 0, YES, NO).astype(np.uint8)[objects]
    return replace(crop, built=np.where(crop.built == UNLABELLED, predicted, crop.built))
