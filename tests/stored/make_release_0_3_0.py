"""Writes ``release-0.3.0.zip``, from drawn imagery.

It is a record of that release, so only its code may make it:

    git worktree add ../release b36a0f6
    PYTHONPATH=$PWD/../release/src python -m tests.stored.make_release_0_3_0
"""

import json
import shutil
import tempfile
from contextlib import chdir
from itertools import chain
from pathlib import Path

import numpy as np
import shapely
from PIL import Image

import terradiff
from tests.stored import making, surface
from tests.stored.making import GONE, NEW, grass, object_at, write_image, write_polygons
from tests.stored.reading import figures_of, held_by, layers_of
from tests.stored.surface import COMPARE_PARCELS, PARCELS, act, review, ring, run, run_json

HERE = Path(__file__).resolve().parent
CONFIG = making.CONFIG.replace("backbone_width = 8", "backbone_width = 4")
MANIFEST = """\
format_version = 2
gsd = 1
direction = "built"

[classes]
building = ["#ff8000", 200]
"farm pond" = "blue"
unchanged = 64
"""
TWO_WAY_MANIFEST = """\
format_version = 2
gsd = 1
unchanged = true

[classes]
building = "#ff8000"
unchanged = 64

[removed]
building = "blue"
"""

LOTS = {
    "012-040-01": (0, 0, 50, 96),
    "012-040-02": (50, 0, 110, 96),
    "012-040-03": (110, 0, 700, 96),
    "012-040-04": (700, 0, 1300, 96),
    "012-040-05": (1300, 0, 1600, 96),
}
PERMITS = """\
Permit;Parcel;Issued
B-1;1204001;2017-03-14
B-2;1204002;2009-04-27
B-3;1204005;2019-10-05
B-4;1309015;2018-02-03
"""
# (top, left, height, width), and the years that show each. One is there for a single flight.
ROOFS = {
    (14, 20, 14, 18): (2019, 2022),
    (14, 66, 16, 16): (2022,),
    (60, 18, 14, 20): (2019,),
    (62, 124, 14, 18): (2016,),
    (18, 126, 15, 18): (2022,),
}
YEARS = ("2016", "2019", "2022")
FLIGHTS = tuple(f"inputs/{year}.tif" for year in YEARS)
SUMMARY_KEYS = (
    *("caption", "counts", "area_m2", "kinds", "roads", "classes", "sites", "observed_fraction"),
    *("alignment", "doubts", "guesses", "inputs", "model", "grid", "crs_wkt", "zones"),
    *("kept_fields", "permits", "unexplained", "periods"),
)
BUILDING = {"class": "building"}


def flight(year, seed):
    """Gabled roofs with shadows, which the bundled model takes for houses."""
    pixels = grass((96, 160), np.random.default_rng(seed))
    for (top, left, height, width), years in ROOFS.items():
        if int(year) in years:
            pixels[top + 2 : top + height + 2, left + 2 : left + width + 2] = (25, 30, 25)
            pixels[top : top + height, left : left + width] = (150, 145, 145)
            pixels[top : top + height // 2, left : left + width] = (190, 185, 180)
    return pixels


def write_inputs(folder):
    making.write_inputs(folder)
    for year, path in zip(YEARS, FLIGHTS, strict=True):
        write_image(path, flight(year, seed=2))
    # Other grass leaves nothing recognisable on both dates, which is a doubt.
    write_image(folder / "regrown.tif", flight("2022", seed=3))
    write_polygons(
        folder / "parcels.geojson",
        LOTS,
        lambda name: {"APN": name, "ADDRESS": f"{name[-1]} Łąka Lane", "FLOORS": int(name[-1])},
    )
    (folder / "permits.csv").write_text(PERMITS)
    # The survey has one house that is not there, and lacks one that is.
    truth = {"a": (20, 14, 38, 28), "b": (66, 14, 82, 30), "c": (70, 60, 84, 74)}
    write_polygons(folder / "truth.geojson", truth)


def write_two_way_dataset(root):
    making.write_dataset(root, TWO_WAY_MANIFEST)
    shutil.rmtree(root / "train")
    (root / "captions.csv").unlink()
    for side in "AB":
        (root / "train" / side).mkdir(parents=True)
        quiet = grass((32, 32), np.random.default_rng(4))
        Image.fromarray(quiet).save(root / "train" / side / "quiet.png")


def decide_on_district(client):
    """Every kind of decision. One action is redone, and the last is undone."""
    house, shed = object_at(client, 25, 15), object_at(client, 42, 14)
    act(client, "note", change=shed, text="joined by a porch")
    act(client, "merge", changes=[house, shed])
    act(client, "split", change=object_at(client, 750, 45), line=[[752, 30], [752, 60]])
    poor = object_at(client, 905, 24)
    act(client, "draw", ring=ring(898, 18, 914, 30), replaces=[poor], **BUILDING)
    annex = object_at(client, 1545, 75)
    act(client, "judge", verdict="accept", changes=[annex])
    act(client, "relabel", change=annex, direction="built", to="extension")
    act(client, "note", change=annex, text="seen from Łąka Lane")
    flipped = object_at(client, 305, 45)
    act(client, "relabel", change=flipped, direction="built")

    rejection = act(client, "judge", verdict="reject", changes=[object_at(client, 1104, 64)])
    for step in ("undo", "redo"):
        act(client, step, action=rejection.json()["lastAction"])

    known = set(client.get("/api/standing").json()["statuses"])
    drawn = act(client, "draw", ring=ring(400, 10, 410, 20), direction="built", **BUILDING)
    act(client, "judge", verdict="reject", changes=list(set(drawn.json()["statuses"]) - known))
    court = {"ring": ring(200, 20, 220, 40), "holes": [ring(206, 26, 214, 34)]}
    act(client, "draw", direction="removed", **court, **BUILDING)

    sites = client.get("/api/result").json()["sites"]
    real, false = (site["id"] for site in sites if site["evidence"] == "caption")
    act(client, "judgeSite", verdict="accept", site=real)
    act(client, "judgeSite", verdict="reject", site=false)
    act(client, "caption", site=1, text="one long house stands in Łąka")
    act(client, "check", ring=ring(100, 0, 290, 96))
    act(client, "uncheck", ring=ring(260, 0, 290, 96))
    last = act(client, "judge", verdict="reject", changes=[flipped]).json()["lastAction"]
    act(client, "undo", action=last)
    return {"action": last, "change": flipped}


def decide_on_years(client):
    """One place changes twice, and the two changes get opposite verdicts."""
    twice = client.get("/api/outlines/28/67/1").json()
    for change in client.get("/api/result").json()["changes"]:
        if change["id"] in twice:
            verdict = "accept" if change["direction"] == "built" else "reject"
            act(client, "judge", verdict=verdict, changes=[change["id"]])
    act(client, "draw", ring=ring(70, 60, 84, 74), direction="built", span=[1, 2], **BUILDING)


def judge_sample(client, plots):
    """By what was painted. The third plot is passed over as unclear."""
    houses = [
        (direction, ring(left, top, left + width, top + height))
        for direction, things in (("built", NEW), ("removed", GONE))
        for kind, top, left, height, width in things
        if kind == "house"
    ]
    name = client.post("/api/sample", json={}).json()["name"]
    for index in range(plots):
        box = client.get(f"/api/sample/plots/{index}").json()["box"]
        plot = shapely.box(
            box["col"], box["row"], box["col"] + box["width"], box["row"] + box["height"]
        )
        outlines = [
            {"direction": direction, "corners": corners[:4]}
            for direction, corners in houses
            if plot.intersects(shapely.Polygon(corners))
        ]
        judgement = {"unclear": True} if index == 2 else {"outlines": outlines}
        sent = {"sample": name, "judgement": judgement, "corrects": False}
        client.post(f"/api/sample/plots/{index}", json=sent)


def write_results(project):
    """Returns what each holds as the model made it."""
    doubted = (FLIGHTS[0], "inputs/regrown.tif", "--dates", "2016", "2022")
    commands = {
        "county": ("compare", *doubted, "--model", "1m", "--roads", "--title", "Łąka", *PARCELS),
        "years": ("timeline", *FLIGHTS, "--dates", *YEARS, "--model", "1m", *PARCELS),
        "district": COMPARE_PARCELS,
        "plain": surface.COMPARE["plain"],
    }
    # The folder first held another pair, so one decision is about other images.
    run(project, "compare", *FLIGHTS[:2], "--model", "model", "--out", "district")
    with review(project, "district") as client:
        act(client, "draw", ring=ring(70, 60, 84, 74), direction="built", **BUILDING)
    held = {}
    for name, command in commands.items():
        run(project, *command, "--out", name, "--overwrite")
        result = terradiff.open(name)
        summary = {key: result.summary[key] for key in SUMMARY_KEYS if key in result.summary}
        summary["inputs"] = {
            side: {key: source[key] for key in ("sha256", "date")}
            for side, source in summary["inputs"].items()
        }
        held[name] = {"held": held_by(result), "summary": summary}
    return held


def write_reviews_and_assessments(project, expected):
    run(project, "assess", "county", "--truth", "inputs/truth.geojson")
    run(project, "assess", "district", "--size", "30", "--plot", "32")
    with review(project, "district") as client:
        expected["district"]["undone"] = decide_on_district(client)
        judge_sample(client, 28)
    with review(project, "years") as client:
        decide_on_years(client)
    for name in ("county", "district"):
        expected[name]["figures"] = figures_of(terradiff.open(name).assessment)
    for name in ("county", "years", "district"):
        path = project.parent / f"{name}.gpkg"
        run(project, "export", name, "--out", path)
        expected[name]["exported"] = layers_of(path)
        for row in chain(*expected[name]["exported"].values()):
            row.pop("account", None)  # An export words it anew.


def main():
    assert terradiff.__version__ == "0.3.0"
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        making.write_dataset(project / "data", MANIFEST)
        write_two_way_dataset(project / "two-way")
        with chdir(project):
            write_inputs(project / "inputs")
            making.train_model(project, CONFIG)
            expected = write_results(project)
            write_reviews_and_assessments(project, expected)
            scores = run_json(project, "evaluate", *surface.ON_VAL, "--no-meteor")
            expected["scores"] = {key: scores[key] for key in ("all", "masks")}
            Path("expected.json").write_text(json.dumps(expected))
        shutil.make_archive(HERE / "release-0.3.0", "zip", project)


if __name__ == "__main__":
    main()
