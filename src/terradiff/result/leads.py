"""The parcels that call for a visit, and what is said about them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

from terradiff.language.phrases import count, format_area, headline, listed, shorten, some_of
from terradiff.notices import Notice
from terradiff.result.features import Reason, Zone
from terradiff.result.periods import WHOLLY
from terradiff.result.provenance import PermitRecord, Provenance
from terradiff.storage.documents import Document

MARGIN_M, MARGIN_SHARE = 1.5, 0.1
"""By how much a mapped roof may exceed its floor: on each side, for the eaves and the outline's
error, and in proportion, for walls and for a plan that is not square."""

CUT_SHORT = "cut_short"
"""The topic of a notice that a download may lack rows. It heads the leads."""
PAGE_ROWS = (1000, 2000)
"""What Socrata and ArcGIS portals send unless they are asked for more."""


def judge(zone: Zone, built_m2: float, buildings: int) -> tuple[float | None, Reason | None]:
    """How much of this building on the zone no permit explains, and why it is a lead if it is."""
    if zone.permits is None:
        return None, None
    if built_m2 and not zone.permits:
        return built_m2, "other_permit" if zone.permit_list else "no_permit"
    if zone.permitted_m2:
        side = math.sqrt(zone.permitted_m2 * (1 + MARGIN_SHARE))
        if built_m2 > (side + 2 * MARGIN_M * math.sqrt(max(buildings, 1))) ** 2:
            return round(built_m2 - zone.permitted_m2, 1), "larger_than_permit"
    return 0.0, None


def reason_of(zone: Zone, units: str) -> str | None:
    """In words, if it is a lead."""
    if not zone.unexplained_m2:
        return None
    if zone.reason == "larger_than_permit":
        return f"Larger than the {format_area(zone.permitted_m2 or 0, units)} permitted"
    return "No permit that counts" if zone.permit_list or not zone.reason else "No permit"


def unexplained(zones: Iterable[Zone]) -> list[Zone]:
    """The leads: the open ones, and then the closed, each largest first."""
    leads = (zone for zone in zones if zone.unexplained_m2)
    return sorted(leads, key=lambda zone: (bool(zone.outcome), -(zone.unexplained_m2 or 0)))


def removed(zones: Iterable[Zone]) -> list[Zone]:
    """Those that lost a building, largest first."""
    return sorted((zone for zone in zones if zone.removed_m2), key=lambda zone: -zone.removed_m2)


def unobserved(zones: Iterable[Zone]) -> list[Zone]:
    """Those on which a change could have gone unseen, the least seen first."""
    unseen = (zone for zone in zones if zone.observed_fraction < WHOLLY)
    return sorted(unseen, key=lambda zone: zone.observed_fraction)


def page_notices(path: Path, rows: int) -> list[Notice]:
    finding = (
        f"{path.name} has exactly {rows:,} rows, which is one page of a portal, so it may have "
        "been cut short."
    )
    return [Notice(CUT_SHORT, finding, "Download all its rows.")] if rows in PAGE_ROWS else []


def zone_sentences(zones: Sequence[Zone], provenance: Provenance) -> list[str]:
    """On the zones that lost a building, and on those that were not seen."""
    noun, sentences = "parcel" if provenance.permits else "zone", []
    if lost := removed(zones):
        area = format_area(sum(zone.removed_m2 for zone in lost), provenance.units)
        sentences.append(f"Building was removed on {count(len(lost), noun)} ({area}).")
    seen = Counter(zone.observed_fraction > 0 for zone in unobserved(zones))
    ways = {"not observed": seen[False], "observed only in part": seen[True]}
    clauses = [f"{number:,} {way}" for way, number in ways.items() if number]
    if clauses:
        sentences.append(f"Of {count(len(zones), noun)}, {listed(clauses)}.")
    return sentences


def permit_summary(zones: Sequence[Zone], provenance: Provenance, record: PermitRecord) -> Document:
    """The summary's ``unexplained``."""
    leads = unexplained(zones)
    area = round(sum((zone.unexplained_m2 or 0 for zone in leads), 0.0), 1)
    reasons = Counter(zone.reason or "no_permit" for zone in leads)
    outcomes = Counter(headline(zone.outcome.lower()) for zone in leads if zone.outcome)
    built_on = count(sum(zone.built_m2 > 0 for zone in zones), "parcel")
    finding = f"No parcel has new building without a permit ({built_on} built on)."
    if leads:
        larger = reasons["larger_than_permit"]
        ways = {"matched no permit": len(leads) - larger, "built more than permitted": larger}
        found = listed([f"{number:,} {way}" for way, number in ways.items() if number])
        finding = (
            f"Of {built_on} with new building, {found} ({format_area(area, provenance.units)}): "
            f"{'a lead' if len(leads) == 1 else 'leads'} to check."
        )
    if outcomes:
        each = some_of(f"{shorten(text)} ({number:,})" for text, number in outcomes.most_common())
        finding += f" {outcomes.total():,} closed: {each}."
    gaps = (notice.finding for notice in provenance.notices if notice.topic == CUT_SHORT)
    return {
        "zones": len(leads),
        "area_m2": area,
        "reasons": {reason: reasons[reason] for reason in get_args(Reason)},
        "outcomes": dict(outcomes.most_common()),
        "account": " ".join([*gaps, finding, _basis(record)]),
    }


def _basis(record: PermitRecord) -> str:
    terms = [
        f"with {column} {shorten(' or '.join(value or 'blank' for value in values))}"
        for column, values in record.where.items()
    ]
    if record.period is not None:
        terms.append(
            f"from {record.period[0]} to {record.period[1]}, which allows a lead time of "
            f"{count(record.lead_months, 'month')}"
        )
    if not terms:
        return f"Counted {count(record.counted, 'permit')} on the scene's parcels, of any date."
    return (
        f"Counted {record.counted:,} of {count(record.in_scene, 'permit')} on the scene's "
        f"parcels: those {', '.join(terms)}{'' if record.period else ', of any date'}."
    )
