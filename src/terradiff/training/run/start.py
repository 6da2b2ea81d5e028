"""A run's first weights: ImageNet's for the backbone, or those of a model to fine-tune."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from terradiff.errors import ModelError, SettingsError
from terradiff.inference.hub import download
from terradiff.inference.model_files import ModelFiles
from terradiff.inference.vocabulary import Vocabulary
from terradiff.network.encoder.dinov2 import REPOSITORY, Dinov2
from terradiff.network.net import MaskApproxNet
from terradiff.training.config import IMAGENET, RANDOM, Config

_ADDED_PARTS = ("encoder.cover.", "encoder.cover_comparison.")
"""They start silent, so they can join a model that lacks them."""


def initialise(network: MaskApproxNet, config: Config, source: ModelFiles | None) -> None:
    # A backbone of one's own has no weights on the hub, and keeps those that it comes with.
    as_built = (RANDOM, IMAGENET) if config.network.has_own_backbone else (RANDOM,)
    if config.backbone_weights not in as_built and not config.inherits("encoder", source):
        _load_backbone(network, config)
    if source:
        _inherit(network, config, source)


def _load_backbone(network: MaskApproxNet, config: Config) -> None:
    name, backbone = config.network.backbone, network.encoder.backbone
    if isinstance(backbone, Dinov2):
        _load_dinov2(backbone, config.backbone_weights)
        return
    backbone = getattr(backbone, "network", backbone)
    path = _download(name) if config.backbone_weights == IMAGENET else config.backbone_weights
    try:
        weights = load_file(Path(path).expanduser())
        backbone.load_state_dict({key: weights[key] for key in backbone.state_dict()})
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise ModelError(
            path,
            f"does not give the weights of this {name} ({str(error).splitlines()[0]})",
            f"set backbone_weights to a safetensors file like timm/{name}.a1_in1k's, "
            f'or to "{RANDOM}"',
        ) from error


def _load_dinov2(backbone: Dinov2, named: str) -> None:
    remedy = f"set backbone_weights to a folder with a copy of {REPOSITORY}"
    files = ["config.json", "model.safetensors"]
    folder = download(REPOSITORY, files, remedy) if named == IMAGENET else Path(named).expanduser()
    try:
        backbone.load_published(str(folder))
    except (OSError, SafetensorError, ValueError, RuntimeError) as error:
        cause = f"does not give the weights of this DINOv2 ({str(error).splitlines()[0]})"
        raise ModelError(folder, cause, f'{remedy}, or to "{RANDOM}"') from error


def _download(backbone: str) -> Path:
    file = "model.safetensors"
    offline = f"set backbone_weights to a copy of its {file}"
    return download(f"timm/{backbone}.a1_in1k", [file], offline) / file


@torch.no_grad()
def _inherit(network: MaskApproxNet, config: Config, source: ModelFiles) -> None:
    """Copy the source's weights. New classes and words come after its own, so tensors only grow."""
    card = source.card
    ungrown = MaskApproxNet(config.network, len(card.classes), len(Vocabulary(card.words)))
    weights = {name: torch.tensor(each) for name, each in source.weights.items()}
    for (name, own), expected in zip(
        network.state_dict().items(), ungrown.state_dict().values(), strict=True
    ):
        if name.startswith(tuple(f"{part}." for part in config.restart)):
            continue
        if name.startswith(_ADDED_PARTS) and name not in weights:
            continue
        if name not in weights or weights[name].shape != expected.shape:
            part = name.split(".")[0]
            raise SettingsError(
                "--config",
                f"its [network] gives the {part} another shape than in {card.name}",
                f'remove those keys, or train that part afresh with restart = ["{part}"]',
            )
        if own.shape[1:] != expected.shape[1:]:
            own.zero_()  # A new class, as an input, starts with no say.
        own[tuple(map(slice, expected.shape))] = weights[name]
