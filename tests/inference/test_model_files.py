import json
import re
import shutil

import huggingface_hub
import pytest

from terradiff.errors import ModelError
from terradiff.inference.model_files import BUNDLED, CARD, WEIGHTS, best_for, read_model


@pytest.fixture
def copy(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def test_a_run_folder_opens_its_model(tiny_model):
    assert read_model(tiny_model.parent).card.name == "tiny"


@pytest.mark.parametrize("name", [CARD, WEIGHTS])
def test_a_models_own_file_opens_the_model(tiny_model, name):
    assert read_model(tiny_model / name).card.name == "tiny"


def test_a_checkpoint_is_not_taken_for_the_model_beside_it(copy):
    (copy / "best.safetensors").touch()
    with pytest.raises(ModelError, match="is not a model's own file"):
        read_model(copy / "best.safetensors")


def test_the_default_model_has_two_names():
    assert read_model("50cm").card == read_model("bundled").card == read_model(None).card


@pytest.mark.parametrize("name", [CARD, WEIGHTS, "encode.onnx", "next_token.onnx"])
def test_a_truncated_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-40])
    with pytest.raises(ModelError, match=f"{name}: is damaged"):
        read_model(copy)


def test_a_missing_file_is_named(copy):
    (copy / WEIGHTS).unlink()
    with pytest.raises(ModelError, match=f"{WEIGHTS}: cannot be read"):
        read_model(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / CARD).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ModelError, match="Upgrade terradiff"):
        read_model(copy)


def test_a_hub_id_is_downloaded_but_a_mistyped_folder_is_not(tiny_model, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda name, **_: asked.append(name) or tiny_model
    )
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    assert read_model("owner/name").card.name == "tiny"
    with pytest.raises(ModelError, match="does not exist"):
        read_model("runs/typo")
    assert asked == ["owner/name"]


def test_the_bundled_models_are_small():
    sizes = [path.stat().st_size for path in BUNDLED.glob("*/*")]
    assert sum(sizes) < 95e6
    assert max(sizes) < 50e6


@pytest.mark.parametrize(("name", "gsd"), [("1m", 1), ("50cm", 0.5)])
def test_a_bundled_model_captions_128_m_and_carries_its_terms(name, gsd):
    card = read_model(name).card
    assert (card.name, card.gsd, card.tile * card.gsd) == (f"terradiff-{name}", gsd, 128)
    assert "academic use only" in card.terms.lower()


def test_the_open_model_has_none_of_levirs_limits():
    assert not re.search("LEVIR|academic|Google", read_model("open").card.terms, re.IGNORECASE)


def test_one_image_goes_to_the_model_that_maps_buildings_best():
    assert [best_for(gsd, images=1).name for gsd in (0.3, 1, 2)] == ["open", "open", "1m"]
