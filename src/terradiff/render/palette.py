"""Colours from Okabe and Ito's set, which stay distinct under each kind of colour blindness."""

from PIL.ImageColor import getrgb

DIRECTION_COLOURS = {"built": "#E69F00", "removed": "#56B4E9"}
CAPTION_ONLY_COLOUR = "#CC79A7"
CLASS_COLOURS = ("#F0E442", "#009E73", "#D55E00", "#0072B2", "#FFFFFF")
MISTAKE_COLOURS = {"false": "#E69F00", "missed": "#56B4E9"}

CONFIDENCE_RAMP = ("#440154", "#3B528B", "#21918C", "#5EC962", "#FDE725")
"""Viridis, whose lightness rises steadily for every kind of colour vision."""


def rgb(colour: str) -> tuple[int, ...]:
    return getrgb(colour)[:3]


def mask_colours(class_count: int) -> list[tuple[int, ...]]:
    """Black for unchanged ground, then a colour for each class."""
    colours = (CLASS_COLOURS[index % len(CLASS_COLOURS)] for index in range(class_count))
    return [(0, 0, 0), *map(rgb, colours)]
