"""``summary.json``: what was found, and all that is needed to repeat the run."""

from collections import Counter
from collections.abc import Sequence

from terradiff.language.claims import names_roads
from terradiff.language.kinds import DIRECTIONS, KINDS
from terradiff.notices import Notice, weighty
from terradiff.result.account import road_lengths
from terradiff.result.features import EVIDENCE, Change, Road, totals
from terradiff.result.footprints import footprint_sentence, status_counts
from terradiff.result.leads import permit_summary, zone_sentences
from terradiff.result.periods import by_period
from terradiff.result.result import Result
from terradiff.storage.documents import Document

FORMAT_VERSION = 1


def summarise(result: Result) -> Document:
    sites, provenance = result.sites, result.provenance
    permits = provenance.permits
    kinds = Counter(change.kind for change in result.changes)
    return {
        "format_version": FORMAT_VERSION,
        "caption": result.caption,
        "account": result.account,
        **tallies(result.counted),
        "kinds": {kind: kinds[kind] for direction in DIRECTIONS for kind in KINDS[direction]},
        "classes": {name: tallies(_of_class(result, name)) for name in result.classes},
        **({"roads": _road_tallies(result.roads)} if provenance.maps_roads else {}),
        "sites": {name: sum(site.evidence == name for site in sites) for name in EVIDENCE},
        **({"periods": _periods(result)} if provenance.is_timeline else {}),
        "observed_fraction": result.observed_fraction,
        **provenance.model_dump(mode="json"),
        **_by_weight(provenance.notices),
        "warnings": [notice.message for notice in weighty(result.notices)],
        "zones": [zone.properties for zone in result.zones],
        **(
            {"zone_account": " ".join(zone_sentences(result.zones, provenance))}
            if result.zones
            else {}
        ),
        **(_of_footprints(result) if result.old_footprints else {}),
        "kept_fields": list(result.kept_fields),
        **({"unexplained": permit_summary(result.zones, provenance, permits)} if permits else {}),
        **({"review": review_progress(result)} if result.review else {}),
    }


def _of_footprints(result: Result) -> Document:
    numbers = status_counts(result)
    return {"footprints": numbers, "footprint_account": footprint_sentence(numbers)}


def _by_weight(notices: Sequence[Notice]) -> Document:
    doubts = [each for each in notices if each.weight == "doubt"]
    return {
        "doubts": [{"cause": each.topic, "message": each.message} for each in doubts],
        "guesses": [
            {"topic": each.topic, "message": each.message, "warns": each.weight == "warning"}
            for each in notices
            # An earlier release's plain warnings, which were no guesses, have this topic.
            if each not in doubts and each.topic != "input"
        ],
    }


def _of_class(result: Result, name: str) -> list[Change | Road]:
    changes = (change for change in result.changes if change.class_name == name)
    return [*changes, *(result.roads if names_roads(name) else ())]


def _road_tallies(roads: Sequence[Road]) -> Document:
    return tallies(roads) | {"length_m": road_lengths(roads)}


def tallies(changes: Sequence[Change | Road]) -> Document:
    sums = totals(changes)
    return {
        "counts": {direction: sums[direction] for direction in DIRECTIONS},
        "area_m2": {direction: sums[f"{direction}_m2"] for direction in DIRECTIONS},
    }


def review_progress(reviewed: Result) -> Document:
    statuses, review = Counter(change.status for change in reviewed.changes), reviewed.review
    assert review
    return {
        "accepted": statuses["accepted"] + statuses["kept"],
        "rejected": len(review.rejected),
        "drawn": statuses["drawn"],
        "unreviewed": statuses["unreviewed"],
        "checked_m2": sum(area.area_m2 for area in review.checked),
    }


def _periods(result: Result) -> list[Document]:
    periods = by_period(result.counted, result.provenance.date_names)
    return [
        {
            **period._asdict(),
            **tallies(own),
            "doubtful": sum(bool(each.doubtful) for each in own),
            "observed_fraction": result.period_coverage.get(period),
        }
        for period, own in periods.items()
    ]
