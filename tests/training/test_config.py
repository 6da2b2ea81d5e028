from pathlib import Path

import pytest
import torch

from terradiff.inference.model_files import read_model
from terradiff.network.net import MaskApproxNet
from terradiff.training.config import resolve_config
from tests.tiny import random_network


def test_the_paper_preset_has_the_papers_settings():
    config = resolve_config("paper", None, None)
    assert (config.network.tile, config.network.prediction) == (256, "preconditioned")
    assert config.steps == config.schedule.timesteps == 1000
    for stage in (config.masks, config.captions):
        assert (stage.optimizer, stage.learning_rate, stage.momentum) == ("adam", 5e-5, 0.99)
        assert (stage.weight_decay, stage.batch, stage.epochs) == (5e-4, 8, 200)


def test_the_paper_presets_network_fits_together_at_full_size():
    with torch.device("meta"):
        network = MaskApproxNet(resolve_config("paper", None, None).network, 2, 500)
        image = torch.zeros(2, 256, 256, 3, dtype=torch.uint8)
        diffimage, condition, *_, context = network.compare_images(image, image).values()
        mask, sampled = network.denoise(diffimage, torch.ones(2), condition, diffimage).values()
        memory = network.captioner.remember(torch.cat([context, sampled], 1))
        logits = network.captioner.follow(memory, torch.ones(10, 9).long())
    assert (mask.shape, logits.shape) == ((2, 2, 256, 256), (10, 9, 500))


def test_a_file_saved_on_windows_amends_only_its_own_keys(tmp_path):
    path = tmp_path / "run.toml"
    path.write_bytes(b"\xef\xbb\xbf[masks]\r\nepochs = 1\r\n")
    preset = resolve_config("default", None, None)
    assert resolve_config("default", path, None).masks == preset.masks.model_copy(
        update={"epochs": 1}
    )


def test_fine_tuning_takes_the_models_shape_and_a_lower_rate():
    network, card = random_network()
    tuned, preset = resolve_config("default", None, card), resolve_config("default", None, None)
    assert tuned.network == network.config
    assert tuned.masks.learning_rate == preset.masks.learning_rate / 4


@pytest.mark.parametrize("file", sorted((Path(__file__).parents[2] / "recipe").glob("*.toml")))
def test_each_stage_of_the_recipe_is_valid(file):
    assert resolve_config(
        "dinov2", file, read_model(None).card, footprints=True
    ).network.cover_width
