"""Saving the drawn pair, and comparing it like any other."""

import io
from pathlib import Path

from PIL import Image

from terradiff.api import compare
from terradiff.demo.drawing import GSD, draw_pair
from terradiff.errors import OutputError
from terradiff.files import write_bytes
from terradiff.survey.result import Result


def run_demo(out: Path, overwrite: bool) -> Result:
    pictures = {}
    for name, pixels in zip(("drawn-before.png", "drawn-after.png"), draw_pair(), strict=True):
        encoded = io.BytesIO()
        Image.fromarray(pixels).save(encoded, "PNG")
        path = out / name
        pictures[path] = encoded.getvalue()
        if not overwrite and path.is_file() and path.read_bytes() != pictures[path]:
            raise OutputError(path, "is another picture", "add --overwrite or choose another --out")
    for path, content in pictures.items():
        write_bytes(path, content)
    before, after = pictures
    return compare(before, after, gsd=GSD, out=out, overwrite=overwrite)
