import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.datasets.builders import MCI_GREYS, draw_examples, write_levir_mci, write_mask_folders
from tests.evaluation.fakes import install


@pytest.fixture(autouse=True)
def model(monkeypatch):
    return install(monkeypatch, classes=("building", "road"))


@pytest.fixture
def data(tmp_path):
    return write_levir_mci(tmp_path / "data")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def predict(cli, data, out):
    return lambda *more: cli("predict", data, "--split", "val", "--gsd", 1, "--out", out, *more)


def contents(folder):
    return {path: path.is_dir() or path.read_bytes() for path in folder.rglob("*")}


def test_two_folders_of_images_give_captions_and_masks_like_the_true_ones(cli, data, out):
    images = data / "images" / "val"
    shutil.rmtree(images / "label")

    finished = cli("predict", images, "--gsd", 1, "--out", out, "--json")

    assert (json.loads(finished.stdout)["changed"], finished.stderr) == (2, "")
    assert sorted(path.name for path in out.iterdir()) == ["captions.json", "masks"]
    assert json.loads((out / "captions.json").read_text())[:2] == [
        {"image_id": "val_000000.png", "caption": "a house is built at the top left"},
        {"image_id": "val_000001.png", "caption": "the scene is the same as before"},
    ]
    for example in draw_examples(roads=True)[4:]:
        mask = np.asarray(Image.open(out / "masks" / example.name))
        np.testing.assert_array_equal(mask, MCI_GREYS[example.labels])


def test_a_pixel_size_is_asked_for_and_masks_have_the_size_of_the_images(cli, tmp_path, out):
    command = "predict", write_mask_folders(tmp_path / "large", size=96), "--split", "val"
    assert "--gsd" in cli(*command, "--out", out).stderr
    cli(*command, "--out", out, "--gsd", 0.5)
    assert np.asarray(Image.open(out / "masks" / "val_000000.png")).shape == (96, 96)


def test_levirs_layout_fixes_the_pixel_size_of_its_own_tiles(cli, tmp_path, out):
    def predict_tiles(size):
        data = write_levir_mci(tmp_path / str(size), size=size, count=1)
        return cli("predict", data, "--split", "val", "--out", out, "--json")

    assert "--gsd" in predict_tiles(128).stderr
    assert json.loads(predict_tiles(256).stdout)["settings"]["gsd"] == "0.5"


def test_a_warning_about_every_pair_is_shown_once(predict):
    warning = predict("--gsd", 3).stderr
    assert warning.count("warning:") == 1
    assert "3 more pairs" in warning


@pytest.mark.parametrize(("min_area", "greys"), [(64, [0, 128, 255]), (100, [0, 128]), (500, [0])])
def test_masks_hold_only_what_min_area_kept(predict, out, min_area, greys):
    """The house covers 64 m², and the road 128 m²."""
    assert f"in {2 * any(greys)} of 4 pairs" in predict("--min-area", min_area).stdout
    assert np.unique(Image.open(out / "masks" / "val_000000.png")).tolist() == greys


def test_a_result_is_replaced_only_when_asked_and_then_wholly(predict, out):
    predict()
    (out / "notes.txt").write_text("mine")
    first = contents(out)
    (out / "report.json").write_text("of the earlier captions")

    refused = predict()
    assert (refused.status, "--overwrite" in refused.stderr) == (2, True)
    assert predict("--overwrite").status == 0
    assert contents(out) == first


@pytest.mark.parametrize("earlier_result", [False, True])
def test_a_damaged_image_leaves_the_folder_as_it_was(earlier_result, predict, data, out):
    if earlier_result:
        predict("--min-area", 500)
    before = contents(out)
    damaged = data / "images" / "val" / "B" / "val_000003.png"
    damaged.write_bytes(damaged.read_bytes()[:200])

    finished = predict("--overwrite")

    assert (finished.status, str(damaged) in finished.stderr) == (2, True)
    assert (out.exists(), contents(out)) == (earlier_result, before)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (".", "holds the dataset itself"),
        ("images/val", "holds the dataset itself"),
        ("LevirCCcaptions.json", "is a file"),
        ("LevirCCcaptions.json/out", "cannot be written"),
    ],
)
def test_the_dataset_is_never_written_over(target, message, predict, data):
    before = contents(data)
    finished = predict("--out", data / target, "--overwrite")
    assert (finished.status, message in finished.stderr) == (2, True)
    assert contents(data) == before


def test_one_of_several_splits_must_be_chosen(cli, data, out):
    assert "--split one of train, val" in cli("predict", data, "--out", out).stderr
