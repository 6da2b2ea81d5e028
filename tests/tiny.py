"""A network small enough to train in a test."""

import torch

from terradiff.inference.card import ModelCard
from terradiff.inference.schedule import Schedule
from terradiff.inference.vocabulary import Vocabulary
from terradiff.network.config import NetworkConfig
from terradiff.network.net import MaskApproxNet

SIZES = {
    "tile": 32,
    "backbone_width": 8,
    "difference_widths": [16, 16, 16, 16],
    "change_width": 24,
    "denoiser_widths": [6, 8, 8, 8],
    "caption_width": 32,
    "caption_heads": 2,
    "caption_layers": 2,
    "dropout": 0.1,
}
TRANSFORMER = {
    "backbone": "dinov2",
    "transformer_width": 32,
    "transformer_depth": 3,
    "cover_width": 8,
    "gated": True,
}
WORDS = ("a", "house", "road", "appears", "nothing", "changed")


def random_network(classes=("building", "road"), **changes):
    """A network and its card. No weight is left at zero, so that every path counts."""
    torch.manual_seed(0)
    config = NetworkConfig(**SIZES | changes)
    network = MaskApproxNet(config, len(classes), len(Vocabulary(WORDS)))
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.08 * torch.randn_like(parameter)
        *_, logits = network.encoder.diffimage.children()
        logits.bias.fill_(-0.7)
    card = ModelCard(
        name="tiny",
        terms="For tests.",
        gsd=1,
        tile=config.tile,
        classes=classes,
        steps=2,
        beams=3,
        schedule=Schedule(),
        signal=config.signal,
        words=WORDS,
        network=config.model_dump(mode="json"),
    )
    return network.eval(), card
