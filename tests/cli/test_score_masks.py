import json
import shutil

import numpy as np
import pytest

from tests.datasets import builders


@pytest.fixture
def folders(tmp_path):
    """Two houses of 64 pixels are true. The method paints 1, and finds one and a half."""
    (builders.write_mask_folders(tmp_path / "data") / "dataset.toml").write_text("gsd = 0.5")
    for each in builders.draw_examples()[4:]:
        each.labels[26:] = 0
        builders.save(tmp_path / "masks" / each.name.replace("png", "tif"), each.labels)
    return tmp_path / "masks", tmp_path / "data"


def test_masks_are_scored_against_a_folder_or_a_dataset(cli, folders):
    masks, data = folders
    report = json.loads(cli("score", masks, "--references", data / "val/label", "--json").stdout)
    assert (report["masks"]["precision"], report["masks"]["recall"]) == (100, 75)
    assert report["masks"]["calibration_error"] is None
    assert report["intervals"]["masks"]["f1"][0] < report["masks"]["f1"]
    both = cli("score", masks, data / "val/label", "--references", data, "--split", "val")
    assert all(figure in both.stdout for figure in ("85.71", "100.00", "-14.29"))


@pytest.mark.parametrize("references", [".", "val/label"])
def test_objects_are_sized_by_the_datasets_own_pixel_size(cli, folders, references):
    masks, data = folders

    def scores(*flags):
        run = cli("score", masks, "--references", data / references, "--split", "val", *flags)
        assert run.status == 0, run.stderr
        return run.stdout

    stated, given = scores(), scores("--gsd", 2)
    (data / "dataset.toml").write_text("gsd = 2")
    assert scores() == given != stated
    (data / "dataset.toml").unlink()
    run = cli("score", masks, "--references", data / references, "--split", "val")
    assert (run.status, "--gsd" in run.stderr) == (2, True)


def test_masks_that_do_not_match_are_named(cli, folders):
    masks, data = folders

    def refusal(split):
        run = cli("score", masks, "--references", data / split / "label")
        assert run.status == 2
        return run.stderr

    assert "which match nothing in" in refusal("train")
    builders.save(masks / "val_000001.tif", np.zeros((8, 8), np.uint8))
    assert "is 8×8 pixels, but its reference is 32×32" in refusal("val")
    shutil.move(masks / "val_000001.tif", masks / "other.tif")
    assert "no mask for val_000001.png, and no reference for other.tif" in refusal("val")
