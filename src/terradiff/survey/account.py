"""The account of a scene: sentences whose every number comes from the polygons."""

from collections.abc import Sequence

import numpy as np
import shapely

from terradiff.survey.features import DIRECTIONS, Change, Site
from terradiff.survey.ground import Ground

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

MOST_LISTED = 20


def scene_account(
    changes: Sequence[Change], sites: Sequence[Site], ground: Ground, observed: float
) -> list[str]:
    """The sentences that follow from a scene's layers. ``observed`` is a fraction."""
    sentences = count_sentences(changes, ground)
    if len(changes) > 1:
        largest = max(change.area_m2 for change in changes)
        sentences.append(f"The largest covers {format_area(largest)}.")
    doubts = unmapped_sentences(sites) + disagreement_sentences(sites)
    return [*sentences, *doubts, *coverage_sentences(observed)]


def nothing_mapped(classes: Sequence[str]) -> str:
    return f"No {' or '.join(plural(name) for name in classes)} were built or removed."


def count_sentences(changes: Sequence[Change], ground: Ground | None = None) -> list[str]:
    """One for each class, like "41 buildings were built (9,300 m²) and 2 removed (310 m²)"."""
    sentences = []
    for name in sorted({change.class_name for change in changes}):
        members = [change for change in changes if change.class_name == name]
        clauses: list[str] = []
        for direction in DIRECTIONS:
            areas = [change.area_m2 for change in members if change.direction == direction]
            if areas:
                verb = "was" if len(areas) == 1 else "were"
                subject = f"{len(areas):,}" if clauses else f"{count(len(areas), name)} {verb}"
                clauses.append(f"{subject} {direction} ({format_area(sum(areas))})")
        place = "" if ground is None else f", {_place(members, ground)}"
        sentences.append(f"{' and '.join(clauses)}{place}.")
    return sentences


def unmapped_sentences(sites: Sequence[Site]) -> list[str]:
    number = sum(site.evidence == "caption" for site in sites)
    sentence = f"At {count(number, 'site')} the caption reports a change that is not mapped."
    return [sentence] if number else []


def disagreement_sentences(sites: Sequence[Site]) -> list[str]:
    numbers = {
        "it sees no change": sum(site.evidence == "mask" for site in sites if site.caption),
        "it swaps built and removed": sum(site.opposed for site in sites),
    }
    return [
        f"At {count(number, 'site')} the caption disagrees with the map: {reason}."
        for reason, number in numbers.items()
        if number
    ]


def detail_sentences(site_ids: Sequence[int]) -> list[str]:
    listed = ", ".join(map(str, site_ids[:MOST_LISTED])) + ", …" * (len(site_ids) > MOST_LISTED)
    sites = f"{count(len(site_ids), 'site')} ({listed})"
    sentence = f"At {sites} the caption counts or places buildings otherwise than the map."
    return [sentence] if site_ids else []


def coverage_sentences(observed: float) -> list[str]:
    missing = round(100 * (1 - observed))
    return [f"{min(missing, 99)}% of the area was not observed."] if missing else []


def format_area(square_metres: float) -> str:
    """To three significant figures at most, which is more than an outline can support."""
    rounded = float(f"{square_metres:.3g}")
    if rounded >= 1e6:
        return f"{rounded / 1e6:,g} km²"
    return f"{rounded:,.0f} m²" if rounded >= 1 else f"{rounded:g} m²"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    if noun.endswith(("ss", "x", "ch", "sh")):
        return f"{noun}es"
    return noun if noun.endswith("s") else f"{noun}s"


def _place(changes: Sequence[Change], ground: Ground) -> str:
    """The ninth of the scene, or else the quarter or the half, that holds most of the changes."""
    centres = ground.to_pixels(shapely.centroid([change.geometry for change in changes]))
    across, down = (shapely.get_coordinates(centres) / ground.shape[::-1]).T
    names = PAGE if ground.crs is None else COMPASS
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
