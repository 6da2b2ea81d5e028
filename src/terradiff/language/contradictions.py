"""Whether a caption is true of a mask, and where it is plainly wrong about it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from terradiff.arrays import Flags, Labels, label_objects
from terradiff.language.claims import Claims, Range, building_labels
from terradiff.language.kinds import PARTS

NOTICEABLE_SHARE = 0.005
"""The share of an image that an object covers before a caption must notice it: a small house in a
128 m tile. People pass over the slivers that a tile's edge cuts off."""


@dataclass(frozen=True)
class Buildings:
    """The changed buildings in a mask."""

    count: Range
    """From the noticeable objects to all of them."""
    places: frozenset[str]
    """The parts of the image that they reach."""


@dataclass(frozen=True)
class MaskFacts:
    """What a mask shows, in the terms of a caption."""

    noticeable: bool
    """Whether it holds an object too large to pass over."""
    buildings: Buildings | None
    """None if the mask has no class for buildings, and so says nothing about them."""
    directions: frozenset[str] = frozenset()
    """``built`` and ``removed``, as far as they are known of its buildings."""
    kinds: frozenset[str | None] = frozenset()
    """Each building's kind of change, or None where that is not known."""


def read_mask_facts(
    mask: Labels,
    classes: Sequence[str],
    directions: Collection[str] = (),
    objects: NDArray[np.integer] | None = None,
    kinds: Collection[str | None] = (),
) -> MaskFacts:
    """``classes`` names the mask's values from 1. ``objects`` numbers its objects, if known."""
    values = building_labels(classes)
    footprints = np.isin(mask, values)
    buildings = Buildings(_count(footprints, objects), _places_reached(footprints))
    noticeable = _count(mask > 0, objects)[0] > 0
    return MaskFacts(
        noticeable, buildings if values else None, frozenset(directions), frozenset(kinds)
    )


def is_true(claims: Claims, shown: MaskFacts) -> bool:
    """Whether a caption has the direction, count, kind and place of the mask's buildings right.

    That is stricter than having no `contradictions`.
    """
    if contradictions(claims, shown):
        return False
    if shown.buildings is None:
        return True
    least, most = shown.buildings.count
    if "building" not in claims.objects:
        return not (least and claims.objects)  # Such as new houses that are called a car park.
    fewest, greatest = claims.count or (least, most)
    extents = {"part" if kind in PARTS else "whole" for kind in shown.kinds}
    knows_kinds = shown.kinds and None not in shown.kinds
    return (
        (fewest <= most and least <= greatest)
        and (not shown.directions or claims.directions("building") <= shown.directions)
        and (not knows_kinds or claims.extents <= extents)
    )


def contradictions(claims: Claims, shown: MaskFacts) -> list[str]:
    """Each way in which a caption is plainly wrong about a mask, as a clause to show the user.

    A caption may speak of roads or trees that the mask has no class for, and need not mention
    everything that the mask shows.
    """
    if not claims.changed:
        missed = "says that nothing changed, but the mask shows a change"
        return [missed] if shown.noticeable else []
    buildings = shown.buildings
    if buildings is None or "building" not in claims.objects:
        return []
    if buildings.count[1] == 0:
        return ["says that a building changed, but the mask shows none"]
    found = []
    said = claims.directions("building")
    if shown.directions and not said & shown.directions:
        found.append(f"says that buildings were {min(said)}, but the mask shows the opposite")
    if claims.count and _miscounts(claims.count, buildings.count):
        found.append(f"miscounts the buildings, of which the mask shows {buildings.count[1]:.0f}")
    if empty := claims.building_places - buildings.places:
        found.append(f"puts buildings at the {' '.join(sorted(empty))}, where the mask shows none")
    return found


def _miscounts(said: Range, seen: Range) -> bool:
    """Off by more than a factor of two plus one: buildings touch, and people count loosely."""
    return said[0] > 2 * seen[1] + 1 or seen[0] > 2 * said[1] + 1


def _count(changed: Flags, objects: NDArray[np.integer] | None) -> Range:
    numbered = label_objects(changed)[0] if objects is None else objects
    areas = np.bincount(numbered[changed])
    return int(np.sum(areas >= NOTICEABLE_SHARE * changed.size)), int(np.count_nonzero(areas))


def _places_reached(changed: Flags) -> frozenset[str]:
    height, width = changed.shape
    parts = {
        "top": changed[: (height + 1) // 2],
        "bottom": changed[height // 2 :],
        "left": changed[:, : (width + 1) // 2],
        "right": changed[:, width // 2 :],
        "centre": changed[height // 4 : height - height // 4, width // 4 : width - width // 4],
    }
    return frozenset(place for place, part in parts.items() if part.any())
