import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.datasets import builders
from tests.evaluation.fakes import install
from tests.survey.fakes import WEST, write_geotiff


@pytest.fixture(autouse=True)
def model(monkeypatch):
    return install(monkeypatch)


@pytest.fixture
def run(cli):
    return lambda data, *more: cli("evaluate", data, "--split", "val", "--no-meteor", *more)


@pytest.fixture
def evaluate(run):
    def report(data, *more):
        finished = run(data, "--gsd", 1, "--json", *more)
        assert finished.status == 0, finished.stderr
        return json.loads(finished.stdout)

    return report


def test_masks_captions_and_facts_are_scored(evaluate, tmp_path):
    report = evaluate(builders.write_whu_cdc(tmp_path), "--steps", 3, "--seed", 5)

    assert report["masks"]["f1"] == report["masks"]["object_f1"] == 100
    assert report["masks"]["calibration_error"] == pytest.approx(10)  # Always right, 90% sure.
    assert (report["baseline"]["masks"]["f1"], report["distinct_captions"]) == (0, 2)
    facts = report["facts"]
    assert (facts["change"], facts["place"], facts["own_mask"], facts["true_mask"]) == (
        100,
        50,
        75,
        75,
    )
    assert "|model:fake@ffffffff|gsd:1|steps:3|samples:1|seed:5|" in report["signature"]


def test_the_kept_captions_score_as_the_report_says(evaluate, cli, tmp_path):
    data, out = builders.write_levir_cc(tmp_path / "data"), tmp_path / "out"
    report = evaluate(data, "--out", out)
    references = ("--references", data / "LevirCCcaptions.json")

    rescored = cli("score", out / "captions.json", *references, "--no-meteor", "--json")

    assert json.loads(rescored.stdout)["all"] == report["all"]
    assert json.loads((out / "report.json").read_text()) == report
    assert report["signature"].startswith(json.loads(rescored.stdout)["signature"])
    assert report["masks"] is None


def test_the_caveat_goes_wherever_the_scores_go(run, tmp_path):
    out = tmp_path / "out"
    printed = run(builders.write_levir_mci(tmp_path / "data"), "--gsd", 1, "--out", out).stdout
    kept = ("report.json", "table.md", "table.tex", "gallery.html")
    for text in (printed, *((out / name).read_text() for name in kept)):
        assert "not comparable with published ones" in text


def test_the_gallery_ranks_cases_and_keeps_markup_as_text(evaluate, tmp_path):
    data, out = builders.write_whu_cdc(tmp_path / "data"), tmp_path / "out"
    captions = data / "whuCCcaptions.json"
    captions.write_text(captions.read_text().replace('"corner"', '"<script>"'))
    evaluate(data, "--out", out)

    page = (out / "gallery.html").read_text()

    first_cases = [group.split("<h3>")[1][:10] for group in page.split("<h2>")[1:3]]
    assert first_cases == ["val_000000", "val_000002"]
    assert "where the mask shows none" in page
    assert ("&lt;script&gt;" in page, "<script>" in page) == (True, False)


def test_images_of_many_tiles_with_masks_alone(evaluate, tmp_path):
    report = evaluate(builders.write_mask_folders(tmp_path / "data", 96), "--out", tmp_path / "out")
    assert (report["masks"]["f1"], report["all"], report["facts"]) == (100, None, None)


def test_a_model_without_captions_has_only_its_masks_scored(evaluate, run, tmp_path, monkeypatch):
    install(monkeypatch, speaks=False)
    report = evaluate(builders.write_whu_cdc(tmp_path / "whu"))
    assert (report["masks"]["f1"], report["all"]) == (100, None)
    assert "the model writes none" in run(builders.write_levir_cc(tmp_path / "cc")).stderr


def test_a_class_that_the_model_lacks_is_missed(evaluate, tmp_path):
    report = evaluate(builders.write_levir_mci(tmp_path))
    assert (report["masks"]["building/f1"], report["masks"]["road/f1"]) == (100, 0)
    assert "The model has no class road" in report["notes"][0]


def test_a_class_that_the_masks_lack_is_not_a_false_alarm(evaluate, tmp_path, monkeypatch):
    install(monkeypatch, classes=("building", "road"))
    data = builders.write_levir_mci(tmp_path)
    (data / "dataset.toml").write_text("[classes]\nunchanged = [0, 128]\nbuilding = 255")
    assert evaluate(data)["masks"]["precision"] == 100


def test_classes_are_matched_by_name_in_any_order(evaluate, tmp_path, monkeypatch):
    install(monkeypatch, classes=("building", "road"))
    data = builders.write_levir_mci(tmp_path)
    (data / "dataset.toml").write_text("[classes]\nRoad = 128\nBuilding = 255")
    assert evaluate(data)["masks"]["miou"] == 100


def test_with_no_name_in_common_only_a_lone_class_is_matched(evaluate, run, tmp_path):
    data = builders.write_mask_folders(tmp_path)
    (data / "dataset.toml").write_text("[classes]\nchange = 255")
    assert evaluate(data)["masks"]["change/f1"] == 100
    (data / "dataset.toml").write_text("[classes]\nflood = 255\nfire = 9")
    assert "has the classes flood, fire, but the model has building" in run(data).stderr


@pytest.mark.parametrize("shift", [0, 20])
def test_geotiffs_are_scored_on_their_own_pixels_if_they_share_an_extent(shift, run, tmp_path):
    data = builders.write_mask_folders(tmp_path, size=64, count=1)
    for date, west in (("A", WEST), ("B", WEST + shift)):
        path = data / "val" / date / "val_000000.png"
        write_geotiff(path.with_suffix(".tif"), np.asarray(Image.open(path)), west, pixel=0.5)
        path.unlink()

    finished = run(data, "--json")

    if shift:
        assert "does not cover the same ground" in finished.stderr
    else:
        report = json.loads(finished.stdout)
        assert (report["masks"]["f1"], report["notes"]) == (100, [])


def test_a_mask_of_another_size_is_refused(run, tmp_path):
    data = builders.write_mask_folders(tmp_path)
    builders.save(data / "val" / "label" / "val_000001.png", np.zeros((8, 16), np.uint8))
    refusal = run(data, "--gsd", 1).stderr
    assert "val_000001.png: is 16×8 pixels, but its later image is 32×32" in refusal


def test_a_split_with_no_truth_is_refused(run, tmp_path):
    data = builders.write_mask_folders(tmp_path)
    shutil.rmtree(data / "val" / "label")
    finished = run(data)
    assert (finished.status, "use terradiff predict" in finished.stderr) == (2, True)
