"""Numbers, nouns and lists as they read in a sentence."""

from collections.abc import Iterable, Sequence

MOST_CHARACTERS = 200

METRES = {"m": 1.0, "ft": 0.3048}
"""In each of the units in which a result can be told."""

_AREAS = {"m": ("m²", "km²", 1e6), "ft": ("sq ft", "sq mi", 5280**2)}
_LENGTHS = {"m": ("m", "km", 1000), "ft": ("ft", "mi", 5280)}


def format_area(square_metres: float, units: str = "m") -> str:
    """To three significant figures at most, which is more than an outline can support."""
    area, (small, large, ratio) = square_metres / METRES[units] ** 2, _AREAS[units]
    if (rounded := _rounded(area)) >= ratio:
        return f"{_rounded(area / ratio):,g} {large}"
    return f"{rounded:,.0f} {small}" if rounded >= 1 else f"{rounded:g} {small}"


def format_length(metres: float, units: str = "m") -> str:
    """To three significant figures at most."""
    length, (small, large, ratio) = metres / METRES[units], _LENGTHS[units]
    if (rounded := _rounded(length)) >= ratio:
        return f"{_rounded(length / ratio):,g} {large}"
    return f"{rounded:,g} {small}"


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")


def format_share(share: float) -> str:
    """Never 100% or 0% for a share that is not quite that."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def format_whole(number: float) -> str:
    return f"{number:,.0f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    if noun.endswith(("ss", "x", "ch", "sh")):
        return f"{noun}es"
    return noun if noun.endswith("s") else f"{noun}s"


def listed(phrases: Sequence[str]) -> str:
    """Like "a, b and c"."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def some_of(names: Iterable[object], most: int = 5, between: str = ", ") -> str:
    """The first few names, and how many more there are."""
    every = list(map(str, names))
    shown, hidden = between.join(every[:most]), len(every) - most
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def headline(text: str) -> str:
    return text[:1].upper() + text[1:]


def shorten(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}…"
