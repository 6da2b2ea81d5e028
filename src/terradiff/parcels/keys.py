"""Matching a table's parcel keys to the zones' names."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

THROUGHOUT = 20
"""A table is written one way throughout if so many keys show that way for each that does not."""

_GROUP = re.compile(r"\d+|[^\W\d_]+")
_SIGNS_AND_ZEROS = re.compile(r"[\W_0]")
_SEPARATED = re.compile(r"\d[\W_]+\d")
_PADDED = re.compile(r"\W*0\d+\W*")
_WHOLE_NUMBER = re.compile(r"(\d+|\d{1,3}(?:[,. '\xa0\u202f]\d{3})+)([.,]00?)?")
_SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+))?[Ee]\+(\d\d?)")
_BETWEEN_KEYS = re.compile(r"[,;|&\n]|\sand\s|\s/\s")
_LONG_KEYS = re.compile(r"\d\S{5,}(\s+\d\S{5,})+")
"""A space may lie within a key, so it parts only those that are too long to be one's groups."""

_CONTRARY: dict[str, Callable[[str], object]] = {
    "lost separators": _SEPARATED.search,
    "lost zeros": _PADDED.fullmatch,
    "gained separators": str.isdigit,
}
"""The ways in which a key may differ from its name, and the keys that speak against each."""


class KeyIndex:
    """The names of all the zones in a file."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    def keys_in(self, cell: str) -> list[str]:
        """A cell may list several, and a spreadsheet may have shown one as a number."""
        if cell in self._names or any(not ways for ways in self._alike(cell, listed=True).values()):
            return [cell]
        number = _as_integer(cell)
        if number is not None and (_SCIENTIFIC.fullmatch(cell) or self._alike(number)):
            return [number]
        if _SCIENTIFIC.fullmatch(cell):
            return [cell]
        if number is not None and cell.endswith((".0", ",0")):
            return [number]
        pieces = filter(None, map(str.strip, _BETWEEN_KEYS.split(cell)))
        return [key for each in pieces for key in self._parted(each)]

    def match(self, keys: Iterable[str]) -> dict[str, list[str]]:
        """For each of a table's keys, the names that it may stand for."""
        found: dict[str, dict[str, set[str]]] = {
            key: {key: set()} if key in self._names else self._alike(key)
            for key in dict.fromkeys(keys)
        }
        shown = Counter(way for alike in found.values() for way in set().union(*alike.values()))
        usual = {
            way
            for way, is_contrary in _CONTRARY.items()
            if shown[way] > THROUGHOUT * sum(bool(is_contrary(key)) for key in found)
        }
        return {
            key: [name for name, ways in alike.items() if not ways]
            or [name for name, ways in alike.items() if ways <= usual]
            for key, alike in found.items()
        }

    @cached_property
    def _by_form(self) -> dict[str, list[str]]:
        by_form = defaultdict(list)
        for name in self._names:
            by_form[_form(name)].append(name)
        return by_form

    def _parted(self, text: str) -> list[str]:
        is_list = _LONG_KEYS.fullmatch(text) and not self._alike(text)
        return text.split() if is_list else [text]

    def _alike(self, key: str, listed: bool = False) -> dict[str, set[str]]:
        """The names that it may be, each with the ways in which it differs.

        With ``listed``, only those that read as a list if the key does: 1, 2 is not 1-2.
        """
        names = () if lost_digits(key) else self._by_form.get(_form(key), ())
        if listed and _BETWEEN_KEYS.search(key):
            names = list(filter(_BETWEEN_KEYS.search, names))
        return {name: ways for name in names if (ways := _differences(key, name)) is not None}


def lost_digits(key: str) -> bool:
    """Whether it is a long number that a spreadsheet cut short, such as 1.23E+11."""
    return bool(_SCIENTIFIC.fullmatch(key)) and _as_integer(key) is None


def _form(key: str) -> str:
    return _SIGNS_AND_ZEROS.sub("", key.casefold())


def _differences(key: str, name: str) -> set[str] | None:
    """None if it cannot be that name. Case, the choice of sign and a group's padding are none."""
    ours, theirs = (_GROUP.findall(each.casefold()) or [each] for each in (key, name))
    joined, whole = "".join(ours), "".join(theirs)
    ways = {"lost zeros"} if len(joined) < len(whole) else set()
    if [each.lstrip("0") for each in ours] == [each.lstrip("0") for each in theirs]:
        return ways if len(ours) == 1 else set()
    if joined.lstrip("0") != whole.lstrip("0"):
        return None
    if not _SEPARATED.search(key):
        return ways | {"lost separators"}
    # A stroke makes a part of a parcel, where dashes and points only make a number easy to read.
    return None if _SEPARATED.search(name) or "/" in key else ways | {"gained separators"}


def _as_integer(key: str) -> str | None:
    """1234 for 1,234.0 or 1.234E+3."""
    if found := _SCIENTIFIC.fullmatch(key):
        digits, length = found[1] + (found[2] or ""), int(found[3]) + 1
        return digits[:length] if len(digits) >= length else None
    found = _WHOLE_NUMBER.fullmatch(key)
    return re.sub(r"\D", "", found[1]) if found and (found[2] or "," in key) else None
