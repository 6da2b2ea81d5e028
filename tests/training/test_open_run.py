"""Settings from the command line, a backbone of one's own, and what a run leaves to read."""

import sys
from unittest.mock import MagicMock

import pytest
from huggingface_hub import ModelCard
from PIL import Image

from terradiff.errors import ModelError, SettingsError
from terradiff.training.config import resolve_config
from terradiff.training.run import curves
from terradiff.training.run.plan import Request
from terradiff.training.run.train import train
from tests.datasets import builders
from tests.test_torch import BACKBONES


def test_set_overrides_the_file(config_file):
    overrides = ["masks.epochs=7", "name=no-fgcf", "network.fgcf = false", 'restart=["denoiser"]']
    config = resolve_config("default", config_file(), None, overrides=overrides)
    assert (config.masks.epochs, config.masks.batch, config.name) == (7, 4, "no-fgcf")
    assert (config.network.fgcf, config.restart) == (False, ("denoiser",))


@pytest.mark.parametrize(
    ("override", "cause"),
    [("masks.epoch=7", r"--set: unknown key masks\.epoch"), ("seed", "--set seed: is not key=")],
)
def test_a_wrong_override_is_refused(override, cause):
    with pytest.raises(SettingsError, match=cause):
        resolve_config("default", None, None, overrides=[override])


def test_a_run_with_its_own_backbone_leaves_curves_and_a_card(
    cli, tmp_path, config_file, monkeypatch
):
    (tmp_path / "other_nets.py").write_text(BACKBONES)
    monkeypatch.syspath_prepend(tmp_path)
    board = MagicMock()
    monkeypatch.setattr(curves, "find_spec", lambda _: True)
    monkeypatch.setitem(sys.modules, "torch.utils.tensorboard", board)
    data, out = builders.write_mask_folders(tmp_path / "survey"), tmp_path / "run"
    (data / "TERMS.txt").write_text("Only for tests.")
    flags = "--config", config_file(), "--set", "network.backbone=other_nets:Steps"
    assert cli("train", data, "--gsd", 1, "--out", out, *flags).status == 0

    card = ModelCard.load(out / "model" / "README.md")
    (score,) = card.data.eval_results
    assert (score.dataset_name, score.metric_type) == ("survey", "mask_f1")
    assert "Only for tests." in card.text
    assert Image.open(out / "curves.png").size == (3 * curves.WIDTH, 2 * curves.HEIGHT)
    logged = board.SummaryWriter().__enter__().add_scalar.call_args_list[0].args
    assert logged == ("masks/val/mask_f1", pytest.approx(score.metric_value, abs=0.01), 2)

    for request in (
        Request([data], out, resume=True),
        Request([data], data / "b", source=str(out), gsd=1),
    ):
        with pytest.raises(ModelError, match="not run unasked"):
            train(request)
