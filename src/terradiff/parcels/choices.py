"""Which rows of a permit table count: a fence, or a permit that was refused, explains no house."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from terradiff.errors import SettingsError
from terradiff.language.phrases import shorten, some_of
from terradiff.options import ALL
from terradiff.tabular.tables import Table, heading_key

MOST_SHOWN = 15
FEW_VALUES = 30
"""Under headings in another language, a column of so few words is taken to sort the rows."""

_ROLES = {
    "kind": re.compile("typ|kind|work|class|categor|scope|desc|purpose|natur|tipo|rodzaj|soort"),
    "status": re.compile("statu|stage|decision|disposition|result|estado|stato|[eé]tat|void"),
}
_NEITHER = re.compile(
    "date|time|dt$|cost|valu|fee|area|sqf|street|suffix|owner|contractor|applicant|legal|licen"
)

Chosen = dict[int, set[str]]
"""By column, the values that count."""


def sorting_columns(table: Table, spoken_for: Collection[int] = ()) -> dict[int, str]:
    """Those that tell the kind of work or the status, with that role. The plainest are first."""
    keys = {
        at: key
        for at, key in enumerate(map(heading_key, table.headings))
        if key and at not in spoken_for and not _NEITHER.search(key)
    }
    roles = {at: role for at in keys for role, words in _ROLES.items() if words.search(keys[at])}
    roles = roles or {at: "kind" for at in keys if _is_few_words(values_in(table, at))}
    return dict(sorted(roles.items(), key=lambda each: len(values_in(table, each[0]))))


def values_in(table: Table, column: int) -> Counter[str]:
    """How many rows have each, under its first spelling."""
    spellings: dict[str, str] = {}
    counts = Counter[str]()
    for text, number in Counter(row.texts[column] for row in table.rows).items():
        counts[spellings.setdefault(_plain(text), text)] += number
    return counts


def values_to_tick(table: Table) -> dict[str, list[tuple[str, int]]]:
    """For each heading under which permits differ: its values, and how many rows have each."""
    table = replace(table, rows=tuple(row for row in table.rows if not row.is_remark))
    values = {table.headings[at]: values_in(table, at) for at in sorting_columns(table)}
    return {heading: own.most_common() for heading, own in values.items() if len(own) > 1}


def choose(path: Path, table: Table, roles: dict[int, str], asked: Sequence[str]) -> Chosen:
    """``asked`` holds the values of ``--permit-where``. A row must pass in each column named.

    Where the rows differ in their kind, or in their status, the user must have chosen by it.
    """
    chosen: Chosen = defaultdict(set)
    for heading, _, values in (each.partition("=") for each in asked if each != ALL):
        if not (columns := table.columns([heading])):
            remedy = f"choose one of {', '.join(filter(None, table.headings))}"
            raise SettingsError("--permit-where", f"{path} has no column {heading}", remedy)
        chosen[columns[0]] |= _named(table, columns[0], values)
    settled = set(_ROLES) if ALL in asked else {roles.get(at) for at in chosen}
    if mixed := [at for at in roles if roles[at] not in settled and len(values_in(table, at)) > 1]:
        raise _unchosen(path, table, mixed)
    return dict(chosen)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip(".\0")


def _is_few_words(values: Counter[str]) -> bool:
    are_words = not any(re.search(r"\d", each) for each in values)
    return are_words and len(values) <= min(FEW_VALUES, values.total() - 1)


def _tally(table: Table, column: int) -> str:
    counts = values_in(table, column).most_common()
    values = (f"{shorten(text) or 'blank'} ({number:,})" for text, number in counts)
    return f"{table.headings[column]}: {some_of(values, MOST_SHOWN)}"


def _unchosen(path: Path, table: Table, columns: list[int]) -> SettingsError:
    tallies = ". ".join(_tally(table, at) for at in sorted(columns))
    return SettingsError(
        path,
        f"its rows differ, and some may explain no building. {tallies}",
        'say which count with --permit-where "COLUMN=VALUE,VALUE" for each column '
        f'("COLUMN={ALL}" counts any), or count every row with --permit-where {ALL}',
    )


def _named(table: Table, column: int, values: str) -> set[str]:
    """The column's texts that a list names, in any case. A * stands for any words."""
    texts = {text: _plain(text) for text in {row.texts[column] for row in table.rows}}
    known, named = set(texts.values()), set[str]()
    for value in _listed(values, known):
        pattern = "*" if value == ALL else re.sub(r"[\[?]", r"[\g<0>]", value)
        fitting = {value} & known or {each for each in known if fnmatchcase(each, pattern)}
        if not fitting:
            cause = f'no row has "{value}". The table has {_tally(table, column)}'
            raise SettingsError("--permit-where", cause, "choose among those")
        named |= fitting
    return {text for text, plain in texts.items() if plain in named}


def _listed(values: str, known: Collection[str]) -> Iterator[str]:
    """A comma parts two values, unless the table has a value with that comma in it."""
    pieces = values.split(",")
    while pieces:
        joined = {end: _plain(",".join(pieces[:end])) for end in range(len(pieces), 0, -1)}
        end = next((end for end, value in joined.items() if value in known), 1)
        yield joined[end]
        del pieces[:end]
