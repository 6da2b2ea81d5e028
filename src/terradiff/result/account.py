"""The account of a scene: sentences whose every number comes from the polygons."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import shapely

from terradiff.geo.grid import Grid
from terradiff.language.claims import names_roads
from terradiff.language.kinds import DIRECTIONS, Direction, Kind
from terradiff.language.phrases import count, format_area, format_length, listed, plural, some_of
from terradiff.result.features import Change, Road, Site, counted
from terradiff.result.periods import period_sentences
from terradiff.result.provenance import Provenance

COMPASS = (
    ("in the north-west", "in the north", "in the north-east"),
    ("in the west", "in the centre", "in the east"),
    ("in the south-west", "in the south", "in the south-east"),
)
PAGE = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the centre", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)
"""An image with no georeference has no north."""

KIND_NOUNS: dict[Kind | None, str] = {
    "new": "new {}",
    None: "{}",
    "demolition": "{}",
    "extension": "extension",
    "replacement": "replacement",
    "reduction": "{} section",
}
"""In the order in which they are listed. Kinds that share a noun are counted together."""

MOST_LISTED = 20


def change_sentences(
    changes: Sequence[Change], classes: Sequence[str], grid: Grid, units: str = "m"
) -> list[str]:
    sentences = count_sentences(changes, units, grid) or [nothing_mapped(classes)]
    if len(changes) > 1:
        largest = max(change.area_m2 for change in changes)
        sentences.append(f"The largest covers {format_area(largest, units)}.")
    return sentences


def zone_account(
    changes: Sequence[Change],
    parts: Sequence[Change],
    observed: float,
    classes: Sequence[str],
    units: str,
    is_inventory: bool = False,
) -> str:
    """``parts`` are the zone's shares of changes that are counted in other zones."""
    coverage = coverage_sentences(observed)
    if is_inventory and observed:
        return " ".join([inventory_sentence(changes, units), *coverage])
    if not (changes or parts):
        if coverage and observed:
            return f"{coverage[0]} No change was seen in the rest."
        return nothing_mapped(classes) if observed else "Not observed."
    sentences = count_sentences(changes, units) + period_sentences(
        counted(changes, classes), units=units
    )
    for direction in DIRECTIONS:
        if area := sum(part.area_m2 for part in parts if part.direction == direction):
            shared = "as part of a change that is counted in another zone"
            sentences.append(f"{format_area(area, units)} was {direction} {shared}.")
    return " ".join(sentences + coverage)


def inventory_sentence(buildings: Sequence[Change], units: str) -> str:
    area = format_area(sum(each.area_m2 for each in buildings), units)
    verb = "covers" if len(buildings) == 1 else "cover"
    sentence = f"{count(len(buildings), 'building')} {verb} {area}."
    return sentence if buildings else "No buildings were found."


def nothing_mapped(classes: Sequence[str]) -> str:
    names = [name for name in classes if not names_roads(name)] or ["building"]
    return f"No {' or '.join(map(plural, names))} were built or removed."


def count_sentences(changes: Sequence[Change], units: str, grid: Grid | None = None) -> list[str]:
    """One for each class, like "41 buildings were built (9,300 m²) and 2 removed (310 m²)"."""
    sentences = []
    for name in sorted({change.class_name for change in changes}):
        members = [change for change in changes if change.class_name == name]
        clauses: list[str] = []
        for direction in DIRECTIONS:
            if own := [change for change in members if change.direction == direction]:
                subject = f"{kinds_phrase(own)} {'was' if len(own) == 1 else 'were'}"
                if clauses and not any(change.kind for change in members):
                    subject = f"{len(own):,}"
                area = format_area(sum(change.area_m2 for change in own), units)
                clauses.append(f"{subject} {direction} ({area})")
        place = "" if grid is None else f", {_place(members, grid)}"
        sentences.append(f"{' and '.join(clauses)}{place}.")
    return sentences


def kinds_phrase(changes: Sequence[Change]) -> str:
    """Changes of one class, like "3 new buildings and 2 extensions"."""
    name, kinds = changes[0].class_name, Counter(change.kind for change in changes)
    numbers = Counter[str]()
    for kind, noun in (KIND_NOUNS | ({None: "other {}"} if kinds["new"] else {})).items():
        numbers[noun.format(name)] += kinds[kind]
    return listed([count(number, noun) for noun, number in numbers.items() if number])


def map_words(changes: Sequence[Change], provenance: Provenance) -> str:
    """What the map says of a site, in the form of a caption."""
    if provenance.is_inventory:
        return inventory_sentence(changes, provenance.units).lower().removesuffix(".")
    alike = defaultdict(list)
    for change in sorted(changes, key=lambda each: (each.direction, each.class_name)):
        alike[change.direction, change.class_name].append(change)
    clauses = [
        f"{kinds_phrase(own)} {'is' if len(own) == 1 else 'are'} {direction}"
        for (direction, _), own in alike.items()
    ]
    return listed(clauses) or nothing_mapped(provenance.model.classes).lower().removesuffix(".")


def road_lengths(roads: Sequence[Road]) -> dict[Direction, float]:
    """Metres, by direction."""
    return {
        direction: round(
            sum((each.length_m for each in roads if each.direction == direction), 0.0), 1
        )
        for direction in DIRECTIONS
    }


def road_sentences(roads: Sequence[Road], units: str = "m") -> list[str]:
    lengths = road_lengths(roads).items()
    clauses = [f"{format_length(length, units)} {way}" for way, length in lengths if length]
    return [f"Roads: {listed(clauses)}."] if clauses else []


def unmapped_sentences(sites: Sequence[Site]) -> list[str]:
    number = sum(site.evidence == "caption" for site in sites)
    sentence = f"At {count(number, 'site')} the caption reports a change that is not mapped."
    return [sentence] if number else []


def disagreement_sentences(sites: Sequence[Site]) -> list[str]:
    numbers = {
        "it sees no change": sum(site.denied for site in sites),
        "it swaps built and removed": sum(site.opposed for site in sites),
    }
    return [
        f"At {count(number, 'site')} the caption disagrees with the map: {reason}."
        for reason, number in numbers.items()
        if number
    ]


def detail_sentences(sites: Sequence[Site]) -> list[str]:
    ids = sorted(site.id for site in sites if site.misdescribed and not site.disagrees)
    subject = f"{'Site' if len(ids) == 1 else 'Sites'} {some_of(ids, MOST_LISTED)}"
    sentence = f"{subject}: the caption's count or position differs from the mapped buildings."
    return [sentence] if ids else []


def coverage_sentences(observed: float) -> list[str]:
    missing = round(100 * (1 - observed))
    return [f"{min(missing, 99)}% of the area was not observed."] if missing else []


def _place(changes: Sequence[Change], grid: Grid) -> str:
    """The ninth of the scene, or else the quarter or the half, that holds most of the changes."""
    centres = grid.to_pixels(shapely.centroid([change.geometry for change in changes]))
    across, down = (shapely.get_coordinates(centres) / grid.shape[::-1]).T
    names = PAGE if grid.crs is None else COMPASS
    middle = np.ones(len(changes))
    sides = 2 * (down >= 0.5), 2 * (across >= 0.5)
    for rows, cols, needed in (
        (3 * down, 3 * across, 1 / 2),
        (*sides, 1 / 2),
        (sides[0], middle, 3 / 4),
        (middle, sides[1], 3 / 4),
    ):
        cells = np.bincount(3 * rows.astype(int) + cols.astype(int))
        if cells.max() > needed * len(changes):
            row, col = divmod(int(cells.argmax()), 3)
            return names[row][col] if cells.max() == len(changes) else f"most {names[row][col]}"
    return "spread across the scene"
