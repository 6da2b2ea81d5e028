"""Matching decisions to the objects and sites of the present result, by where they lie."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import shapely

from terradiff.decisions.log import Decision, Span
from terradiff.result.features import Change, Site, Status

MOST = 0.5
"""The share of an area that has to be covered."""


Amendment = dict[str, Any]
"""What the analyst corrected of one object, by the fields of `Change`."""

_STATUSES: dict[str, Status] = {"accept": "accepted", "reject": "rejected", "replace": "rejected"}


class Verdicts(NamedTuple):
    statuses: dict[str, Status]
    """By id, for each of the model's objects that is not unreviewed."""
    outlines: list[Decision]
    """Drawn outlines, and accepted ones that the model no longer finds."""


class _Overlap(NamedTuple):
    change: Change
    of_change: float
    of_outline: float


class ObjectMatcher:
    """An object takes the latest verdict that covers most of it, with one outline or several.

    So a verdict survives when another model moves, splits or joins the outlines. Only outlines of
    the same class, direction and time count. ``dates`` names those of a timeline.
    """

    def __init__(self, changes: Sequence[Change], dates: Sequence[str] = ()) -> None:
        self._changes, self._dates = changes, dates
        self._tree = shapely.STRtree([change.geometry for change in changes])
        self._known: dict[Decision, list[_Overlap]] = {}

    def verdicts(self, decisions: Sequence[Decision], relabelled: Collection[str] = ()) -> Verdicts:
        """The ``relabelled`` objects match in either direction, as the model's no longer counts."""
        judged = _latest(decisions, *_STATUSES)
        deciders = self._deciders(judged, relabelled)
        statuses = {change: _STATUSES[judged[rank].kind] for change, rank in deciders.items()}

        def has_heir(rank: int) -> bool:
            """Whether most of an accepted outline is objects that are accepted or judged since."""
            shares = (
                share
                for change, _, share in self._alike(judged[rank], relabelled)
                if statuses.get(change.id) == "accepted" or deciders.get(change.id, rank) < rank
            )
            return sum(shares) > MOST

        kept = [
            each for rank, each in enumerate(judged) if each.kind == "accept" and not has_heir(rank)
        ]
        drawn = [each for each in _latest(decisions, "draw", "erase") if each.kind == "draw"]
        outlines = kept + drawn[::-1]
        for change in self._deciders(outlines, relabelled):
            if statuses.get(change) != "rejected":
                statuses[change] = "replaced"
        # A mended object counts as rejected once every outline that took its place is erased.
        touched = {each.change.id for o in drawn for each in self._overlaps(o) if each.of_change}
        for change in touched & deciders.keys():
            if judged[deciders[change]].kind == "replace":
                statuses[change] = "replaced"
        return Verdicts(statuses, outlines)

    def is_found(self, decision: Decision) -> bool:
        """Whether its outline is exactly that of an object."""
        return any(each.of_change == each.of_outline == 1 for each in self._alike(decision, ()))

    def same_objects(self, decision: Decision) -> list[Change]:
        """Those of its class that share most of the smaller with it, in either direction."""
        return [change for change, *shares in self._overlaps(decision) if max(shares) > MOST]

    def amendments(self, decisions: Sequence[Decision]) -> dict[str, Amendment]:
        """By id. Each decision is a relabelling or a note, and the latest counts."""
        found: dict[str, Amendment] = {}
        for decision in decisions:
            for change in self.same_objects(decision):
                found.setdefault(change.id, {}).update(amendment(decision))
        return found

    def _deciders(
        self, newest_first: Sequence[Decision], relabelled: Collection[str]
    ) -> dict[str, int]:
        """For each object, the place of the decision that brings one kind past most of it."""
        covered: dict[tuple[str, str], float] = {}
        deciders: dict[str, int] = {}
        for rank, decision in enumerate(newest_first):
            for change, share, _ in self._alike(decision, relabelled):
                key = change.id, decision.kind
                covered[key] = covered.get(key, 0) + share
                if covered[key] > MOST:
                    deciders.setdefault(change.id, rank)
        return deciders

    def _alike(self, decision: Decision, relabelled: Collection[str]) -> list[_Overlap]:
        return [
            each
            for each in self._overlaps(decision)
            if each.change.direction == decision.direction or each.change.id in relabelled
        ]

    def _overlaps(self, decision: Decision) -> list[_Overlap]:
        if decision not in self._known:
            near = (self._changes[index] for index in self._tree.query(decision.geometry))
            self._known[decision] = [
                _overlap(change, decision.geometry)
                for change in near
                if change.class_name == decision.class_name
                and decision.span.overlaps(Span.of(change, self._dates))
            ]
        return self._known[decision]


def amendment(decision: Decision) -> Amendment:
    if decision.kind == "note":
        return {"note": decision.text or None}
    return {"direction": decision.direction, "kind": decision.text or None}


def match_sites(
    sites: Sequence[Site], decisions: Sequence[Decision], dates: Sequence[str] = ()
) -> list[int | None]:
    """For each decision, the id of the site that shares the most with it, if any shares enough."""
    if not decisions:
        return []
    tree = shapely.STRtree([site.geometry for site in sites])
    matches: list[int | None] = []
    for outline, span in ((decision.geometry, decision.span) for decision in decisions):
        likeness: dict[int, float] = {}
        for site in (sites[index] for index in tree.query(outline)):
            shared = site.geometry.intersection(outline).area
            is_then = span.overlaps(Span.of(site, dates))
            if is_then and shared > MOST * min(site.geometry.area, outline.area):
                likeness[site.id] = shared / (site.geometry.area + outline.area - shared)
        matches.append(max(likeness, key=likeness.__getitem__, default=None))
    return matches


def _overlap(change: Change, outline: shapely.Geometry) -> _Overlap:
    if change.geometry.equals_exact(outline, 0):
        return _Overlap(change, 1, 1)
    shared = change.geometry.intersection(outline).area
    return _Overlap(change, shared / change.geometry.area, shared / outline.area)


def _latest(decisions: Sequence[Decision], *kinds: str) -> list[Decision]:
    """The last of these kinds of decision on each outline, newest first."""
    latest: dict[tuple[bytes, str, str, Span], Decision] = {}
    for each in reversed(decisions):
        if each.kind in kinds:
            latest.setdefault((each.wkb, each.class_name, each.direction, each.span), each)
    return list(latest.values())
