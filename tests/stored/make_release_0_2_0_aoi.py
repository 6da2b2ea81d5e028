"""Writes ``release-0.2.0-aoi.zip``, which adds a result to the project of ``release-0.2.0.zip``.

Its ``--aoi`` file has two layers, of which 0.2.0 took the first. Later releases refuse such a file.

    git worktree add ../release 83325b0
    PYTHONPATH=$PWD/../release/src python -m tests.stored.make_release_0_2_0_aoi
"""

import json
import shutil
import tempfile
from pathlib import Path

import pyogrio.raw
import shapely

import terradiff
from tests.stored.making import CRS, TRANSFORM, object_at
from tests.stored.reading import rows_of
from tests.stored.surface import IMAGES, act, ring, run, serve

HERE = Path(__file__).resolve().parent
# The first is not the first by name, and it leaves out a part of its own bounds.
LAYERS = {
    "west": [(0, 0), (160, 0), (160, 96), (100, 96), (100, 40), (0, 40)],
    "east": ring(700, 0, 960, 96),
}


def write_areas(path):
    for name, corners in LAYERS.items():
        outlines = shapely.to_wkb([shapely.Polygon([TRANSFORM @ each for each in corners])])
        pyogrio.raw.write(path, outlines, [], [], layer=name, geometry_type="Polygon", crs=CRS)


def decide(project, added):
    with serve(project, "bounded") as client:
        rejected = object_at(client, 42, 14)
        act(client, "judge", verdict="accept", changes=[object_at(client, 25, 15)])
        act(client, "judge", verdict="reject", changes=[rejected])
        rows = rows_of(client.get("/exports/reviewed.csv").content.decode("utf-8-sig"))
        (added / "expected-aoi.jpg").write_bytes(client.get("/tiles/after/0/0/0").content)
        expected = {
            "statuses": {row["id"]: row["status"] for row in rows},
            "rejected": [rejected],
            "outlines": client.get("/api/outlines/0/0/2048").json(),
            "standing": client.get("/api/standing").json(),
        }
    (added / "expected-aoi.json").write_text(json.dumps(expected))


def main():
    assert terradiff.__version__ == "0.2.0"
    with tempfile.TemporaryDirectory() as scratch:
        project, added = Path(scratch, "project"), Path(scratch, "added")
        shutil.unpack_archive(HERE / "release-0.2.0.zip", project)
        added.mkdir()
        write_areas(project / "areas.gpkg")
        options = ("--model", "model", "--aoi", "areas.gpkg", "--out", "bounded")
        run(project, "compare", *IMAGES, *options)
        decide(project, added)
        for name in ("areas.gpkg", "bounded"):
            shutil.move(project / name, added)
        shutil.make_archive(HERE / "release-0.2.0-aoi", "zip", added)


if __name__ == "__main__":
    main()
