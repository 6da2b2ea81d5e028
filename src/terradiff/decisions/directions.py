"""The words that people use for the two directions of change."""

from terradiff.language.kinds import KINDS, Direction

_WORDS: dict[Direction, str] = {
    "built": "built build added add addition appeared constructed construction erected extended"
    " gain gained rebuilt replaced",
    "removed": "removed remove removal deleted demolished demolish destroyed destruction"
    " disappeared gone loss lost razed reduced",
}
_DIRECTIONS = {
    word: direction
    for direction, words in _WORDS.items()
    for word in (*words.split(), *KINDS[direction])
}


def direction_named(word: str) -> Direction | None:
    return _DIRECTIONS.get(word.strip().lower())
