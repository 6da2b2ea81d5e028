"""What an English change caption asserts, read by rules tuned to the LEVIR-CC way of writing."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile

from terradiff.language.words import Words, claims_change

Range = tuple[float, float]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NOUNS = {
    "building": "building house villa room mansion bungalow cottage warehouse factory factories"
    " mall residence residential",
    "road": "road crossroad path street track lane trail highway bypass roundabout viaduct",
    "vegetation": "tree woods woodland forest plant vegetation grass grassland bushes shrub",
    "parking": "parking",
    "water": "lake pond pool river reservoir",
}
KIND_OF = {
    noun + plural: kind
    for kind, nouns in _NOUNS.items()
    for noun in nouns.split()
    for plural in ("", "s")
}
"""The kind of object that each noun names."""


def names_buildings(class_name: str) -> bool:
    return KIND_OF.get(class_name.lower()) == "building"


def names_roads(class_name: str) -> bool:
    return KIND_OF.get(class_name.lower()) == "road"


def building_labels(classes: Sequence[str]) -> list[int]:
    return [label for label, name in enumerate(classes, 1) if names_buildings(name)]


def road_labels(classes: Sequence[str]) -> list[int]:
    return [label for label, name in enumerate(classes, 1) if names_roads(name)]


_REMOVING = _words(
    "removed disappear disappears disappeared vanish vanishes vanished demolished cleared cut"
    " missing gone withered reduced decrease decreases decreased"
)
_GIVING_WAY = _words("replaced become becomes became turned turns transformed converted")
_REPLACING = _words("replace replaces replacing")
_BUILDING = _words(
    "built build constructed appear appears appeared show shows erected added developed emerge"
    " emerges rebuilt reconstructed located situated widened widens extended expanded grown grow"
    " grows planted fill filled covered"
)
_OF_A_PART = _words("extended expanded reduced")
_VERBS = _REMOVING | _GIVING_WAY | _REPLACING | _BUILDING
_PREPOSITIONS = _words(
    "on in at along alongside beside besides near to by of from around between among across"
    " through above below behind under inside outside surrounding"
)
_CONJUNCTIONS = _words("and while but")
_PHRASE_BREAKS = _PREPOSITIONS | _CONJUNCTIONS | _VERBS | {"with", "into"}
_STANDING = _words("existing original old former other")

_NUMBERS = {
    word: number
    for number, word in enumerate(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], start=1
    )
}
_FEW, _MANY = (2, 9), (5, math.inf)
_QUANTITIES: dict[str, Range] = {
    **{word: (number, number) for word, number in _NUMBERS.items()},
    **dict.fromkeys(["a", "an", "another"], (1, 1)),
    **dict.fromkeys(["few", "several"], _FEW),
    **dict.fromkeys(["many", "massive", "lot", "lots", "plenty", "rows", "lines"], _MANY),
    **dict.fromkeys(["some", "row", "line", "group", "groups", "blocks", "cluster"], (2, math.inf)),
}
_COLLECTIVES = _words("lot lots plenty row rows line lines group groups blocks cluster most all")
_PLACES = {
    "top": "top",
    "upper": "top",
    "bottom": "bottom",
    "lower": "bottom",
    "left": "left",
    "right": "right",
    **dict.fromkeys(["middle", "center", "centre"], "centre"),
}


def are_english(captions: Collection[Words]) -> bool:
    """Whether enough of them have a word that these rules know, or deny a change in English."""
    known = KIND_OF.keys() | _VERBS
    read = sum(not known.isdisjoint(each) or not claims_change(each) for each in captions)
    return 3 * read >= len(captions)


@dataclass(frozen=True)
class Claims:
    changed: bool
    events: frozenset[tuple[str, str]] = frozenset()
    """Each kind of object said to have changed, with ``built`` or ``removed``."""
    count: Range | None = None
    """The least and the most changed buildings that the wording allows, if it counts them."""
    places: frozenset[str] = frozenset()
    """Where in the image anything changed: top, bottom, left, right or centre."""
    building_places: frozenset[str] = frozenset()
    """The places that are given for buildings."""
    extents: frozenset[str] = frozenset()
    """Whether a ``whole`` building is said to have changed, a ``part`` of one, or both."""

    @property
    def objects(self) -> frozenset[str]:
        return frozenset(kind for kind, _ in self.events)

    def directions(self, kind: str) -> frozenset[str]:
        return frozenset(direction for named, direction in self.events if named == kind)


@dataclass(frozen=True)
class _Mention:
    kind: str
    direction: str
    count: Range | None
    extent: str


@lru_cache(maxsize=2**14)  # The same few sentences come up again and again.
def read_claims(words: Words, changed: bool) -> Claims:
    """The claims of a caption. ``changed`` is whether it reports any change at all.

    An object that only locates the change, as the road does in "a house appears beside the road",
    is not claimed to have changed.
    """
    if not changed:
        return Claims(changed=False)
    mentions: list[_Mention] = []
    places: set[str] = set()
    building_places: set[str] = set()
    for clause in _clauses(tuple(part for word in words for part in word.split("-"))):
        found = list(_mentions(clause))
        mentions += found
        places.update(_places(clause))
        if {mention.kind for mention in found} - {"vegetation"} == {"building"}:
            building_places.update(_places(clause))
    return Claims(
        changed=True,
        events=frozenset((mention.kind, mention.direction) for mention in mentions),
        count=_total([mention.count for mention in mentions if mention.kind == "building"]),
        places=frozenset(places),
        building_places=frozenset(building_places),
        extents=frozenset(mention.extent for mention in mentions if mention.kind == "building"),
    )


def _clauses(words: Words) -> Iterator[Words]:
    """Split at each conjunction that has a verb on both sides."""
    start = 0
    for index, word in enumerate(words):
        if (
            word in _CONJUNCTIONS
            and _VERBS & set(words[start:index])
            and _VERBS & set(words[index:])
        ):
            yield words[start:index]
            start = index + 1
    yield words[start:]


def _phrases(clause: Words) -> Iterator[tuple[Words, Words]]:
    """Each run of words between verbs and prepositions, after everything that precedes it."""
    start = 0
    for index, word in enumerate((*clause, "and")):
        collective = word == "of" and index > 0 and clause[index - 1] in _COLLECTIVES
        if word in _PHRASE_BREAKS and not collective:
            yield clause[:start], clause[start:index]
            start = index + 1


def _mentions(clause: Words) -> Iterator[_Mention]:
    verb = next((word for word in clause if word in _VERBS), "")
    subject = "removed" if verb in _REMOVING | _GIVING_WAY else "built"
    direction: str | None = subject
    for earlier, phrase in _phrases(clause):
        if earlier and earlier[-1] not in _CONJUNCTIONS:
            direction = _direction_after(earlier, subject)
        nouns = [word for word in phrase if word in KIND_OF]
        standing = direction == "built" and _STANDING & set(phrase)
        if nouns and direction and not standing:
            extent = "part" if verb in _OF_A_PART else "whole"
            yield _Mention(KIND_OF[nouns[-1]], direction, _quantity(phrase, nouns[-1]), extent)


def _direction_after(earlier: Words, subject: str) -> str | None:
    """What happened to the thing named after these words; None if it is only a landmark."""
    last = earlier[-1]
    if last in _REPLACING or earlier[-2:] in {("place", "of"), ("replace", "of")}:
        return "removed"
    if last in {"by", "with", "into", *_GIVING_WAY} and _GIVING_WAY & set(earlier[-2:]):
        return "built"
    if last == "with":
        return subject
    # "newly built roads" goes on with the phrase that the participle interrupted.
    if earlier[-2:-1] == ("newly",):
        return "built"
    return None


def _quantity(phrase: Words, noun: str) -> Range | None:
    stated = [_QUANTITIES[word] for word in phrase[: phrase.index(noun)] if word in _QUANTITIES]
    if not stated or "area" in phrase:
        return None
    # The last word decides ("a few", "two rows of"), unless the noun is singular.
    return stated[-1] if noun.endswith("s") else (1, 1)


def _total(counts: Sequence[Range | None]) -> Range | None:
    known = [count for count in counts if count]
    if not known:
        return None
    most = sum(high for _, high in known) if len(known) == len(counts) else math.inf
    return sum(low for low, _ in known), most


def _places(clause: Words) -> Iterator[str]:
    """Places in the image, unlike "left of the road" or "a right angle". "Middle left" is left."""
    for index, (word, following) in enumerate(pairwise((*clause, ""))):
        place = _PLACES.get(word)
        if not place or following == "angle" or (place == "centre" and following in _PLACES):
            continue
        rest = set(takewhile(lambda w: w == "of" or w not in _PHRASE_BREAKS, clause[index:]))
        if not ("of" in rest and rest & KIND_OF.keys()):
            yield place
