import json

import numpy as np
from PIL import Image

from terradiff.datasets.words import claims_change, tokenize
from terradiff.demo.drawing import BARN, GSD, HOUSES


def covered(mask, rectangle):
    left, top, right, bottom = (round(metres / GSD) for metres in rectangle)
    return (mask[top:bottom, left:right] > 0).mean()


def test_the_bundled_model_finds_the_drawn_houses_and_leaves_the_barn(cli, tmp_path):
    finished = cli("demo", "--out", tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    mask = np.array(Image.open(tmp_path / "mask.png"))

    assert "drawn" in finished.stdout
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
