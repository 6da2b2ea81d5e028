"""What 0.2.0 stored still opens, and what its user docs showed is still there.

``release-0.2.0.json`` lists those names. The project was made in a folder that is gone, so each
test also opens a project that has moved and whose files have new times.
"""

import json
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import terradiff
from tests.stored import surface
from tests.stored.reading import (
    assert_holds,
    assert_same_objects,
    changes_in,
    cut_to,
    layers_of,
    mark_checkpoint,
    read_json,
    rows_of,
)
from tests.stored.surface import (
    COMPARE,
    IMAGES,
    PICTURES,
    PROGRAM,
    act,
    review,
    run,
    run_json,
    serve,
)

HERE = Path(__file__).parent
OFFERED = json.loads((HERE / "release-0.2.0.json").read_bytes())
DECISIONS = ("statuses", "changes", "outlines", "captions", "siteStatuses", "checked")

pytestmark = pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.unpack_archive(HERE / "release-0.2.0.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def expected(project):
    return read_json(project / "expected.json")


def assert_same_decisions(client, old):
    standing = client.get("/api/state").json()
    for change in old["changes"]:  # The site around a drawn object now has a lasting number.
        change.pop("site", None)
    assert_holds(standing, {key: old[key] for key in DECISIONS})
    for by_id in ("statuses", "captions", "siteStatuses"):
        assert standing[by_id].keys() == old[by_id].keys()
    assert len(standing["notices"]) == len(old["notices"])


@pytest.mark.parametrize("part", surface.PARTS)
def test_all_that_it_offered_is_still_there(project, part):
    found = surface.PARTS[part](project)
    gone = {
        place: missing
        for place, names in OFFERED[part].items()
        if (missing := set(names) - set(found.get(place, ())))
    }
    assert gone == {}


@pytest.mark.parametrize("command", OFFERED["flags"])
def test_a_command_takes_every_flag_that_it_took(command):
    def status(flags):
        # `--help` ends the command once its line is parsed, before any value is looked at.
        words = [word for flag in flags for word in (flag, "1")]
        return subprocess.run([*PROGRAM, command, *words, "--help"], capture_output=True).returncode

    assert (status(OFFERED["flags"][command]), status(["--no-such-flag"])) == (0, 2)


def test_the_home_compares_two_uploads(project):
    with serve(project, "--model", "model") as client:
        form = {"gsd": 0.5}
        for side, name in zip(("before", "after"), PICTURES, strict=True):
            content = (project / name).read_bytes()
            sent = client.put(f"/api/start/{side}", params={"name": name}, content=content)
            form[side] = sent.json()["id"]
        client.post("/api/start", json=form)
        while (progress := client.get("/api/start").json())["state"] == "running":
            time.sleep(0.05)
    assert progress["state"] == "done", progress


def test_python_takes_every_keyword_that_it_took(project):
    options = {
        **{"gsd": None, "min_area": 20, "bands": "1,2,3", "align": False},
        **{"aoi": "inputs/wards.geojson", "ignore": "inputs/cloud.geojson"},
        **{"zones": "inputs/wards.geojson", "zone_field": "name", "dates": ("2016", "2020")},
        **{"geojson": True, "csv": True, "steps": 1, "samples": 1, "seed": 0},
        **{"workers": 1, "scheduler": None, "before": IMAGES[0], "after": IMAGES[1]},
    }
    calls = []
    output = {"out": "new", "overwrite": True, "progress": lambda *call: calls.append(call)}
    model = terradiff.load(model="model", device="cpu")
    for result in (
        terradiff.compare(model="model", device="cpu", **options, **output),
        model.compare(**options, **output),
    ):
        assert {change.id for change in result.changes} == changes_in(project / "district").keys()
        assert {Path("new/changes.csv"), Path("new/zones.geojson")} < set(result.files)
    assert {tuple(map(type, call)) for call in calls} == {(str, int, int)}
    printed = run_json(project, *COMPARE["district"], "--dry-run")
    assert model.estimate(**options).keys() == printed.keys()


@pytest.mark.parametrize("name", COMPARE)
def test_the_model_finds_what_it_found_in_inputs_with_the_same_hashes(project, name):
    old, new = (
        read_json(project / name / "summary.json"),
        run_json(project, *COMPARE[name], "--out", "new"),
    )
    assert_same_objects(changes_in(project / "new"), changes_in(project / name))
    assert_holds(new, {key: old[key] for key in ("counts", "grid", "model")})
    assert new["caption"] in (old["caption"], terradiff.open(project / "new").headings[1])
    for side, source in old["inputs"].items():
        assert new["inputs"][side]["sha256"] == source["sha256"]


@pytest.mark.parametrize("name", COMPARE)
def test_a_result_opens_with_its_decisions(project, expected, name):
    old = expected[name]
    with review(project, name) as client:
        listed = ("dates", "classes", "zones", "changes", "sites")
        assert_holds(client.get("/api/result").json(), {key: old["result"][key] for key in listed})
        assert client.get("/api/outlines/0/0/2048").json() == old["outlines"]
        assert_same_decisions(client, old["standing"])
        exported = client.get("/exports/reviewed.csv").content.decode("utf-8-sig")
        rows = rows_of(old["csv"])
        for row in (row for row in rows if row["status"] == "drawn"):
            del row["site"]
        assert_holds(rows_of(exported), rows)
        assert old["standing"]["captions"]["1"].lower() in client.get("/report.html").text.lower()


def test_a_result_whose_aoi_file_has_two_layers_is_reviewed_within_the_first(project):
    """0.2.0 took the first layer of polygons. The second covers other ground."""
    shutil.unpack_archive(HERE / "release-0.2.0-aoi.zip", project)
    old = read_json(project / "expected-aoi.json")
    run(project, "export", "bounded", "--out", "reviewed.gpkg")
    layers = layers_of(project / "reviewed.gpkg")
    assert {row["id"]: row["status"] for row in layers["changes"]} == old["statuses"]
    assert [row["id"] for row in layers["rejected"]] == old["rejected"]
    with review(project, "bounded") as client:
        assert client.get("/api/outlines/0/0/2048").json() == old["outlines"]
        assert_same_decisions(client, old["standing"])
        tile = Image.open(BytesIO(client.get("/tiles/after/0/0/0").content))
    then = Image.open(project / "expected-aoi.jpg")
    assert np.abs(np.array(tile, float) - np.array(then)).mean() < 2


def test_the_stored_review_holds_every_kind_of_decision(project):
    with closing(sqlite3.connect(project / "district" / "review.sqlite")) as database:
        kinds = {kind for (kind,) in database.execute("SELECT kind FROM decisions")}
        subjects_and_undone = database.execute(
            "SELECT count(DISTINCT subject), sum(undone) FROM actions"
        ).fetchone()
    assert kinds == {
        *("accept", "reject", "draw", "erase", "caption"),
        *("accept_site", "reject_site", "check", "uncheck"),
    }
    assert subjects_and_undone == (2, 1)


@pytest.mark.parametrize("name", COMPARE)
def test_decisions_attach_to_the_same_objects_after_an_overwrite(project, expected, name):
    # Without its journal, the folder cannot hand the old objects to the new run.
    (project / name / ".terradiff-journal").unlink()
    run(project, *COMPARE[name], "--out", name, "--overwrite")
    with review(project, name) as client:
        assert_same_decisions(client, expected[name]["standing"])


def test_accepted_objects_are_kept_when_an_overwrite_loses_them(project, expected):
    old = list(expected["district"]["standing"]["statuses"].values())
    run(project, *COMPARE["district"], "--out", "district", "--overwrite", "--min-area", "1000")
    with review(project, "district") as client:
        statuses = client.get("/api/state").json()["statuses"]
    assert sorted(statuses.values()) == ["drawn"] + ["kept"] * old.count("accepted")


def test_a_review_goes_on_and_an_old_decision_can_be_undone(project, expected):
    old = expected["plain"]["standing"]
    with review(project, "plain") as client:
        act(client, "caption", site=2, text="a barn")
        standing = act(client, "undo", action=old["lastAction"]).json()
    assert standing["captions"] == old["captions"] | {"2": "a barn"}
    assert (len(old["checked"]), standing["checked"]) == (1, [])


def test_checked_ground_becomes_a_dataset(project):
    with review(project, "district") as client:
        exported = client.post("/api/dataset").json()
    audit = run_json(project, "audit", exported["path"])
    assert audit["problems"] == []
    # A house of 11 × 9 m was built, one of 10 × 12 m removed, and one of 10 × 12 m drawn.
    pixels = sum(split["classes"]["building"]["pixels"] for split in audit["splits"].values())
    assert pixels == pytest.approx(99 + 120 + 120, rel=0.1)


def test_a_finished_result_that_is_made_again_keeps_a_copy_of_its_edited_files(project):
    folder = project / "district"
    (folder / "report.html").write_text("edited")
    run(project, *COMPARE["district"], "--out", "district", "--csv", "--overwrite")
    assert (folder / "report-edited.html").read_text() == "edited"
    rows = rows_of((folder / "changes.csv").read_text("utf-8-sig"))
    assert [row["id"] for row in rows] == list(changes_in(folder))


def test_running_an_interrupted_comparison_again_gives_the_result_of_an_unbroken_run(project):
    assert not (project / "interrupted" / "summary.json").exists()
    summary = run_json(project, *COMPARE["district"], "--out", "interrupted")
    assert_same_objects(changes_in(project / "interrupted"), changes_in(project / "district"))
    old = read_json(project / "district" / "summary.json")
    assert summary["observed_fraction"] == old["observed_fraction"]
    assert sum(summary["sites"].values()) == sum(old["sites"].values())


def test_a_run_goes_on_from_its_checkpoint(project):
    position = mark_checkpoint(project / "stopped")
    assert (position["stage"], position["step"]) == ("masks", 380)
    run(project, *surface.TRAIN, "--out", "stopped", "--resume")
    lines = list(map(json.loads, (project / "stopped/metrics.jsonl").read_text().splitlines()))
    assert_holds(lines[:-2], position["history"])
    assert [line["stage"] for line in lines[-2:]] == ["masks", "captions"]
    # The 20 steps that were left could not teach this to fresh weights.
    assert lines[-2]["val"]["mask_f1"] > 80
    result = terradiff.compare(*PICTURES, gsd=0.5, model="stopped")
    assert result.summary["counts"] == {"built": 3, "removed": 0}


def test_the_manifest_names_the_same_classes_and_colours(project, expected):
    audit, old = run_json(project, "audit", "data"), expected["audit"]
    assert_holds(audit, {key: old[key] for key in ("classes", "problems")})
    for name, split in old["splits"].items():
        assert_holds(audit["splits"][name]["classes"], split["classes"])


def test_the_kept_captions_score_as_the_report_says(project):
    report, scored = read_json(project / "scores/report.json"), run_json(project, *surface.SCORE)
    for pairs in ("all", "changed"):
        assert cut_to(scored[pairs], report[pairs]) == pytest.approx(report[pairs])


def test_evaluating_again_replaces_the_report_with_the_same_scores(project):
    def kept():
        masks = [np.array(Image.open(path)) for path in sorted(project.glob("scores/masks/*"))]
        return read_json(project / "scores/report.json"), np.stack(masks)

    old, old_masks = kept()
    run(project, "evaluate", *surface.ON_VAL, "--no-meteor", "--out", "scores", "--overwrite")
    new, new_masks = kept()
    assert cut_to(new["all"], old["all"]) == pytest.approx(old["all"])
    assert new["masks"]["f1"] == pytest.approx(old["masks"]["f1"], abs=1)
    assert (new_masks != old_masks).mean() < 0.002
