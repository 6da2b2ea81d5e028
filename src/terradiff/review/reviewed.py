"""The layers and the summary as a review leaves them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from terradiff.review.matching import Status
from terradiff.review.standing import Standing, polygons_in, true_area
from terradiff.review.stored import StoredResult
from terradiff.survey.account import disagreement_sentences, nothing_mapped, scene_account
from terradiff.survey.features import Change, Feature, Layers, Site, Zone, totals
from terradiff.survey.summary import Document, tallies
from terradiff.survey.zones import Outline, tally_zones


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewedChange(Change):
    status: Status
    caption: str
    """Its site's."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewedSite(Site):
    status: Status
    """``accepted`` once nothing in it is unreviewed."""
    model_caption: str


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckedArea(Feature):
    area_m2: float


@dataclass(frozen=True)
class Reviewed(Layers):
    """Its changes, sites and zones leave out what was rejected or replaced."""

    changes: tuple[ReviewedChange, ...]
    sites: tuple[ReviewedSite, ...]
    rejected: tuple[ReviewedChange, ...]
    checked: tuple[CheckedArea, ...]


def apply_review(result: StoredResult, standing: Standing) -> Reviewed:
    layers = result.layers
    sites = [*layers.sites, *standing.added_sites]
    captions = {site.id: site.caption for site in sites} | standing.captions
    changes = [
        ReviewedChange(
            **_values(change),
            status=standing.statuses.get(change.id, "unreviewed"),
            caption=captions.get(change.site, ""),
        )
        for change in (*layers.changes, *standing.added_changes)
    ]
    remaining = [each for each in changes if each.status not in ("rejected", "replaced")]
    return Reviewed(
        changes=tuple(remaining),
        sites=tuple(sorted(_sites(sites, remaining, standing), key=_changed_area, reverse=True)),
        zones=_zones(result, remaining),
        ground=layers.ground,
        rejected=tuple(each for each in changes if each.status == "rejected"),
        checked=tuple(
            CheckedArea(geometry=part, area_m2=true_area(part, layers.ground))
            for part in polygons_in(standing.checked)
        ),
    )


def summarise_review(result: StoredResult, reviewed: Reviewed) -> Document:
    """``summary.json`` with the reviewed numbers, and with what was decided under ``review``."""
    changes, sites, observed = reviewed.changes, reviewed.sites, result.summary["observed_fraction"]
    sentences = [] if changes else [nothing_mapped(result.classes)]
    sentences += scene_account(changes, sites, reviewed.ground, observed)
    outdated = disagreement_sentences(result.layers.sites)
    warnings = [warning for warning in result.summary["warnings"] if warning not in outdated]
    statuses = Counter(change.status for change in (*changes, *reviewed.rejected))
    return result.summary | {
        **tallies(reviewed),
        "account": " ".join(sentences),
        "zones": [zone.properties for zone in reviewed.zones],
        "warnings": warnings + disagreement_sentences(sites),
        "review": {
            "accepted": statuses["accepted"] + statuses["kept"],
            "rejected": statuses["rejected"],
            "drawn": statuses["drawn"],
            "unreviewed": statuses["unreviewed"],
            "checked_m2": sum(area.area_m2 for area in reviewed.checked),
        },
    }


def _sites(
    sites: Sequence[Site], changes: Sequence[ReviewedChange], standing: Standing
) -> Iterator[ReviewedSite]:
    members = defaultdict(list)
    for change in changes:
        members[change.site].append(change)
    for site in sites:
        own, evidence = members[site.id], site.evidence
        status = standing.site_statuses.get(site.id, "unreviewed")
        if own:
            status = "unreviewed" if any(c.status == "unreviewed" for c in own) else "accepted"
            evidence = "both" if evidence == "caption" or site.id in standing.captions else evidence
        elif evidence != "caption" or status == "rejected":
            continue
        values = _values(site) | totals(own)
        values.update(caption=standing.captions.get(site.id, site.caption), evidence=evidence)
        yield ReviewedSite(**values, status=status, model_caption=site.caption)


def _zones(result: StoredResult, changes: Sequence[Change]) -> tuple[Zone, ...]:
    zones = result.layers.zones
    if not zones:
        return ()
    outlines = [Outline(zone.name, zone.geometry) for zone in zones]
    observed = np.array([zone.observed_fraction for zone in zones])
    unplaced = [replace(change, zone=None) for change in changes]
    return tuple(tally_zones(outlines, unplaced, observed, result.classes)[0])


def _changed_area(site: Site) -> float:
    return site.built_m2 + site.removed_m2


def _values(feature: Feature) -> dict[str, Any]:
    return {field.name: getattr(feature, field.name) for field in fields(feature)}
