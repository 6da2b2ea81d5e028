"""What 0.3.0 stored still opens whole, by the means that its user docs show.

``expected.json`` in the archive holds what 0.3.0 itself read. The project was made in a folder that
is gone, so each test also opens a project that has moved. No test runs a bundled model, as those
are replaced.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import terradiff
from terradiff.inference.model_files import read_model
from tests.stored import surface
from tests.stored.reading import (
    FIGURES,
    assert_holds,
    assert_same_objects,
    changes_in,
    cut_to,
    figures_of,
    held_by,
    layers_of,
    mark_checkpoint,
    read_json,
    rows_of,
)
from tests.stored.surface import COMPARE_PARCELS, PICTURES, act, review

pytestmark = pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("release-0.3.0.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def expected(project):
    return read_json(project / "expected.json")


@pytest.fixture
def run(cli):
    """What a command prints. In this process, as starting one takes longer than most commands."""

    def run(*arguments):
        finished = cli(*arguments)
        assert finished.status == 0, finished.stderr
        return finished.stdout

    return run


def unreviewed(folder):
    (folder / "review.sqlite").unlink(missing_ok=True)
    return terradiff.open(folder)


def exported(run, name):
    run("export", name, "--out", "reviewed.gpkg")
    return layers_of("reviewed.gpkg")


CAPTIONED = ("changes", "rejected", "sites")


def verdicts(layers):
    """What the reviewer said of each object and site, without what is measured."""
    fields = ("status", "direction", "kind", "note", "caption")
    objects = (*layers["changes"], *layers["rejected"])
    return (
        {row["id"]: [row[field] for field in fields] for row in objects},
        sorted((row["status"], row["caption"]) for row in layers["sites"]),
        [row["geometry"] for row in layers["checked"]],
    )


def metrics(folder):
    return list(map(json.loads, (folder / "metrics.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("name", ["county", "years", "district", "plain"])
def test_a_result_opens_as_the_model_made_it(project, expected, name):
    result = unreviewed(project / name)
    assert_holds(held_by(result), expected[name]["held"])
    assert_holds(result.summary, expected[name]["summary"])


def test_a_result_is_saved_again_with_its_doubt_guess_parcels_and_permits(project, expected):
    terradiff.open("county").save("copy")
    copy = terradiff.open("copy")
    assert_holds(held_by(copy), expected["county"]["held"])
    assert_holds(copy.summary, expected["county"]["summary"])
    assert [doubt["cause"] for doubt in copy.summary["doubts"]] == ["other_place"]
    assert [guess["topic"] for guess in copy.summary["guesses"]] == ["zone_layer"]
    assert copy.zones[0].kept == {"ADDRESS": "1 Łąka Lane", "FLOORS": 1}
    assert [zone.permits for zone in copy.zones] == [1, 0, 0]
    assert "Łąka" in (project / "copy/report.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["years", "district"])
def test_a_review_is_exported_with_each_decision_on_its_object(project, run, expected, name):
    stored = (project / name / "review.sqlite").read_bytes()
    old = expected[name]["exported"]
    # The site around a drawn object now has a lasting number.
    drawn = {row.pop("site") for row in old["changes"] if row["status"] == "drawn"}
    for site in (site for site in old["sites"] if site["id"] in drawn):
        del site["id"]
    assert_holds(exported(run, name), old)
    assert (project / name / "review.sqlite").read_bytes() == stored


def test_the_leads_are_worked_out_from_the_review_without_the_permit_table(project, run):
    (project / "inputs/permits.csv").unlink()
    run("export", "district", "--out", "unexplained.csv")
    leads = rows_of((project / "unexplained.csv").read_text("utf-8-sig"))
    assert [(row["name"], row["ADDRESS"], float(row["unexplained_m2"])) for row in leads] == [
        ("012-040-04", "4 Łąka Lane", 314),
        ("012-040-03", "3 Łąka Lane", 222),
    ]


def test_the_model_finds_what_it_found_and_the_decisions_attach_to_that(project, run, expected):
    old = changes_in(project / "district")
    # Without its journal, the folder cannot hand the old objects to the new run.
    (project / "district/.terradiff-journal").unlink()
    run(*COMPARE_PARCELS, "--out", "district", "--overwrite")
    found, before = exported(run, "district"), expected["district"]["exported"]
    # A rerun words its own captions anew, and keeps the reviewer's.
    edited = {row["caption"] for row in before["sites"] if row["caption"] != row["model_caption"]}
    assert edited
    for row in (row for each in (found, before) for name in CAPTIONED for row in each[name]):
        row["caption"] = row["caption"] if row["caption"] in edited else ""
    assert verdicts(found) == verdicts(before)
    assert_same_objects(changes_in(project / "district/model-map"), old)
    same = {key: expected["district"]["summary"][key] for key in ("model", "permits")}
    assert_holds(unreviewed(project / "district").summary, same)


def test_a_review_goes_on_from_its_last_undo(project, run, expected):
    old, undone = expected["district"]["exported"], expected["district"]["undone"]
    with review(project, "district") as client:
        act(client, "redo", action=undone["action"])
        act(client, "note", change=undone["change"], text="a tent")
    found, before = verdicts(exported(run, "district"))[0], verdicts(old)[0]
    assert before.pop(undone["change"])[:4] == ["unreviewed", "built", None, None]
    assert found.pop(undone["change"])[:4] == ["rejected", "built", None, "a tent"]
    assert found == before


@pytest.mark.parametrize("name", ["county", "district"])
def test_an_assessment_opens_with_its_figures(project, expected, name):
    assert figures_of(terradiff.open(name).assessment) == expected[name]["figures"]


def test_a_judged_sample_gives_the_same_figures_again(project, run, expected):
    (project / "district/assessment.json").unlink()
    printed = json.loads(run("assess", "district", "--json"))
    for name in FIGURES:
        assert printed[name] == pytest.approx(expected["district"]["figures"][name], rel=1e-3)


def test_the_model_scores_as_it_did_on_the_classes_of_the_manifest(project, run, expected):
    scores, old = (
        json.loads(run("evaluate", *surface.ON_VAL, "--no-meteor", "--json")),
        expected["scores"],
    )
    assert cut_to(scores["all"], old["all"]) == pytest.approx(old["all"])
    # Another processor may round an edge pixel the other way.
    for name in ("f1", "building/f1", "farm pond/f1"):
        assert scores["masks"][name] == pytest.approx(old["masks"][name], abs=1)


def test_a_manifest_still_names_the_colour_of_removals(project, run):
    assert json.loads(run("audit", "two-way", "--json"))["problems"] == []
    (project / "two-way/dataset.toml").unlink()
    kinds = {
        problem["kind"] for problem in json.loads(run("audit", "two-way", "--json"))["problems"]
    }
    assert kinds == {"unknown_colour"}


def test_the_run_goes_on_from_its_checkpoint(project, run):
    old = mark_checkpoint(project / "stopped")["history"]
    run(*surface.TRAIN, "--out", "stopped", "--resume")
    new = metrics(project / "stopped")
    assert_holds(new[:-2], old)
    assert [(line["stage"], line["step"]) for line in new[-3:-1]] == [
        ("masks", 380),
        ("masks", 400),
    ]
    assert new[-1]["stage"] == "captions"
    result = terradiff.compare(*PICTURES, gsd=0.5, model="stopped")
    assert result.summary["counts"] == {"built": 3, "removed": 0}


def test_the_model_can_be_fine_tuned(project, run):
    """The second dataset's training pair has no mask, and its manifest declares it unchanged."""
    brief = (
        "masks.epochs=1",
        "masks.validations=1",
        "masks.learning_rate=1e-5",
        "captions.epochs=0",
    )
    settings = [word for setting in brief for word in ("--set", setting)]
    run("train", "data", "two-way", "--gsd", "1", "--from", "model", *settings, "--out", "tuned")
    old, tuned = terradiff.load("model"), terradiff.load("tuned")
    assert tuned.sha256 != old.sha256
    assert list(tuned.card.classes) == list(old.card.classes) == ["building", "farm pond"]
    # So few steps could not teach this to fresh weights.
    result = tuned.compare(*PICTURES, gsd=0.5)
    assert result.summary["counts"] == {"built": 3, "removed": 0}
    kept = (read_model(name).weights["captioner.embedding"] for name in ("model", "tuned"))
    np.testing.assert_array_equal(*kept)
