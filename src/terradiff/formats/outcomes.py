"""``outcomes.json``, in which a result's folder keeps what the visits to its parcels found."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from pydantic import BaseModel

from terradiff.errors import DatasetError, SettingsError
from terradiff.geo.layers import read_table_or_layer
from terradiff.language.phrases import some_of
from terradiff.notices import warn_of
from terradiff.parcels.keys import KeyIndex
from terradiff.result.result import Result
from terradiff.storage.documents import read_document
from terradiff.storage.files import unwritable, write_json
from terradiff.tabular.dates import AmbiguousDatesError, read_dates
from terradiff.tabular.tables import Row

OUTCOMES = "outcomes.json"
FORMAT_VERSION = 1

_NAME, _OUTCOME, _VISITED = ["name"], ["outcome"], ["visited"]


class Visit(NamedTuple):
    outcome: str | None
    """None opens the lead again."""
    visited: date | None = None


class _Entry(BaseModel):
    subject: str
    """As for a review's decisions: a later flight's lead on the same parcel is another lead."""
    zone: str
    outcome: str | None
    visited: date | None


class _Log(BaseModel):
    format_version: int
    visits: list[_Entry]
    """Oldest first. None is ever removed, and a zone's last one holds."""


def with_outcomes(result: Result, folder: Path) -> Result:
    """The result, with what the folder holds on each of its zones."""
    subject = result.provenance.subject
    visits = {each.zone: each for each in _read(folder).visits if each.subject == subject}
    if not visits:
        return result
    zones = (
        replace(zone, outcome=last.outcome, visited=last.visited)
        if (last := visits.get(zone.name))
        else zone
        for zone in result.zones
    )
    return replace(result, zones=tuple(zones))


def carry_outcomes(result: Result, folder: Path) -> Result:
    """Store a result's outcomes in the folder that it is saved in. The folder's own ones win."""
    subject = result.provenance.subject
    known = {each.zone for each in _read(folder).visits if each.subject == subject}
    closed = (zone for zone in result.zones if zone.outcome and zone.name not in known)
    record_visits(folder, result, {each.name: Visit(each.outcome, each.visited) for each in closed})
    return with_outcomes(result, folder)


def record_visits(folder: Path, result: Result, visits: Mapping[str, Visit]) -> None:
    """``visits`` are by the zones' names."""
    if not visits:
        return
    subject = result.provenance.subject
    try:
        with FileLock(folder / f".{OUTCOMES}.lock"):
            log = _read(folder)
            log.visits += (
                _Entry(subject=subject, zone=name, **visit._asdict())
                for name, visit in visits.items()
            )
            write_json(folder / OUTCOMES, log.model_dump(mode="json"))
    except OSError as error:
        raise unwritable(folder / OUTCOMES, error) from error


def read_visits(
    path: Path, result: Result, order: str | None = None, encoding: str | None = None
) -> dict[str, Visit]:
    """From an exported table, the rows in which someone has filled in the outcome."""
    if result.provenance.permits is None:
        raise SettingsError(path, "this result has no leads", "run compare with --permits")
    table = read_table_or_layer(path, _NAME, _OUTCOME, encoding=encoding)
    warn_of(table.notices)
    rows = [row for row in table.rows if row.cell(_OUTCOME)]
    index = KeyIndex(zone.name for zone in result.zones)
    keys = {row.line: index.keys_in(row.cell(_NAME)) for row in table.rows}
    matches = index.match(key for own in keys.values() for key in own)
    days = _days(path, rows, order)
    visits: dict[str, Visit] = {}
    for row in rows:
        names = [name for key in keys[row.line] for name in matches[key]]
        if len(names) != 1:
            fits = f"each of {some_of(names)}" if names else "no parcel of this result"
            remedy = "write its name as it was exported"
            raise DatasetError(row.place, f'the name "{row.cell(_NAME)}" fits {fits}', remedy)
        visit = Visit(" ".join(row.cell(_OUTCOME).split()), days.get(row.cell(_VISITED)))
        if visits.setdefault(names[0], visit) != visit:
            cause = f"{names[0]} has another outcome on an earlier line"
            raise DatasetError(row.place, cause, "give each parcel one")
    return visits


def _days(path: Path, rows: list[Row], order: str | None) -> dict[str, date]:
    try:
        spans = read_dates((row.cell(_VISITED) for row in rows), order)
    except AmbiguousDatesError as error:
        remedy = "say which is meant with --date-order dmy, mdy or ymd"
        raise DatasetError(path, str(error), remedy) from error
    days = {text: span.first for text, span in spans.items() if span and span.first == span.last}
    for row in rows:
        if (text := row.cell(_VISITED)) and text not in days:
            raise DatasetError(row.place, f"{text} is not a day", "write it like 2024-06-30")
    return days


def _read(folder: Path) -> _Log:
    if not (path := folder / OUTCOMES).exists():
        return _Log(format_version=FORMAT_VERSION, visits=[])
    remedy = "restore it from a backup, or move it away and give the outcomes again"
    return read_document(path, _Log, FORMAT_VERSION, remedy)
