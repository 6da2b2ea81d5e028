"""The zones with building that no permit explains, and what is said about them."""

from collections.abc import Iterable, Sequence

from terradiff.language.phrases import count, format_area, shorten
from terradiff.notices import Notice
from terradiff.result.features import Zone
from terradiff.result.provenance import PermitRecord
from terradiff.storage.documents import Document


def unexplained(zones: Iterable[Zone]) -> list[Zone]:
    """Largest first."""
    leads = (zone for zone in zones if zone.unexplained_m2)
    return sorted(leads, key=lambda zone: -zone.built_m2)


def permit_summary(zones: Sequence[Zone], record: PermitRecord) -> Document:
    """The summary's ``unexplained``."""
    leads = unexplained(zones)
    area = round(sum((zone.built_m2 for zone in leads), 0.0), 1)
    built_on = count(sum(zone.built_m2 > 0 for zone in zones), "parcel")
    finding = f"No parcel has new building without a permit ({built_on} built on)."
    if leads:
        finding = (
            f"Of {built_on} with new building, {len(leads):,} matched no permit "
            f"({format_area(area)}): {'a lead' if len(leads) == 1 else 'leads'} to check."
        )
    basis = f"Counted {count(record.counted, 'permit')} on the scene's parcels, of any date."
    if record.period is not None:
        basis = (
            f"Counted {record.counted:,} of {count(record.in_scene, 'permit')} on the scene's "
            f"parcels: those from {record.period[0]} to {record.period[1]}, which allows a lead "
            f"time of {count(record.lead_months, 'month')}."
        )
    return {"zones": len(leads), "area_m2": area, "account": f"{finding} {basis}"}


def permit_notices(record: PermitRecord) -> list[Notice]:
    findings = []
    if record.unmatched_keys:
        findings.append(
            f"{record.unmatched_keys:,} of the permit table's {count(record.keys, 'key')} matched "
            f"no parcel, such as {shorten(', '.join(record.unmatched_examples))}."
        )
    for lack, number in {"a key": record.keyless, "a date": record.undated}.items():
        if number:
            findings.append(f"Not counted, for lack of {lack}: {count(number, 'permit')}.")
    if not record.counted:
        findings.append(
            "No permit counts for any parcel in the scene. Check that the table covers this place "
            "and this period."
        )
    return [Notice("permits", finding) for finding in findings]
