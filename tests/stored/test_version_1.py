"""A model and a stopped run in version 1 of their formats, with what that release made of them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from terradiff.inference.backends.torch_backend import TorchBackend, network_of
from terradiff.inference.model import Model, load_model
from terradiff.inference.model_files import read_model
from terradiff.inference.sampling import Sampling
from tests.training.runs import metrics, run


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("version-1.zip"), tmp_path)
    return tmp_path


def test_the_model_answers_as_it_did_on_both_back_ends(stored):
    files, expected = read_model(stored / "model"), np.load(stored / "expected.npz")
    assert files.card.format_version == 1
    for model in (load_model(stored / "model"), Model(files.card, TorchBackend(network_of(files)))):
        found = model.detect(*expected["images"], Sampling())
        np.testing.assert_allclose(found.probability, expected["probability"], atol=1e-4)
        assert model.describe(found)[0].text == expected["caption"]


def test_the_model_can_be_fine_tuned(stored):
    run(stored / "data", stored / "tuned", stored / "config.toml", source=str(stored / "model"))
    assert load_model(stored / "tuned").card.words == load_model(stored / "model").card.words


def test_the_run_goes_on_under_its_first_command(stored):
    out = stored / "stopped"
    assert json.loads((out / "run.json").read_text())["format_version"] == 1
    (first,) = metrics(out)
    run(stored / "data", out, stored / "config.toml", resume=True)
    assert metrics(out)[0] == first
    assert [line["stage"] for line in metrics(out)] == ["masks", "masks", "captions"]
