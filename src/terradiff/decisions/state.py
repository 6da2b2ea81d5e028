"""Where a review stands: its decisions, laid over the present result."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import shapely
from shapely import Geometry

from terradiff.decisions.log import Decision, History, Span
from terradiff.decisions.matching import Amendment, ObjectMatcher, amendment, match_sites
from terradiff.result.features import SITE_MARGIN_M, Change, Site, Status, totals
from terradiff.result.result import Result

GONE = ("rejected", "replaced")
"""The statuses of objects that no longer count."""

_SITE_VERDICTS: dict[str, Status] = {"accept_site": "accepted", "reject_site": "rejected"}


@dataclass(frozen=True)
class ReviewState:
    """Only what differs from the result, so that it stays small however large that is."""

    history: History
    statuses: dict[str, Status]
    """By id, for each object that is not unreviewed."""
    amendments: dict[str, Amendment]
    """By id, for each object that was relabelled or has a note."""
    added_changes: list[Change]
    added_sites: list[Site]
    """Around the added objects that lie in no site of the result."""
    captions: dict[int, str]
    site_statuses: dict[int, Status]
    """For sites that have no object to take a verdict."""
    checked: Geometry
    siteless: int
    """How many captions and verdicts are about sites that the result no longer has."""
    objectless: int
    """How many relabellings and notes are about objects that it no longer has."""

    def amended(self, change: Change) -> Change:
        fields = self.amendments.get(change.id)
        return replace(change, **fields) if fields else change


class Overlay:
    """Lays any history over one result."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._dates = result.provenance.date_names
        self._matcher = ObjectMatcher(result.changes, self._dates)
        self._sites = shapely.STRtree([site.geometry for site in result.sites])
        self._zones = shapely.STRtree([zone.geometry for zone in result.zones])
        self._last_site = max((site.id for site in result.sites), default=0)
        self._numbers: dict[Decision, int] = {}
        self._numbered = 0

    def state(self, history: History) -> ReviewState:
        on_drawn, on_found = _amending(history.decisions)
        amendments = self._matcher.amendments(on_found)
        relabelled = {name for name, fields in amendments.items() if "direction" in fields}
        statuses, outlines = self._matcher.verdicts(history.decisions, relabelled)
        changes, sites = self._place(outlines, history)
        for change, outline in zip(changes, outlines, strict=True):
            statuses[change.id] = "drawn" if outline.kind == "draw" else "kept"
            if outline.kind == "draw" and (own := on_drawn[outline.wkb, outline.span]):
                amendments[change.id] = own
        kept = ObjectMatcher(
            [change for change in changes if statuses[change.id] == "kept"], self._dates
        )

        notes = [each for each in history.decisions if each.kind in ("caption", *_SITE_VERDICTS)]
        matches = match_sites([*self._result.sites, *sites], notes, self._dates)
        placed = [(site, n) for site, n in zip(matches, notes, strict=True) if site is not None]
        captions = {site: note.text for site, note in placed if note.kind == "caption"}
        return ReviewState(
            history,
            statuses,
            amendments | kept.amendments(on_found),
            changes,
            sites,
            captions={site: caption for site, caption in captions.items() if caption},
            site_statuses={
                site: _SITE_VERDICTS[note.kind] for site, note in placed if note.kind != "caption"
            },
            checked=_checked_ground(history.decisions),
            siteless=matches.count(None),
            objectless=sum(
                not (self._matcher.same_objects(each) or kept.same_objects(each))
                for each in on_found
            ),
        )

    def object_of(self, outline: Decision) -> Change:
        """What a drawn or a kept outline adds. Its id follows from the outline alone."""
        zones = self._zones.query(outline.geometry.point_on_surface(), predicate="intersects")
        identity = outline.wkb + f"{outline.kind} {outline.class_name} {outline.direction}".encode()
        if dated := self._dated(outline.span):
            identity += bytes(outline.span)
        return Change(
            id=f"r{hashlib.sha256(identity).hexdigest()[:10]}",
            class_name=outline.class_name,
            **amendment(outline),
            area_m2=self._result.grid.area_of(outline.geometry),
            confidence=outline.confidence,
            site=0,
            zone=self._result.zones[zones.min()].name if zones.size else None,
            geometry=outline.geometry,
            **dated,
        )

    def _dated(self, span: Span) -> dict[str, Any]:
        """The fields that an object or a site has in a timeline."""
        if "timeline" not in self._result.parts:
            return {}
        return {"last_before": self._dates[span.earlier], "first_after": self._dates[span.later]}

    def _place(
        self, outlines: Sequence[Decision], history: History
    ) -> tuple[list[Change], list[Site]]:
        """Put each object in a site that it touches, or else in a new one.

        Every outline that was ever added has a site's number set aside, so that no later decision
        gives that number to another place.
        """
        fresh, self._numbered = history.ever[self._numbered :], len(history.ever)
        for each in fresh:
            if each.kind == "draw" or (each.kind == "accept" and not self._matcher.is_found(each)):
                self._numbers.setdefault(each, len(self._numbers) + 1)
        grid = self._result.grid
        margin = SITE_MARGIN_M * abs(grid.transform.a) / grid.resolution
        placed, sites = [], list[Site]()
        for outline in outlines:
            change = self.object_of(outline)
            span = Span.of(change, self._dates)
            indices = sorted(self._sites.query(change.geometry, predicate="intersects"))
            touched = (self._result.sites[index] for index in indices)
            site = next((s for s in touched if span.overlaps(Span.of(s, self._dates))), None)
            if site is None:
                site = Site(
                    id=self._last_site + self._numbers.setdefault(outline, len(self._numbers) + 1),
                    caption="",
                    evidence="mask",
                    geometry=change.geometry.convex_hull.buffer(margin, quad_segs=2),
                    **totals([change]) | self._dated(span),
                )
                sites.append(site)
            placed.append(replace(change, site=site.id))
        return placed, sites


def _amending(
    decisions: Sequence[Decision],
) -> tuple[dict[tuple[bytes, Span], Amendment], list[Decision]]:
    """The amendment of each drawn outline, and the decisions that amend the model's objects."""
    on_drawn, on_found = dict[tuple[bytes, Span], Amendment](), []
    for decision in decisions:
        key = decision.wkb, decision.span
        if decision.kind == "draw":
            on_drawn[key] = {}
        elif decision.kind in ("relabel", "note"):
            if key in on_drawn:
                on_drawn[key].update(amendment(decision))
            else:
                on_found.append(decision)
    return on_drawn, on_found


def _checked_ground(decisions: Sequence[Decision]) -> Geometry:
    ground: Geometry = shapely.Polygon()
    for decision in decisions:
        if decision.kind == "check":
            ground = ground.union(decision.geometry)
        elif decision.kind == "uncheck":
            ground = ground.difference(decision.geometry)
    return ground
