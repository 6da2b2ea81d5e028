"""A judge who knows the truth about the small result: its shed is false, and it misses a house."""

from terradiff.geo.box import Box
from tests.review.results import HALL, HOUSE, MISSED, RUIN

TRUTH = {HALL: "built", HOUSE: "built", MISSED: "built", RUIN: "removed"}
FIGURES = {"precision": 0.75, "recall": 0.75, "built": 3, "built_m2": 670, "removed_m2": 100}


def true_outlines(plot):
    return [
        {"direction": direction, "corners": list(Box(*box).outline.exterior.coords)[:4]}
        for box, direction in TRUTH.items()
        if Box(*box).intersection(plot)
    ]


def exact(figures):
    return {name: dict.fromkeys(("value", "low", "high"), each) for name, each in figures.items()}
