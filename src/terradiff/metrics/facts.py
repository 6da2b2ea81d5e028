"""Is a caption right, where n-grams cannot tell? Claims against references, and against a mask."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from terradiff.arrays import Flags, Labels
from terradiff.metrics.claims import KIND_OF, Claims, Range
from terradiff.metrics.masks import label_objects
from terradiff.metrics.tally import Tally, combine, mean_tally

Verdicts = Mapping[str, bool | None]
"""Right or wrong about each fact; None where there is nothing to check."""

NOTICEABLE_SHARE = 0.005
"""The share of an image that an object covers before a caption must notice it: a small house in a
128 m tile. People pass over the slivers that a tile's edge cuts off."""

_OPPOSITE = {"top": "bottom", "bottom": "top", "left": "right", "right": "left"}


def check_facts(claims: Claims, references: Sequence[Claims], changed: bool) -> Verdicts:
    """A caption against those of the same pair. ``changed`` is the truth about the pair."""
    reports = [reference for reference in references if changed and reference.changed]
    return {
        "change": claims.changed == changed,
        "objects": _names_the_objects(claims, reports),
        "direction": _has_the_direction(claims, reports),
        "count": _has_the_count(claims, reports),
        "place": _has_the_place(claims, reports),
    }


def fact_tally(verdicts: Sequence[Verdicts]) -> Tally:
    """For each fact, the share of the pairs that could be checked which are right."""
    columns = {fact: np.array([each[fact] for each in verdicts], float) for fact in verdicts[0]}
    return combine([mean_tally(fact, column) for fact, column in columns.items()])


def _names_the_objects(claims: Claims, references: Sequence[Claims]) -> bool | None:
    votes = Counter(kind for reference in references for kind in reference.objects)
    if not votes:
        return None
    required = {kind for kind, count in votes.items() if count > len(references) / 2}
    return bool(claims.objects) and required <= claims.objects <= votes.keys()


def _has_the_direction(claims: Claims, references: Sequence[Claims]) -> bool | None:
    supported = {event for reference in references for event in reference.events}
    kinds = {kind for kind, _ in supported}
    checkable = {event for event in claims.events if event[0] in kinds}
    return checkable <= supported if checkable else None


def _has_the_count(claims: Claims, references: Sequence[Claims]) -> bool | None:
    counts = [reference.count for reference in references if reference.count]
    if not claims.count or not counts:
        return None
    return sum(_overlap(claims.count, count) for count in counts) >= len(counts) / 2


def _has_the_place(claims: Claims, references: Sequence[Claims]) -> bool | None:
    named = {place for reference in references for place in reference.places}
    if not claims.places or not named:
        return None
    denied = any(_OPPOSITE.get(place) in named for place in claims.places - named)
    return bool(claims.places & named) and not denied


def _overlap(one: Range, other: Range) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


@dataclass(frozen=True)
class Buildings:
    """The changed buildings in a mask."""

    count: Range
    """From the noticeable objects to all of them."""
    places: frozenset[str]
    """The parts of the image that they reach."""


@dataclass(frozen=True)
class Evidence:
    """What a mask shows, in the terms of a caption."""

    noticeable: bool
    """Whether it holds an object too large to pass over."""
    buildings: Buildings | None
    """None if the mask has no class for buildings, and so says nothing about them."""
    directions: frozenset[str] = frozenset()
    """``built`` and ``removed``, as far as they are known of its buildings."""


def read_evidence(
    mask: Labels,
    classes: Sequence[str],
    directions: Collection[str] = (),
    objects: NDArray[np.integer] | None = None,
) -> Evidence:
    """``classes`` names the mask's values from 1. ``objects`` numbers its objects, if known."""
    values = [k for k, name in enumerate(classes, start=1) if KIND_OF.get(name) == "building"]
    footprints = np.isin(mask, values)
    buildings = Buildings(_count(footprints, objects), _places_reached(footprints))
    noticeable = _count(mask > 0, objects)[0] > 0
    return Evidence(noticeable, buildings if values else None, frozenset(directions))


def contradictions(claims: Claims, evidence: Evidence) -> list[str]:
    """Each way in which a caption is plainly wrong about a mask, as a clause to show the user.

    A caption may speak of roads or trees that the mask has no class for, and need not mention
    everything that the mask shows.
    """
    if not claims.changed:
        missed = "says that nothing changed, but the mask shows a change"
        return [missed] if evidence.noticeable else []
    buildings = evidence.buildings
    if buildings is None or "building" not in claims.objects:
        return []
    if buildings.count[1] == 0:
        return ["says that a building changed, but the mask shows none"]
    found = []
    said = claims.directions("building")
    if evidence.directions and not said & evidence.directions:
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
