"""Saving the drawn samples, and comparing them like any others."""

import io
from pathlib import Path

from PIL import Image

from terradiff.api import compare
from terradiff.demo.county import FLIGHTS, PARCELS, PERMITS, county_files, footprint_files
from terradiff.demo.drawing import GSD, draw_pair
from terradiff.errors import OutputError
from terradiff.public import Result
from terradiff.storage.files import write_bytes


def run_demo(out: Path, overwrite: bool) -> Result:
    pictures = {}
    for name, pixels in zip(("drawn-before.png", "drawn-after.png"), draw_pair(), strict=True):
        encoded = io.BytesIO()
        Image.fromarray(pixels).save(encoded, "PNG")
        pictures[name] = encoded.getvalue()
    _save(out, pictures, overwrite)
    before, after = (out / name for name in pictures)
    return compare(before, after, gsd=GSD, out=out, overwrite=overwrite)


def run_county_demo(out: Path, overwrite: bool) -> Result:
    """The samples go in ``out``, and the comparison of the first and last flight below it."""
    _save(out, county_files(), overwrite)
    first, *_, last = FLIGHTS
    return compare(
        out / first,
        out / last,
        out=out / "result",
        overwrite=overwrite,
        zones=out / PARCELS,
        zone_field="APN",
        zone_keep="ADDRESS,DISTRICT",
        permits=out / PERMITS,
        permit_key="Parcel",
        permit_where=["Work=New dwelling,Garage", "Status=Issued,Final"],
        permit_date="Issued",
        permit_area="Floor area",
    )


def run_footprint_demo(out: Path, overwrite: bool) -> Result:
    files = footprint_files()
    _save(out, files, overwrite)
    layer, image = (out / name for name in files)
    return compare(layer, image, out=out / "result", overwrite=overwrite)


def _save(out: Path, files: dict[str, bytes], overwrite: bool) -> None:
    for name, content in files.items():
        if not overwrite and (path := out / name).is_file() and path.read_bytes() != content:
            raise OutputError(path, "is another file", "add --overwrite or choose another --out")
    for name, content in files.items():
        write_bytes(out / name, content)
