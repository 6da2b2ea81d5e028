"""Dates as people, spreadsheets, tags and file names write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from dateutil import parser

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

_TIME = re.compile(r"(?:[T\s,]|at\s)+\d\d?:\d\d.*")
_THREE_NUMBERS = re.compile(r"(?<![\d./-])(\d\d?)[./ -]+(\d\d?)[./ -]+(\d{4}|\d\d)(?!\d)")
_SERIAL = re.compile(r"([1-7]\d{4})(?:[.,]\d+)?")
_SERIAL_ZERO = date(1899, 12, 30)
"""A spreadsheet counts days from here."""
_TELLS_ITS_ORDER = re.compile(r".*[^\W\d_].*|\d{4}(\D.*|\d{4})?|\d\d?\D\d{4}")
"""It names its month, starts with its year, or has no day."""
_TAG = re.compile(r"(\d{4}):?(\d\d):?(\d\d)(?:T?\d{6}.*)?")
_INTERVAL = re.compile(r"(\d{4}-\d\d-\d\d)/(\d{4}-\d\d-\d\d)")
_IN_A_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[-_/.:]?(0[1-9]|1[0-2])(?:[-_/.:]?([0-3]\d))?)?(?!\d)"
)
_YEARS = range(1800, 2200)


class Days(NamedTuple):
    """The days that a date may stand for: one, or all those of a month, a year or a campaign."""

    first: date
    last: date

    def __str__(self) -> str:
        """As ISO 8601 has it, and as `read_dates` takes it."""
        return str(self.first) if self.first == self.last else f"{self.first}/{self.last}"


class AmbiguousDatesError(ValueError):
    """Its text is the cause, as a clause."""


def read_dates(texts: Iterable[str], order: str | None = None) -> dict[str, Days | None]:
    """Each text's days, or None if it is no date. Times of day are passed over.

    Dates like 01/02/2024 are all read in one of the `ORDERS`: that given, or the one that fits.
    """
    days = {text: _day_of(text) for text in texts}
    distinct = dict.fromkeys(days.values())
    order = order or _only_order([day for day in distinct if _THREE_NUMBERS.fullmatch(day)])
    spans = {day: _span(day, order) for day in distinct}
    return {text: spans[day] for text, day in days.items()}


def first_date(tags: Iterable[object]) -> Days | None:
    """The first of some tags' values that is a date, and can be read in only one way."""
    for text in map(str, filter(None, tags)):
        with suppress(AmbiguousDatesError):
            if days := read_dates([text])[text]:
                return days
    return None


def find_dates(name: str) -> list[Days]:
    """Those within a name, such as ``ortho_2020-06.tif``, that start with their year."""
    spans = (_span("-".join(filter(None, parts)), "ymd") for parts in _IN_A_NAME.findall(name))
    return list(filter(None, spans))


def _day_of(text: str) -> str:
    """Words beside 01/02/2024, such as a weekday, must not let it pass for a named month."""
    day = _TIME.sub("", text).strip()
    return found[0] if (found := _THREE_NUMBERS.search(day)) else day


def _only_order(days: list[str]) -> str:
    # Few but the Swedes put a short year first, and they write it with dashes.
    orders = [each for each in ORDERS if each != "ymd" or any("-" in day for day in days)]
    spans = {day: {order: _span(day, order) for order in orders} for day in days}
    dated = [day for day in days if any(spans[day].values())]
    misfits = {order: [day for day in dated if not spans[day][order]] for order in orders}
    fitting = [order for order in orders if not misfits[order]]
    if not fitting:
        raise AmbiguousDatesError(
            f"{misfits['mdy'][0]} and {misfits['dmy'][0]} do not put day and month in one order"
        )
    for day in dated:
        if len({spans[day][order] for order in fitting}) > 1:
            ways = " or ".join(ORDERS[order] for order in fitting)
            raise AmbiguousDatesError(f"dates such as {day} could be {ways}")
    return fitting[0]


def _span(text: str, order: str) -> Days | None:
    with suppress(ValueError, ArithmeticError):
        if numbers := _THREE_NUMBERS.fullmatch(text):
            pattern = " ".join(f"%{letter}" for letter in order)
            pattern = pattern.replace("y", "Y") if len(numbers[3]) == 4 else pattern
            day = datetime.strptime(" ".join(numbers.groups()), pattern).date()
            return Days(day, day)
        if interval := _INTERVAL.fullmatch(text):
            return Days(*sorted(map(date.fromisoformat, interval.groups())))
        if tag := _TAG.fullmatch(text):
            text = "-".join(tag.groups())
        if serial := _SERIAL.fullmatch(text):
            day = _SERIAL_ZERO + timedelta(int(serial[1]))
            return Days(day, day)
        if _TELLS_ITS_ORDER.fullmatch(text):
            # What the text leaves out comes from the default, so a missing year shows.
            ends = datetime(2000, 1, 1), datetime(2004, 12, 31)
            first, last = (parser.parse(text, default=end, ignoretz=True).date() for end in ends)
            if first.year == last.year and first.year in _YEARS:
                return Days(first, last)
    return None
