"""A researcher's own backbone, named by its import path."""

import os
import sys
from pathlib import Path
from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from terradiff.errors import ModelError, SettingsError
from terradiff.network.config import NetworkConfig
from terradiff.network.encoder.resnet import LEVELS

CONSENT = "TERRADIFF_BACKBONE"
"""The environment variable in which a user names the one backbone that may be imported."""


class OwnBackbone(nn.Module):
    """What ``module:name`` returns when called, once it is clear that its levels fit."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.strides = [2 ** (config.backbone_stages - 2 + level) for level in range(LEVELS)]
        side = 4 * self.strides[-1]
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)
        try:
            self.network = resolve_name(config.backbone)()
            with torch.no_grad():
                shapes = [tuple(each.shape) for each in self.eval()(torch.zeros(1, 3, side, side))]
        except Exception as error:  # Someone else's code may raise anything.
            raise SettingsError(
                "network.backbone",
                f"{config.backbone} cannot be built and run ({type(error).__name__}: {error})",
                "give module:name, which takes no arguments and returns a torch module",
            ) from error
        self.train()
        if [shape[2:] for shape in shapes] != [(side // each,) * 2 for each in self.strides]:
            raise SettingsError(
                "network.backbone",
                f"{config.backbone} turns one image of {side} × {side} pixels into {shapes}",
                f"return four (N, C, H, W) maps at strides {self.strides}, as "
                f"backbone_stages = {config.backbone_stages} asks; 3 starts at 2, and 4 at 4",
            )
        self.widths = [shape[1] for shape in shapes]

    def forward(self, images: Tensor) -> list[Tensor]:
        return list(self.network(images))


def require_consent(config: NetworkConfig, source: object, named: object = None) -> None:
    """A stored model or run may name any code. It is imported only if the user names it too."""
    if config.has_own_backbone and config.backbone not in (named, os.environ.get(CONSENT)):
        raise ModelError(
            str(source),
            f"its backbone is the code at {config.backbone}, which is not run unasked",
            f"if you trust that code, set the environment variable {CONSENT} to {config.backbone}",
        )
