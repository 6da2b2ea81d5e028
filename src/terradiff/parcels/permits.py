"""Which permits each parcel has, and which of them count."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from terradiff import defaults
from terradiff.errors import DatasetError, SettingsError
from terradiff.language.phrases import count, shorten, some_of
from terradiff.notices import Notice
from terradiff.options import ALL, Options
from terradiff.parcels.floor_area import floor_areas
from terradiff.parcels.keys import KeyIndex, lost_digits
from terradiff.parcels.permit_table import PermitTable, read_permits
from terradiff.result.leads import CUT_SHORT, page_notices
from terradiff.result.provenance import PermitRecord
from terradiff.tabular.dates import AmbiguousDatesError, Days, read_dates
from terradiff.tabular.tables import Row

FEW = 0.1
"""A table is refused if less than this share of its keys match, unless it is of a wider area."""
ENOUGH_KEYS, ENOUGH_OF_ZONES = 20, 0.05
"""A table of a wider area matches this many keys, and this share of the file's zones."""

LEAST_GAP_DAYS, BY_CHANCE = 90, 0.05
"""Dates cover only part of a period if they miss so much of it, and more than chance would."""

MOST_LISTED = 10


class _Permit(NamedTuple):
    counts: bool
    description: str
    area_m2: float
    """0 if it states none."""


class Permits(NamedTuple):
    by_name: Mapping[str, Mapping[int, _Permit]]
    """Those of each zone in the scene, by their lines in the table."""
    record: PermitRecord
    notices: list[Notice]
    sha256: str
    """Of what was read, so that saving the table again changes nothing."""

    def of(self, names: Sequence[str]) -> dict[str, Any]:
        """The fields of a `Zone` on whose ground these parcels lie."""
        own = {line: each for name in names for line, each in self.by_name.get(name, {}).items()}
        areas = [each.area_m2 for each in own.values() if each.counts]
        ranked = sorted(own.values(), key=lambda each: not each.counts)
        listed = some_of(dict.fromkeys(each.description for each in ranked), MOST_LISTED, "; ")
        return {
            "permits": len(areas),
            "permit_list": listed or None,
            "permitted_m2": round(sum(areas), 1) if areas and all(areas) else None,
        }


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
    lead = defaults.PERMIT_LEAD if options.permit_lead is None else int(options.permit_lead)
    ends = _ends(dates, lead, options.permit_date_order) if options.permit_date else None
    period = ends and Days(ends[0].first, ends[1].last)
    permits = read_permits(options, field)
    table, rows = permits.table, permits.table.rows
    parcels, matches = _parcels_of(permits, names, in_scene)
    here = [row for row in rows if parcels[row.line]]
    counted = list(filter(permits.is_chosen, here))
    notices, undated = page_notices(permits.path, len(rows) + permits.keyless), 0

    if ends and period and (column := permits.date) is not None:
        spans = _spans(permits, column, counted, options.permit_date_order)
        dated = [(row, span) for row in counted if (span := spans[row.texts[column]])]
        undated = len(counted) - len(dated)
        counted = [row for row, span in dated if _days_shared(span, period) > 0]
        every = [span for row in rows if (span := spans[row.texts[column]])]
        notices += _coverage_notices(every, Days(ends[0].last, ends[1].first))
    elif ALL not in options.permit_choices:
        _require_timely(permits, counted, dates, lead)

    areas = dict.fromkeys((row.line for row in counted), 0.0)
    if (column := permits.area) is not None:
        stated = floor_areas(table, column, counted, options.units)
        areas = {row.line: stated[row.texts[column]] for row in counted}
    by_name = defaultdict[str, dict[int, _Permit]](dict)
    for row in here:
        permit = _Permit(row.line in areas, permits.describe(row), areas.get(row.line, 0))
        for name in parcels[row.line]:
            by_name[name][row.line] = permit

    unmatched = [key for key, alike in matches.items() if not alike]
    record = PermitRecord(
        rows=len(rows),
        keyless=permits.keyless,
        in_scene=len(here),
        counted=len(counted),
        undated=undated,
        unmeasured=0 if permits.area is None else sum(not area for area in areas.values()),
        where={table.headings[at]: sorted(values) for at, values in permits.chosen.items()},
        period=period,
        lead_months=lead,
        keys=len(matches),
        unmatched_keys=len(unmatched),
        unmatched_examples=unmatched[:5],
    )
    notices += [*table.notices, *(Notice("permits", each) for each in _findings(record))]
    read = record, [(name, list(own.values())) for name, own in by_name.items()]
    return Permits(by_name, record, notices, hashlib.sha256(repr(read).encode()).hexdigest())


def _ends(dates: Sequence[str | None], lead: int, order: str | None) -> tuple[Days, Days]:
    """The days on which the period may start, a lead time before the first image, and end."""
    earlier, later = dates[0], dates[-1]
    if not (earlier and later):
        cause = "needs the images' dates, and their tags don't give them"
        raise SettingsError("--permit-date", cause, "add them, such as --dates 2016 2022-06-30")
    remedy = "write each as 2016, 2016-06 or 2016-06-30"
    try:
        spans = read_dates(filter(None, dates), order)  # One between may tell the order.
    except AmbiguousDatesError as error:
        raise SettingsError("--dates", str(error), remedy) from error
    start, end = spans[earlier], spans[later]
    if start is None or end is None:
        cause = f"{later if start else earlier} is not a date by which permits can be chosen"
        raise SettingsError("--dates", cause, remedy)
    return Days(*(day - relativedelta(months=lead) for day in start)), end


def _require_timely(
    permits: PermitTable, counted: Sequence[Row], dates: Sequence[str | None], lead: int
) -> None:
    """A permit of another time explains nothing, but only the user knows which date decides."""
    if (column := permits.date) is None:
        return
    try:
        first, last = _ends(dates, lead, None)
    except SettingsError:
        return  # With no dates of the images, no permit is known to be of another time.
    for row in counted:
        # The year alone is enough here, and reads the same in any order of day and month.
        years = [int(year) for year in re.findall(r"\b(?:19|20)\d\d\b", row.texts[column])]
        if years and not first.first.year <= years[0] <= last.last.year:
            heading = permits.table.headings[column]
            raise SettingsError(
                row.place,
                f"a permit of {years[0]} would explain building between {dates[0]} and {dates[-1]}",
                f'add --permit-date "{heading}", or count any date with --permit-where {ALL}',
            )


def _parcels_of(
    permits: PermitTable, names: Sequence[str], in_scene: Collection[str]
) -> tuple[dict[int, list[str]], dict[str, list[str]]]:
    """By line, each row's zones in the scene; and by key, the zones that it may stand for."""
    index, rows = KeyIndex(names), permits.table.rows
    keys = [[key for cell in permits.key_cells(row) for key in index.keys_in(cell)] for row in rows]
    matches = index.match(key for own in keys for key in own)
    remedy = "export the table again with its keys as text, and don't save it from a spreadsheet"
    parcels = defaultdict[int, list[str]](list)
    for row, key in ((row, key) for row, own in zip(rows, keys, strict=True) for key in own):
        alike = matches[key]
        if not alike and lost_digits(key):
            cause = f"the key {key} is a number that lost its last digits"
            raise DatasetError(row.place, cause, remedy)
        if any(name in in_scene for name in alike):
            if len(alike) > 1:
                cause = f"the key {key} could be each of the zones {some_of(alike)}"
                raise DatasetError(row.place, cause, f"write it in full, or {remedy}")
            parcels[row.line] += alike
    _require_matches(permits, matches, names)
    return parcels, matches


def _require_matches(
    permits: PermitTable, matches: dict[str, list[str]], names: Sequence[str]
) -> None:
    unmatched = [key for key, alike in matches.items() if not alike]
    matched = len(matches) - len(unmatched)
    if matched < min(FEW * len(matches), max(ENOUGH_KEYS, ENOUGH_OF_ZONES * len(names))):
        garbled = "" if "".join(unmatched).isascii() else ", and --encoding if letters are garbled"
        raise DatasetError(
            permits.path,
            f"{matched:,} of its {count(len(matches), 'key')} matched a zone: it has keys like "
            f"{', '.join(unmatched[:3])}, and the zones have names like {', '.join(names[:3])}",
            f"give --permit-key and --zone-field the columns that hold the parcel's number{garbled}"
            "; if they do, cut the table down to the zones' area",
        )


def _spans(
    permits: PermitTable, column: int, needed: Sequence[Row], order: str | None
) -> dict[str, Days | None]:
    """All the permits tell the order of day and month. Only those needed must have a true date."""
    try:
        spans = read_dates((row.texts[column] for row in permits.table.rows), order)
    except AmbiguousDatesError as error:
        remedy = "say which is meant with --permit-date-order dmy, mdy or ymd"
        raise DatasetError(permits.path, str(error), remedy) from error
    for row in needed:
        # A blank, "pending" or 0000-00-00 stands for no date; anything else was meant as one.
        if spans[text := row.texts[column]] is None and re.search("[1-9]", text):
            cause = f"{text} is not a date" + (f" in the order {order}" if order else "")
            raise DatasetError(row.place, cause, "write it like 2020-06-30")
    if not any(spans.values()):
        cause = "has no date in the column that --permit-date names"
        raise DatasetError(permits.path, cause, "name another column, or leave --permit-date out")
    return spans


def _days_shared(one: Days, other: Days) -> int:
    return max(0, (min(one.last, other.last) - max(one.first, other.first)).days + 1)


def _coverage_notices(spans: Sequence[Days], period: Days) -> list[Notice]:
    covered = Days(min(span.first for span in spans), max(span.last for span in spans))
    days, shared, number = _days_shared(period, period), _days_shared(covered, period), len(spans)
    if days - shared < LEAST_GAP_DAYS or number * (shared / days) ** (number - 1) >= BY_CHANCE:
        return []
    finding = (
        f"The permits run only from {covered.first} to {covered.last}, and the period from "
        f"{period.first} to {period.last}, so a lead may have a permit that is not in the table."
    )
    return [Notice(CUT_SHORT, finding, "Download the permits of the whole period.")]


def _findings(record: PermitRecord) -> Iterator[str]:
    if record.unmatched_keys:
        yield (
            f"{record.unmatched_keys:,} of the permit table's {count(record.keys, 'key')} matched "
            f"no parcel, such as {shorten(', '.join(record.unmatched_examples))}."
        )
    for lack, number in {"a key": record.keyless, "a date": record.undated}.items():
        if number:
            yield f"Not counted, for lack of {lack}: {count(number, 'permit')}."
    if record.unmeasured:
        permits = count(record.unmeasured, "permit")
        yield f"Taken to allow building of any size, for lack of an area: {permits}."
    if not record.counted:
        yield (
            "No permit counts for any parcel in the scene. Check that the table covers this place "
            "and this period."
        )
