import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import terradiff
from terradiff import ModelError, OutputError, SettingsError
from terradiff.torch import Network, PairDataset, ddpm, mask_losses, sample_masks
from tests.datasets import builders
from tests.tiny import SIZES

BACKBONES = """
import torch

class Steps(torch.nn.Sequential):
    def __init__(self, count=4):
        super().__init__(*(torch.nn.Conv2d(3 + n, 4 + n, 3, 2, 1) for n in range(count)))

    def forward(self, images):
        return [images := level(images) for level in self]

def three_levels():
    return Steps(3)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "my_nets", raising=False)
    Path("my_nets.py").write_text(BACKBONES)
    builders.write_mask_folders(tmp_path / "survey")
    example = builders.draw_examples()[0]
    builders.save(tmp_path / "before.png", example.before)
    builders.save(tmp_path / "after.png", example.after)
    return example


def test_the_loop_in_the_docs_saves_a_model_that_compare_loads(project):
    page = Path(__file__).parents[1] / "docs" / "research.md"
    exec(re.search(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)[1], names := {})
    assert names["result"].summary["model"]["name"] == "mine"
    assert names["masks"].shape == (4, 1, 64, 64)
    images = names["batch"]["before"], names["batch"]["after"]
    # Weights are stored in half precision.
    torch.testing.assert_close(
        Network.load("mine")(*images), names["network"](*images), atol=0.02, rtol=0
    )
    with pytest.raises(OutputError, match="not an empty folder"):
        names["network"].save("survey", overwrite=True)


def test_a_dataset_gives_each_pair_with_its_mask(project):
    item = PairDataset("survey", tile=64, gsd=1)[0]
    np.testing.assert_array_equal(item["after"][:32, :32], project.after)
    np.testing.assert_array_equal(item["labels"], np.pad(project.labels, (0, 32)))
    assert not item["removed"].any()


def test_an_own_backbone_runs_without_its_code_and_is_imported_only_on_request(project):
    Network(**SIZES, backbone="my_nets:Steps").save("mine")
    del sys.modules["my_nets"]
    assert terradiff.compare("before.png", "after.png", model="mine", gsd=1).mask.shape == (32, 32)
    with pytest.raises(ModelError, match="my_nets:Steps, which is not run unasked"):
        Network.load("mine")
    assert "my_nets" not in sys.modules
    assert Network.load("mine", "my_nets:Steps").encoder.backbone.widths == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"backbone": "my_nets:three_levels"}, r"four .* maps at strides \[2, 4, 8, 16\]"),
        ({"backbone": "my_nets:Steps", "backbone_stages": 4}, r"strides \[4, 8, 16, 32\]"),
        ({"backbone": "my_nets:Absent"}, "cannot be built"),
        ({"backbone": "resnet19"}, "backbone"),
        ({"depth": 3}, "depth"),
    ],
)
def test_a_wrong_network_is_refused(project, settings, cause):
    with pytest.raises(SettingsError, match=cause):
        Network(**SIZES | settings)


def test_a_preconditioned_denoiser_starts_from_diffimage_and_from_the_noisy_mask(project):
    """Untrained, it is Bayes' rule. Plain noise prediction has to learn all of this."""
    network = Network(**SIZES, prediction="preconditioned", signal=1).eval()
    batch = torch.utils.data.default_collate([PairDataset("survey", tile=32, gsd=1)[0]])
    truth, noise = batch["labels"][:, None].float(), torch.randn(1, 1, 32, 32)
    condition = network.compare_images(batch["before"], batch["after"])["condition"]
    coding = network.denoiser.coding

    noisiest = torch.tensor([4e-5])
    found = network.denoise(noise, noisiest, condition, 20 * truth - 10)["probabilities"]
    torch.testing.assert_close(found, truth, atol=1e-3, rtol=0)
    faint = torch.tensor([0.99])
    noisy = coding.noised(batch["labels"], noise, faint)
    output, _ = network.denoiser(noisy, faint, condition, torch.zeros_like(truth))
    torch.testing.assert_close(coding.noise(output, noisy, faint), noise, atol=1e-3, rtol=0)

    assert mask_losses(network, batch)["denoiser"].isfinite()
    assert sample_masks(network, batch["before"], batch["after"], 20, ddpm).mean() < 0.2
