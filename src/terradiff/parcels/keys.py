"""Matching a table's parcel keys to the zones' names, whatever a spreadsheet did to them."""

import re
from collections import defaultdict
from collections.abc import Iterable

_GROUP = re.compile(r"[^\W_]+")
_ZERO_DECIMALS = re.compile(r"([\d,. ']+)[.,]00?")
_SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+))?[Ee]\+(\d\d?)")

_Groups = tuple[str, ...]


def match_keys(keys: Iterable[str], names: Iterable[str]) -> dict[str, list[str]]:
    """For each key, the names that it may stand for. More than one makes it ambiguous."""
    index = _Index(names)
    found = {key: index.alike(key) for key in dict.fromkeys(keys)}
    # Where other keys lost their zeros or dashes, 123 may be 0123 even if there is a 123.
    is_worn = any(key.isdigit() and alike and key not in alike for key, alike in found.items())
    return {
        key: [key] if key in alike and not (is_worn and _squeezed(_groups(key)) == key) else alike
        for key, alike in found.items()
    }


def lost_digits(key: str) -> bool:
    """Whether it is a long number that a spreadsheet cut short, such as 1.23E+11."""
    return bool(_SCIENTIFIC.fullmatch(key)) and _as_integer(key) is None


class _Index:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)
        self._by_form: dict[str, list[str]] = defaultdict(list)
        for name in self._names:
            groups = _groups(name)
            for form in {_unpadded(groups), _squeezed(groups)}:
                self._by_form[form].append(name)

    def alike(self, key: str) -> list[str]:
        number = None if key in self._names else _as_integer(key)
        if number is not None and (names := self._alike(_groups(number))):
            return names
        # Without its point, 123.0 would pass for 1230.
        is_number = _SCIENTIFIC.fullmatch(key) or re.fullmatch(r"\d+[.,]0", key)
        return [] if is_number and key not in self._names else self._alike(_groups(key))

    def _alike(self, groups: _Groups) -> list[str]:
        forms = _unpadded(groups), _squeezed(groups)
        names = dict.fromkeys(name for form in forms for name in self._by_form.get(form, ()))
        # 1-23 may be 123 or 01-023, but never 12-3.
        return [
            name
            for name in names
            if len(own := _groups(name)) != len(groups) or _unpadded(own) == forms[0]
        ]


def _groups(key: str) -> _Groups:
    return tuple(_GROUP.findall(key.casefold())) or (key,)


def _unpadded(groups: _Groups) -> str:
    return "-".join(group.lstrip("0") for group in groups)


def _squeezed(groups: _Groups) -> str:
    return "".join(groups).lstrip("0")


def _as_integer(key: str) -> str | None:
    """123 for 123.0 or 1.23E+2. None for any other key."""
    if found := _SCIENTIFIC.fullmatch(key):
        digits, length = found[1] + (found[2] or ""), int(found[3]) + 1
        return digits[:length] if len(digits) >= length else None
    return found[1] if (found := _ZERO_DECIMALS.fullmatch(key)) else None
