"""``samples.png``: validation pairs beside their true and sampled masks."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from terradiff.arrays import Labels, Rgb
from terradiff.render.fonts import font
from terradiff.render.palette import mask_colours
from terradiff.storage.files import atomic_path
from terradiff.training.stages.stage import Shown

CELL, GAP, HEADER = 160, 8, 28
_HEADINGS = ("Before", "After", "True mask", "Sampled mask")


def write_sheet(rows: Sequence[Shown], path: Path) -> None:
    pitch = CELL + GAP
    columns = len(_HEADINGS) + 2 * any(row.reference for row in rows)
    sheet = Image.new("RGB", (GAP + columns * pitch, HEADER + len(rows) * pitch), "white")
    draw = ImageDraw.Draw(sheet)
    for column, heading in enumerate(_HEADINGS):
        draw.text((GAP + column * pitch, 6), heading, "black", font(13))
    for index, row in enumerate(rows):
        top, truth = HEADER + index * pitch, row.truth
        pictures = (truth.before, truth.after, _coloured(truth.labels), _coloured(row.labels))
        for column, picture in enumerate(pictures):
            sheet.paste(Image.fromarray(picture).resize((CELL, CELL)), (GAP + column * pitch, top))
        if row.reference:
            lines = (f"Model: {row.caption}", f"Reference: {row.reference}")
            text = "\n\n".join(textwrap.fill(line, 46) for line in lines)
            draw.multiline_text((GAP + len(pictures) * pitch, top), text, "black", font(13))
    with atomic_path(path) as scratch:
        sheet.save(scratch)


def _coloured(labels: Labels) -> Rgb:
    return np.array(mask_colours(int(labels.max())), np.uint8)[labels]
