"""The page's numbers. They are the reviewed result's, as the report's and the exports' are."""

from collections.abc import Sequence

from terradiff.language.phrases import format_area
from terradiff.parcels.shares import parts_by_zone
from terradiff.result.account import coverage_sentences
from terradiff.result.features import Change, Site, Zone, totals, totals_in_words
from terradiff.result.leads import reason_of
from terradiff.result.provenance import Provenance
from terradiff.result.summary import review_progress
from terradiff.review.session import Session
from terradiff.storage.documents import Document

_NOTHING = totals([])


def describe_totals(session: Session) -> Document:
    """Of the sites and zones, only those that the review has changed. A zone goes by its index."""
    state, found, reviewed = session.state(), session.result, session.reviewed()
    provenance = found.provenance
    before = {site.id: _sums(site) for site in found.sites}
    now = dict.fromkeys(before, _NOTHING) | {site.id: _sums(site) for site in reviewed.sites}
    added = objects_by_zone(found.zones, state.added_changes)
    return {
        "revision": state.history.revision,
        "scene": _in_words(totals(reviewed.counted), provenance),
        "progress": review_progress(reviewed),
        "sites": {
            site: _in_words(sums, provenance)
            for site, sums in now.items()
            if sums != before.get(site)
        },
        "zones": {
            index: zone_totals(zone, provenance) | {"added": added.get(index, [])}
            for index, (old, zone) in enumerate(zip(found.zones, reviewed.zones, strict=True))
            if index in added or _sums(zone) != _sums(old)
        },
    }


def site_totals(site: Site, provenance: Provenance) -> str:
    return _in_words(_sums(site), provenance)


def zone_totals(zone: Zone, provenance: Provenance) -> Document:
    units = provenance.units
    unexplained = format_area(zone.unexplained_m2, units) if zone.unexplained_m2 else None
    coverage = " ".join(coverage_sentences(zone.observed_fraction)).removesuffix(".")
    unseen = coverage if zone.observed_fraction else "not observed"
    return {
        "totals": " · ".join(filter(None, [_in_words(_sums(zone), provenance), unseen])),
        "unexplained": unexplained,
        "reason": reason_of(zone, units),
    }


def objects_by_zone(zones: Sequence[Zone], changes: Sequence[Change]) -> dict[int, list[str]]:
    """For the index of each zone that has a share in some, their ids."""
    return {at: [part.id for part in own] for at, own in parts_by_zone(zones, changes).items()}


def _sums(area: Site | Zone) -> Document:
    return {name: getattr(area, name) for name in _NOTHING}


def _in_words(sums: Document, provenance: Provenance) -> str:
    return " · ".join(totals_in_words(sums, provenance.units, provenance.is_inventory))
