"""Matching decisions to the objects and sites of the present result, by where they lie."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import shapely

from terradiff.review.decisions import Decision
from terradiff.survey.features import Change, Site

Status = Literal["unreviewed", "accepted", "rejected", "drawn", "kept", "replaced"]
"""``kept`` was accepted in an earlier run; ``replaced`` lies under a drawn or a kept outline."""

MOST = 0.5
"""The share of an area that has to be covered."""


class Verdicts(NamedTuple):
    statuses: dict[str, Status]
    """By id, for each of the model's objects that is not unreviewed."""
    outlines: list[Decision]
    """Drawn outlines, and accepted ones that the model no longer finds."""


class _Overlap(NamedTuple):
    change: str
    of_change: float
    of_outline: float


class ObjectMatcher:
    """An object takes the latest verdict that covers most of it, with one outline or several.

    So a verdict survives when another model moves, splits or joins the outlines. Only outlines of
    the same class and direction count.
    """

    def __init__(self, changes: Sequence[Change]) -> None:
        self._changes = changes
        self._tree = shapely.STRtree([change.geometry for change in changes])
        self._known: dict[Decision, list[_Overlap]] = {}

    def verdicts(self, decisions: Sequence[Decision]) -> Verdicts:
        judged = _latest(decisions, "accept", "reject")
        deciders = self._deciders(judged)
        statuses: dict[str, Status] = {
            change: "accepted" if judged[rank].kind == "accept" else "rejected"
            for change, rank in deciders.items()
        }
        kept = [
            decision
            for rank, decision in enumerate(judged)
            if decision.kind == "accept" and not self._has_heir(rank, judged, deciders)
        ]
        drawn = [each for each in _latest(decisions, "draw", "erase") if each.kind == "draw"]
        outlines = kept + drawn[::-1]
        for change in self._deciders(outlines):
            if statuses.get(change) != "rejected":
                statuses[change] = "replaced"
        return Verdicts(statuses, outlines)

    def _deciders(self, newest_first: Sequence[Decision]) -> dict[str, int]:
        """For each object, the place of the decision that brings one kind past most of it."""
        covered: dict[tuple[str, str], float] = {}
        deciders: dict[str, int] = {}
        for rank, decision in enumerate(newest_first):
            for change, share, _ in self._overlaps(decision):
                key = change, decision.kind
                covered[key] = covered.get(key, 0) + share
                if covered[key] > MOST:
                    deciders.setdefault(change, rank)
        return deciders

    def _has_heir(self, rank: int, judged: Sequence[Decision], deciders: dict[str, int]) -> bool:
        """Whether most of an accepted outline is objects that are accepted or judged since."""
        shares = (
            share
            for change, _, share in self._overlaps(judged[rank])
            if change in deciders
            and (deciders[change] < rank or judged[deciders[change]].kind == "accept")
        )
        return sum(shares) > MOST

    def _overlaps(self, decision: Decision) -> list[_Overlap]:
        if decision not in self._known:
            near = (self._changes[index] for index in self._tree.query(decision.geometry))
            self._known[decision] = [
                _overlap(change, decision.geometry)
                for change in near
                if (change.class_name, change.direction)
                == (decision.class_name, decision.direction)
            ]
        return self._known[decision]


def match_sites(sites: Sequence[Site], decisions: Sequence[Decision]) -> list[int | None]:
    """For each decision, the id of the site that shares the most with it, if any shares enough."""
    if not decisions:
        return []
    tree = shapely.STRtree([site.geometry for site in sites])
    matches: list[int | None] = []
    for outline in (decision.geometry for decision in decisions):
        likeness: dict[int, float] = {}
        for site in (sites[index] for index in tree.query(outline)):
            shared = site.geometry.intersection(outline).area
            if shared > MOST * min(site.geometry.area, outline.area):
                likeness[site.id] = shared / (site.geometry.area + outline.area - shared)
        matches.append(max(likeness, key=likeness.__getitem__, default=None))
    return matches


def _overlap(change: Change, outline: shapely.Geometry) -> _Overlap:
    if change.geometry.equals_exact(outline, 0):
        return _Overlap(change.id, 1, 1)
    shared = change.geometry.intersection(outline).area
    return _Overlap(change.id, shared / change.geometry.area, shared / outline.area)


def _latest(decisions: Sequence[Decision], *kinds: str) -> list[Decision]:
    """The last of these kinds of decision on each outline, newest first."""
    latest: dict[tuple[bytes, str, str], Decision] = {}
    for each in reversed(decisions):
        if each.kind in kinds:
            latest.setdefault((each.wkb, each.class_name, each.direction), each)
    return list(latest.values())
