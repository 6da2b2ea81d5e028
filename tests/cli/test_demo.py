import json
from functools import cache

import numpy as np
import pytest
from PIL import Image

from terradiff import api
from terradiff.demo.drawing import BARN, GSD, HOUSES
from terradiff.language.words import claims_change, tokenize

load_once = cache(api.load_model)


@pytest.fixture(autouse=True)
def default_model(monkeypatch):
    """These tests are of what a new user sees, and so of the default."""
    monkeypatch.setattr(api, "load_model", load_once)


def covered(mask, rectangle):
    left, top, right, bottom = (round(metres / GSD) for metres in rectangle)
    return (mask[top:bottom, left:right] > 0).mean()


def test_the_bundled_model_finds_the_drawn_houses_and_leaves_the_barn(cli, tmp_path):
    finished = cli("demo", "--out", tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    mask = np.array(Image.open(tmp_path / "mask.png"))

    assert "drawn" in finished.stdout
    assert "The model was 50cm." in finished.stdout
    assert summary["caption"] in finished.stdout
    assert claims_change(tokenize(summary["caption"]))
    assert summary["counts"] == {"built": len(HOUSES), "removed": 0}
    assert min(covered(mask, house) for house in HOUSES) > 0.7
    assert covered(mask, BARN) == 0
    assert (
        json.loads(cli("demo", "--out", tmp_path, "--json").stdout)["counts"] == summary["counts"]
    )


def test_a_file_of_the_same_name_is_kept(cli, tmp_path):
    (tmp_path / "drawn-after.png").write_text("mine")
    assert cli("demo", "--out", tmp_path).status == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_drawn_county_has_two_houses_with_no_permit(cli, tmp_path):
    summary = json.loads(cli("demo", "--parcels", "--out", tmp_path, "--json").stdout)
    leads = [zone["ADDRESS"] for zone in summary["zones"] if zone["unexplained_m2"]]
    assert leads == ["5 Sample Lane", "8 Sample Lane"]
    assert (tmp_path / "2019.tif").exists()


def test_the_drawn_layer_lacks_three_houses_and_has_a_shed_that_went(cli, tmp_path):
    summary = json.loads(cli("demo", "--footprints", "--out", tmp_path, "--json").stdout)
    assert (summary["footprints"]["added"], summary["footprints"]["gone"]) == (3, 1)
    mapped = cli("buildings", tmp_path / "2022.tif", "--out", tmp_path / "all", "--date", "2022")
    assert mapped.stdout.startswith("8 buildings cover")
