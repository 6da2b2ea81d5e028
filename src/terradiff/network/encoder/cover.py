"""What stands on the ground at each date, and what that says about change.

Footprints of one date are plentiful where labelled changes are scarce. This head lets them teach
the network what a building is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.arrays import HIDDEN
from terradiff.network.config import NetworkConfig
from terradiff.network.encoder.difference import CHANGE_STRIDE, Difference, LevelComparison
from terradiff.network.layers import conv_norm_relu, enlarge, silent_conv

RARE_COVER_LOGIT = -2.0


class Cover(NamedTuple):
    features: Tensor
    """(N, width, H / 4, W / 4)."""
    logits: Tensor
    """(N, layers, H, W): building, core, road and, in a gated network, hidden ground."""


class CoverHead(nn.Module):
    """A small feature pyramid over the backbone's levels of one date."""

    def __init__(
        self, config: NetworkConfig, widths: Sequence[int], strides: Sequence[int]
    ) -> None:
        super().__init__()
        width, layers = config.cover_width, HIDDEN + config.gated
        widths = widths[strides.index(CHANGE_STRIDE) :]
        self.laterals = nn.ModuleList(conv_norm_relu(own, width, kernel=1) for own in widths)
        self.fusions = nn.ModuleList(conv_norm_relu(width, width) for _ in widths)
        self.logits = nn.Conv2d(width, layers * CHANGE_STRIDE**2, 1)
        nn.init.constant_(self.logits.get_parameter("bias"), RARE_COVER_LOGIT)
        # Pixels of one cell start alike, or the first maps would be chequered.
        with torch.no_grad():
            by_layer = self.logits.weight.unflatten(0, (layers, -1))
            by_layer.copy_(by_layer[:, :1].clone())

    def forward(self, levels: Sequence[Tensor]) -> Cover:
        levels = levels[-len(self.laterals) :]
        features = self.fusions[-1](self.laterals[-1](levels[-1]))
        for index in reversed(range(len(levels) - 1)):
            lateral = self.laterals[index](levels[index])
            features = self.fusions[index](enlarge(features, 2) + lateral)
        return Cover(features, F.pixel_shuffle(self.logits(features), CHANGE_STRIDE))


class CoverComparison(nn.Module):
    """Corrects the change encoding and DiffImage from both dates' cover.

    A wing that only one date has then counts as change, and a roof that both have does not. Like
    the difference module, it draws the same mask when the dates are swapped. It starts silent, so
    it can join a trained model.
    """

    def __init__(self, width: int, change_width: int, class_count: int) -> None:
        super().__init__()
        self.comparison = LevelComparison(width, width, shrink=1)
        self.change = nn.Sequential(conv_norm_relu(width, width), silent_conv(width, change_width))
        self.direction = silent_conv(width, 1)
        self.outlines = nn.Sequential(
            nn.Conv2d(2, width // 2, 4, 2, 1),
            nn.ReLU(inplace=True),
            silent_conv(width // 2, 4 * class_count),
            nn.PixelShuffle(2),
        )

    def encoding(self, difference: Difference, before: Cover, after: Cover) -> Difference:
        forwards, backwards = self.comparison(before.features, after.features)
        return difference._replace(
            change=difference.change + self.change(forwards + backwards),
            built=difference.built + self.direction(forwards - backwards),
        )

    def diffimage(self, logits: Tensor, before: Cover, after: Cover) -> Tensor:
        # Only footprints may teach the maps what a building is.
        first, second = (cover.logits[:, :1].detach().sigmoid() for cover in (before, after))
        return logits + self.outlines(4 * torch.cat([(first - second).abs(), first * second], 1))
