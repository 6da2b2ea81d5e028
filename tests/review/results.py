"""A small result whose objects are known to the pixel."""

import shutil
import tempfile
from pathlib import Path

from terradiff.api import Comparer
from terradiff.datasets.layouts import open_dataset
from terradiff.geo.box import Box
from terradiff.imagery.whole import read_image
from tests.survey.fakes import (
    CLEARING,
    FakeBackend,
    compare,
    map_box,
    picture,
    write_geotiff,
    write_pair,
    write_polygons,
)

SHAPE = (160, 300)
HALL, HOUSE, SHED, RUIN = (20, 20, 20, 20), (100, 200, 10, 12), (100, 218, 6, 6), (20, 250, 10, 10)
"""Each is (row, col, height, width). The house and the shed are one site; the ruin is removed."""
MISSED = (120, 60, 10, 15)
ZONES = ["West", "=East <b>ward</b>"]


def make_result(folder, **options):
    """Sites 1 to 3 are the hall, the house and the ruin. Site 4 is a clearing with no object."""
    after = picture(SHAPE, HALL, HOUSE, SHED)
    after[70:80, 135:145] = CLEARING
    images = write_pair(folder, picture(SHAPE, RUIN), after)
    halves = [map_box(0, 0, 160, 150), map_box(0, 150, 160, 150)]
    zones = folder / "zones.gpkg"
    if not zones.exists():
        write_polygons(zones, halves, name=ZONES)
    compare(*images, zones=zones, out=folder / "out", **options)
    return folder / "out"


def make_timeline(folder):
    """The hall is built by 2018 and gone by 2020, when the house is built."""
    flights = {"2016": (), "2018": (HALL,), "2020": (HOUSE,)}
    images = [
        write_geotiff(folder / f"{year}.tif", picture(SHAPE, *built))
        for year, built in flights.items()
    ]
    Comparer(FakeBackend().model()).timeline(
        images, dates=list(flights), align=False, out=folder / "out"
    )
    return folder / "out"


def copy_of(make, tmp_path):
    """What ``make`` would leave in a test's folder, though each process runs it only once."""
    original = tmp_path.with_name(f"{make.__module__}.{make.__name__}")
    if not original.exists():
        make(first := Path(tempfile.mkdtemp(dir=tmp_path.parent)))
        # The paths in the summary then lead nowhere, so each copy uses the inputs beside it.
        first.rename(original)
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    return tmp_path / "out"


def pixels(box):
    return Box(*box).outline


def id_of(session, box):
    (change,) = session.changes_in(pixels(box).centroid)
    return change.id


def by_area(rows, column):
    return {row["area_m2"]: row[column] for row in rows}


def pairs_in(path):
    dataset = open_dataset(path)
    assert (dataset.splits, dataset.classes) == (("train", "val"), ("building",))
    return {
        pair.name: (read_image(pair.before), read_image(pair.after), dataset.read_mask(pair))
        for split in dataset.splits
        for pair in dataset.pairs(split)
    }
