"""Telling that the sheets of one date come from flights of different years."""

from collections.abc import Mapping
from datetime import date, timedelta

from terradiff.errors import ImageError
from terradiff.imagery.sources.raster import Header, Raster
from terradiff.language.phrases import some_of
from terradiff.tabular.dates import Days, find_dates

_ONE_SEASON = timedelta(270)
"""One campaign may run on past New Year."""
_MOST_YEARS = 3
"""Names with more numbers that look like years, and no months, only count the sheets."""


def require_one_flight(place: str, names: Mapping[Raster, str]) -> None:
    flights: dict[date, list[str]] = {}
    for start, name in sorted((days.first, name) for name, days in _dates(names).items()):
        latest = next(reversed(flights), start)
        is_same = start.year == latest.year or start - latest <= _ONE_SEASON
        flights.setdefault(latest if is_same else start, []).append(name)
    if len(flights) > 1:
        groups = (f"{start.year} ({some_of(own, 3)})" for start, own in flights.items())
        raise ImageError(
            place,
            f"mixes flights of {' and '.join(groups)}",
            f'choose one with a pattern such as "folder/*{max(flights).year}*" or a narrower '
            "search; if they are meant as one date, join them with gdalbuildvrt",
        )


def _dates(names: Mapping[Raster, str]) -> dict[str, Days]:
    """From the tags or, if there are none, from the names if all hold a date."""
    if tagged := {name: sheet.header.date for sheet, name in names.items() if sheet.header.date}:
        return tagged
    named = {name: days for sheet, name in names.items() if (days := _named(name, sheet.header))}
    years = {days for days in named.values() if days.first.month != days.last.month}
    return named if len(named) == len(names) and len(years) <= _MOST_YEARS else {}


def _named(name: str, header: Header) -> Days | None:
    """The most exact date in a name. Sheets are often named after a corner's first digits."""
    coordinates = {f"{abs(each):.0f}"[:4] for each in header.corners.ravel()}
    dates = (days for days in find_dates(name) if str(days.first.year) not in coordinates)
    return min(dates, key=lambda days: days.last - days.first, default=None)
