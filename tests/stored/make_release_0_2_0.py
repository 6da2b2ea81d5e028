"""Writes ``release-0.2.0.zip``, from drawn imagery.

It is a record of that release, so only its code may make it:

    git worktree add ../release 83325b0
    PYTHONPATH=$PWD/../release/src python -m tests.stored.make_release_0_2_0
"""

import json
import shutil
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import terradiff
from tests.stored import surface
from tests.stored.making import (
    StoppedError,
    object_at,
    stop_at,
    train_model,
    write_dataset,
    write_inputs,
)
from tests.stored.surface import COMPARE, IMAGES, act, ring, run, run_json, serve

HERE = Path(__file__).resolve().parent
MANIFEST = """\
format_version = 1

[classes]
building = ["#ff8000", 200]
"farm pond" = "blue"
unchanged = 64
"""


def decide_on_district(client):
    """Every kind of decision, and one that is undone."""
    sites = client.get("/api/result").json()["sites"]
    real, false = (site["id"] for site in sites if site["evidence"] == "caption")
    act(client, "judge", verdict="accept", changes=[object_at(client, 750, 45)])
    act(client, "judge", verdict="reject", changes=[object_at(client, 42, 14)])
    act(client, "judgeSite", verdict="accept", site=real)
    act(client, "judgeSite", verdict="reject", site=false)
    act(client, "caption", site=1, text="two houses stand in Łąka")
    building = {"class": "building", "direction": "removed"}
    slip = act(client, "draw", ring=ring(400, 10, 410, 20), **building).json()["changes"][0]["id"]
    act(client, "judge", verdict="reject", changes=[slip])
    act(client, "draw", ring=ring(200, 20, 212, 30), **building)
    act(client, "check", ring=ring(100, 0, 420, 96))
    act(client, "uncheck", ring=ring(356, 0, 420, 96))
    last = act(client, "judge", verdict="reject", changes=[object_at(client, 905, 24)]).json()
    act(client, "undo", action=last["lastAction"])


def decide_on_plain(client):
    act(client, "judge", verdict="accept", changes=[object_at(client, 25, 15)])
    act(client, "judge", verdict="reject", changes=[object_at(client, 134, 70)])
    act(client, "draw", ring=ring(70, 60, 82, 70), direction="built", **{"class": "building"})
    act(client, "caption", site=1, text="two sheds")
    act(client, "check", ring=ring(0, 0, 100, 96))


def write_results(project):
    """Returns what the review showed of each."""
    # The folder first held the dates in the other order, so one decision is about other images.
    run(project, "compare", *IMAGES[::-1], "--model", "model", "--out", "district")
    with serve(project, "district") as client:
        act(client, "judge", verdict="reject", changes=[object_at(client, 1545, 75)])
    shown = {}
    for name, decide in (("district", decide_on_district), ("plain", decide_on_plain)):
        run(project, *COMPARE[name], "--out", name, "--overwrite")
        with serve(project, name) as client:
            decide(client)
            shown[name] = {
                "result": client.get("/api/result").json(),
                "outlines": client.get("/api/outlines/0/0/2048").json(),
                "standing": client.get("/api/standing").json(),
                "csv": client.get("/exports/reviewed.csv").content.decode("utf-8-sig"),
            }
    with suppress(StoppedError):
        terradiff.compare(
            *IMAGES,
            model="model",
            out="interrupted",
            dates=("2016", "2020"),
            zones="inputs/wards.geojson",
            ignore="inputs/cloud.geojson",
            progress=stop_at("Finding changes", lambda windows: windows - 1),
        )
    return shown


def main():
    assert terradiff.__version__ == "0.2.0"
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        project = Path(scratch, "project")
        write_dataset(project / "data", MANIFEST)
        with chdir(project):
            write_inputs(project / "inputs")
            train_model(project)
            shown = write_results(project)
            run(project, "evaluate", *surface.ON_VAL, "--no-meteor", "--out", "scores")
            shown["audit"] = run_json(project, "audit", "data")
            Path("expected.json").write_text(json.dumps(shown))
        shutil.make_archive(HERE / "release-0.2.0", "zip", project)


if __name__ == "__main__":
    main()
