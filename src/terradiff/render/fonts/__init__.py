"""The typeface of every picture: DejaVu Sans, which has Latin, Greek and Cyrillic letters."""

from functools import cache
from pathlib import Path

from PIL import ImageFont


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(__file__).with_name("DejaVuSans.ttf"), size)
