"""Where a review stands: its decisions, laid over the present result."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely import Geometry

from terradiff.review.decisions import Decision, History
from terradiff.review.matching import ObjectMatcher, Status, match_sites
from terradiff.survey.features import Change, Layers, Site, totals
from terradiff.survey.ground import Ground
from terradiff.survey.sites import MARGIN

_SITE_VERDICTS: dict[str, Status] = {"accept_site": "accepted", "reject_site": "rejected"}


@dataclass(frozen=True)
class Standing:
    """Only what differs from the result, so that it stays small however large that is."""

    history: History
    statuses: dict[str, Status]
    """By id, for each object that is not unreviewed."""
    added_changes: list[Change]
    added_sites: list[Site]
    """Around the added objects that lie in no site of the result."""
    captions: dict[int, str]
    site_statuses: dict[int, Status]
    """For sites that have no object to take a verdict."""
    checked: Geometry
    siteless: int
    """How many captions and verdicts are about sites that the result no longer has."""


class Overlay:
    """Lays any history over one result's layers."""

    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        self._matcher = ObjectMatcher(layers.changes)
        self._sites = shapely.STRtree([site.geometry for site in layers.sites])
        self._zones = shapely.STRtree([zone.geometry for zone in layers.zones])
        self._last_site = max((site.id for site in layers.sites), default=0)

    def standing(self, history: History) -> Standing:
        statuses, outlines = self._matcher.verdicts(history.decisions)
        changes, sites = self._place([self._change(outline) for outline in outlines])
        for change, outline in zip(changes, outlines, strict=True):
            statuses[change.id] = "drawn" if outline.kind == "draw" else "kept"

        notes = [each for each in history.decisions if each.kind in ("caption", *_SITE_VERDICTS)]
        matches = match_sites([*self._layers.sites, *sites], notes)
        placed = [(site, n) for site, n in zip(matches, notes, strict=True) if site is not None]
        captions = {site: note.caption for site, note in placed if note.kind == "caption"}
        return Standing(
            history,
            statuses,
            changes,
            sites,
            captions={site: caption for site, caption in captions.items() if caption},
            site_statuses={
                site: _SITE_VERDICTS[note.kind] for site, note in placed if note.kind != "caption"
            },
            checked=_checked_ground(history.decisions),
            siteless=matches.count(None),
        )

    def _change(self, outline: Decision) -> Change:
        zones = self._zones.query(outline.geometry.point_on_surface(), predicate="intersects")
        identity = outline.wkb + f"{outline.kind} {outline.class_name} {outline.direction}".encode()
        return Change(
            id=f"r{hashlib.sha256(identity).hexdigest()[:10]}",
            class_name=outline.class_name,
            direction=outline.direction,
            area_m2=true_area(outline.geometry, self._layers.ground),
            confidence=outline.confidence,
            site=0,
            zone=self._layers.zones[zones.min()].name if zones.size else None,
            geometry=outline.geometry,
        )

    def _place(self, changes: Sequence[Change]) -> tuple[list[Change], list[Site]]:
        """Put each object in a site that it touches, or else in a new one."""
        margin = MARGIN * abs(self._layers.ground.transform.a)
        placed, sites = [], list[Site]()
        for change in changes:
            touched = self._sites.query(change.geometry, predicate="intersects")
            if touched.size:
                site = self._layers.sites[touched.min()]
            else:
                site = Site(
                    id=self._last_site + len(sites) + 1,
                    caption="",
                    evidence="mask",
                    geometry=change.geometry.convex_hull.buffer(margin, quad_segs=2),
                    **totals([change]),
                )
                sites.append(site)
            placed.append(replace(change, site=site.id))
        return placed, sites


def true_area(geometry: Geometry, ground: Ground) -> float:
    """In square metres on the ground."""
    col, row = ~ground.transform @ geometry.centroid.coords[0]
    pixels = geometry.area / abs(ground.transform.determinant)
    return round(float(pixels * ground.pixel_areas(np.array([row]), np.array([col]))[0]), 1)


def polygons_in(geometry: Geometry) -> list[shapely.Polygon]:
    """Its parts that have an area."""
    return [part for part in shapely.get_parts(shapely.get_parts(geometry)) if part.area > 0]


def _checked_ground(decisions: Sequence[Decision]) -> Geometry:
    ground: Geometry = shapely.Polygon()
    for decision in decisions:
        if decision.kind == "check":
            ground = ground.union(decision.geometry)
        elif decision.kind == "uncheck":
            ground = ground.difference(decision.geometry)
    return ground
