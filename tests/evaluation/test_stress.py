import json

import numpy as np
import pytest

from terradiff.evaluation.disturbances import LOOKS, shifted
from tests.datasets.builders import write_whu_cdc
from tests.evaluation.fakes import install


def test_stress_shows_what_a_model_is_fooled_by(tmp_path, monkeypatch, cli):
    install(monkeypatch)  # It thresholds the difference, and always says "built".
    command = ("evaluate", write_whu_cdc(tmp_path), "--split", "val", "--gsd", 1, "--no-meteor")
    report = json.loads(cli(*command, "--stress", "--json").stdout)
    stress = report["stress"]

    assert stress["swapped_f1"] == stress["swapped_area_removed"] == 100
    assert stress["swapped_caption_removed"] == 0
    assert stress["quiet_same"] == 100
    assert report["intervals"]["stress"]["quiet_same"] == [100, 100]
    assert "Swapped: F1" in cli(*command, "--stress").stdout
    assert json.loads(cli(*command, "--json").stdout)["stress"] is None


@pytest.mark.parametrize("look", sorted(LOOKS.keys() - {"same"}))
def test_each_look_alters_the_pixels_but_keeps_the_picture(look):
    image = np.random.default_rng(0).integers(200, size=(4, 4, 1), dtype=np.uint8)
    image = image.repeat(7, axis=0).repeat(7, axis=1).repeat(3, axis=2)
    altered = LOOKS[look](image)
    assert np.abs(altered - image.astype(float)).mean() > 2
    assert np.corrcoef(altered[..., 1].ravel(), image[..., 1].ravel())[0, 1] > 0.9


def test_a_shift_moves_the_image_right():
    image = np.arange(5, dtype=np.uint8).reshape(1, 5, 1)
    assert shifted(image, 2).ravel().tolist() == [0, 0, 0, 1, 2]
