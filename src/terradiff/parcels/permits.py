"""Counting each zone's permits, from the table that a permit office exports."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from terradiff import defaults
from terradiff.errors import DatasetError, SettingsError
from terradiff.language.phrases import count, some_of
from terradiff.options import Options
from terradiff.parcels.keys import lost_digits, match_keys
from terradiff.result.provenance import PermitRecord
from terradiff.tabular.dates import AmbiguousDatesError, Days, read_dates
from terradiff.tabular.tables import Headings, MissingColumnError, Row, read_table

FEW = 0.1
"""A table is refused if less than this share of its keys match, unless it is of a wider area."""
ENOUGH_KEYS, ENOUGH_OF_ZONES = 20, 0.05
"""A table of a wider area matches this many keys, and this share of the file's zones."""

_TOTAL = re.compile(r"(grand |sub-? ?)?totals?( permits| records)?[\W\d]*", re.IGNORECASE)


class Permits(NamedTuple):
    counts: Counter[str]
    """Those of the period, by the zone's name."""
    record: PermitRecord
    sha256: str
    """Of the keys and the dates, so that saving the table again changes nothing."""


class _Permit(NamedTuple):
    row: Row
    key: str
    date: str


def count_permits(
    options: Options,
    field: str | None,
    names: Sequence[str],
    in_scene: Collection[str],
    dates: Sequence[str | None],
) -> Permits:
    """``names`` are those of all the file's zones, from ``field``. ``dates`` are the images'."""
    if field is None:
        cause = f"no field of {options.zones} looks like a parcel's number"
        raise SettingsError("--permits", cause, "name that field with --zone-field")
    path = Path(str(options.permits))
    lead = defaults.PERMIT_LEAD if options.permit_lead is None else int(options.permit_lead)
    period = _period(dates, lead, options.permit_date_order) if options.permit_date else None
    permits, keyless = _read(path, options.permit_key or field, options.permit_date)
    matches = match_keys((permit.key for permit in permits), names)
    _require_whole_keys(permits, matches, in_scene)
    unmatched = [key for key, alike in matches.items() if not alike]
    _require_matches(path, len(matches), unmatched, names)

    here = [each for each in permits if any(name in in_scene for name in matches[each.key])]
    counted, undated = here, 0
    if period is not None:
        spans = _spans(path, permits, here, options.permit_date_order)
        dated = [(each, span) for each in here if (span := spans[each.date])]
        counted = [each for each, span in dated if _overlap(span, period)]
        undated = len(here) - len(dated)
    record = PermitRecord(
        rows=len(permits),
        keyless=keyless,
        in_scene=len(here),
        counted=len(counted),
        undated=undated,
        period=period,
        lead_months=lead,
        keys=len(matches),
        unmatched_keys=len(unmatched),
        unmatched_examples=unmatched[:5],
    )
    digest = hashlib.sha256(repr([(each.key, each.date) for each in permits]).encode())
    return Permits(Counter(matches[each.key][0] for each in counted), record, digest.hexdigest())


def _period(dates: Sequence[str | None], lead: int, order: str | None) -> Days:
    """From the lead time before the first image's earliest day to the last image's latest."""
    earlier, later = dates[0], dates[-1]
    if earlier is None or later is None:
        cause = "needs the images' dates, and their tags don't give them"
        raise SettingsError("--permit-date", cause, "add them, such as --dates 2016 2022-06-30")
    remedy = "write each as 2016, 2016-06 or 2016-06-30"
    try:
        spans = read_dates([earlier, later], order)
    except AmbiguousDatesError as error:
        raise SettingsError("--dates", str(error), remedy) from error
    start, end = spans[earlier], spans[later]
    if start is None or end is None:
        cause = f"{later if start else earlier} is not a date by which permits can be chosen"
        raise SettingsError("--dates", cause, remedy)
    if start.first > end.last:
        cause = f"the first image, of {earlier}, is later than the last, of {later}"
        raise SettingsError("--dates", cause, "give the images and their dates from early to late")
    return Days(start.first - relativedelta(months=lead), end.last)


def _read(path: Path, key_column: str, date_column: str | None) -> tuple[list[_Permit], int]:
    """The permits that have a key, and how many have none. A row of one cell is only a note."""
    key, day = [key_column], [date_column] if date_column else []
    try:
        table = read_table(path, *filter(None, (key, day)))
    except MissingColumnError as error:
        remedy = "name its columns with --permit-key and --permit-date"
        raise DatasetError(path, error.args[1], remedy) from error
    rows = [row for row in table.rows if not _is_total(row, key)]
    permits = [_Permit(row, row.cell(key), row.cell(day)) for row in rows if row.cell(key)]
    if not permits:
        cause = f"has no row with a key under {key_column}"
        raise DatasetError(path, cause, "export the permits again, or leave --permits out")
    return permits, sum(not row.cell(key) and sum(map(bool, row.texts)) > 1 for row in rows)


def _is_total(row: Row, key: Headings) -> bool:
    """Its count may stand under the keys, and pass for one."""
    return any(map(_TOTAL.fullmatch, (row.cell(key), next(filter(None, row.texts)))))


def _require_whole_keys(
    permits: Sequence[_Permit], matches: dict[str, list[str]], in_scene: Collection[str]
) -> None:
    remedy = "export the table again with its keys as text, and don't save it from a spreadsheet"
    for row, key, _ in permits:
        names = matches[key]
        if not names and lost_digits(key):
            cause = f"the key {key} is a number that lost its last digits"
            raise DatasetError(row.place, cause, remedy)
        if len(names) > 1 and any(name in in_scene for name in names):
            cause = f"but for zeros and dashes, the key {key} is each of the zones {some_of(names)}"
            raise DatasetError(row.place, cause, f"write it in full, or {remedy}")


def _require_matches(path: Path, keys: int, unmatched: Sequence[str], names: Sequence[str]) -> None:
    matched = keys - len(unmatched)
    if matched < min(FEW * keys, max(ENOUGH_KEYS, ENOUGH_OF_ZONES * len(names))):
        raise DatasetError(
            path,
            f"{matched:,} of its {count(keys, 'key')} matched a zone: it has keys like "
            f"{', '.join(unmatched[:3])}, and the zones have names like {', '.join(names[:3])}",
            "give --permit-key and --zone-field the columns that hold the parcel's number; if they "
            "do, cut the table down to the zones' area",
        )


def _spans(
    path: Path, permits: Sequence[_Permit], needed: Sequence[_Permit], order: str | None
) -> dict[str, Days | None]:
    """All the permits tell the order of day and month. Only those needed must have a true date."""
    try:
        spans = read_dates((each.date for each in permits), order)
    except AmbiguousDatesError as error:
        remedy = "say which is meant with --permit-date-order dmy, mdy or ymd"
        raise DatasetError(path, str(error), remedy) from error
    for row, _, text in needed:
        # A blank, "pending" or 0000-00-00 stands for no date; anything else was meant as one.
        if spans[text] is None and re.search("[1-9]", text):
            cause = f"{text} is not a date" + (f" in the order {order}" if order else "")
            raise DatasetError(row.place, cause, "write it like 2020-06-30")
    if not any(spans.values()):
        cause = "has no date in the column that --permit-date names"
        raise DatasetError(path, cause, "name another column, or leave --permit-date out")
    return spans


def _overlap(one: Days, other: Days) -> bool:
    return one.first <= other.last and other.first <= one.last
