import pytest
import torch
from safetensors.torch import save_file

from terradiff.errors import SettingsError
from terradiff.inference.model_files import ModelFiles
from terradiff.network.net import MaskApproxNet
from terradiff.training.config import resolve_config
from terradiff.training.run.start import initialise
from tests.tiny import random_network


def test_a_local_file_gives_the_backbone_by_key_name(tmp_path, config_file):
    backbone = random_network(backbone_stages=4)[0].encoder.backbone
    save_file(backbone.state_dict() | {"fc.bias": torch.ones(9)}, tmp_path / "resnet.safetensors")
    config = resolve_config(
        "default", config_file(backbone_weights=str(tmp_path / "resnet.safetensors")), None
    )
    network = MaskApproxNet(config.network, 1, 9)
    initialise(network, config, None)
    torch.testing.assert_close(
        network.encoder.backbone.layer3.state_dict(), backbone.layer3.state_dict()
    )


def test_a_part_may_change_shape_only_if_it_restarts(config_file):
    old, card = random_network(fgcf=False)
    source = ModelFiles(card, {name: t.numpy() for name, t in old.state_dict().items()}, {})
    new, _ = random_network(fgcf=True)
    with pytest.raises(SettingsError, match=r'restart = \["denoiser"\]'):
        initialise(new, resolve_config("default", config_file({"fgcf": True}), card), source)

    config = resolve_config("default", config_file({"fgcf": True}, restart=["denoiser"]), card)
    initialise(new, config, source)
    torch.testing.assert_close(new.captioner.state_dict(), old.captioner.state_dict())
    assert not torch.equal(new.denoiser.output.weight, old.denoiser.output.weight)
