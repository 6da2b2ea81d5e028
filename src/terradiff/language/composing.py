"""Captions that are composed from what is known of a tile's changed buildings."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from terradiff.language.kinds import PARTS, Kind
from terradiff.language.words import Words, tokenize

NO_CHANGE = tokenize("nothing has changed")

_VERBS: dict[Kind, tuple[tuple[str, str], ...]] = {
    "new": (("is built", "are built"), ("appears", "appear")),
    "demolition": (("is demolished", "are demolished"), ("is removed", "are removed")),
    "extension": (("is extended", "are extended"),) * 2,
    "reduction": (("is reduced", "are reduced"),) * 2,
}
_QUANTITIES = {1: "a", 2: "two", 3: "three", 4: "several", 8: "many"}
"""Each word, by the count from which it is used."""
_NOUNS = {0: "small building", 50: "house", 400: "building", 1000: "large building"}
"""Each noun, by the square metres from which it is used."""
_ASIDE, _CENTRAL = 0.08, 0.25
"""How far from the tile's middle a building lies to be on one side, and at most to be central."""
_MOST_CLAUSES = 2

WORDS = tokenize(
    " ".join(
        [
            *NO_CHANGE,
            *(form for verbs in _VERBS.values() for forms in verbs for form in forms),
            *_QUANTITIES.values(),
            *(noun + ending for noun in _NOUNS.values() for ending in ("", "s")),
            "and at in the top bottom left right middle",
        ]
    )
)


class ChangedBuilding(NamedTuple):
    kind: Kind
    area_m2: float
    down: float
    across: float
    """Its centre, from -0.5 to 0.5 of the tile's height and width."""


def composed(buildings: Sequence[ChangedBuilding]) -> tuple[Words, ...]:
    """Two wordings, each with a clause for the kinds of change that cover the most ground."""
    groups = [own for kind in _VERBS if (own := [each for each in buildings if each.kind == kind])]
    groups.sort(key=lambda group: -sum(each.area_m2 for each in group))
    return tuple(
        tokenize(" and ".join(_clause(group, wording) for group in groups[:_MOST_CLAUSES]))
        for wording in range(2)
    )


def _clause(group: Sequence[ChangedBuilding], wording: int) -> str:
    kind, many = group[0].kind, len(group) > 1
    noun = "building" if kind in PARTS else _word(_NOUNS, median(each.area_m2 for each in group))
    verb = _VERBS[kind][wording][many]
    return f"{_word(_QUANTITIES, len(group))} {noun}{'s' * many} {verb} {_place(group)}"


def _word(by_least: dict[int, str], amount: float) -> str:
    return by_least[max(least for least in by_least if least <= amount)]


def _place(group: Sequence[ChangedBuilding]) -> str:
    """Where all of them lie, or nothing."""
    downs, acrosses = [each.down for each in group], [each.across for each in group]
    if max(map(abs, downs + acrosses)) < _CENTRAL:
        return "in the middle"
    sides = {
        "top": max(downs) < -_ASIDE,
        "bottom": min(downs) > _ASIDE,
        "left": max(acrosses) < -_ASIDE,
        "right": min(acrosses) > _ASIDE,
    }
    named = " ".join(side for side, holds in sides.items() if holds)
    return named and f"at the {named}"
