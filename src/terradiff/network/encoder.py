"""The paper's Mask Approx Module: all that is computed from a pair before any noise is drawn."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.network.backbone import ResNet
from terradiff.network.config import NetworkConfig
from terradiff.network.difference import CHANGE_STRIDE, DifferenceModule
from terradiff.network.layers import ResidualBlock, conv_norm_relu, enlarge

RARE_CHANGE_LOGIT = -3.0
"""Change covers a few percent of the ground, so untrained classes start there."""


class Encoding(NamedTuple):
    diffimage: Tensor
    """(N, K, H, W): each change class's logit against "unchanged"."""
    built: Tensor
    """(N, 1, H, W): the logit of built against removed."""
    tile_change: Tensor
    """(N, 1, H / tile, W / tile): the logit that a caption of the tile would report a change."""
    context: Tensor
    """(N, context_width, h, w): both dates and their change at the last level, for captions."""


def _transposed(inputs: int, outputs: int) -> nn.Sequential:
    convolution = nn.ConvTranspose2d(inputs, outputs, 2, 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _diffimage_decoder(width: int, class_count: int) -> nn.Sequential:
    logits = nn.Conv2d(width // 6, class_count, 1)
    nn.init.constant_(logits.get_parameter("bias"), RARE_CHANGE_LOGIT)
    return nn.Sequential(
        _transposed(width, width // 2),
        _transposed(width // 2, width // 6),
        ResidualBlock(width // 6),
        logits,
    )


class TileChange(nn.Module):
    """Whether anything changed in each tile, also where no mask class covers the change."""

    def __init__(self, width: int, cells: int) -> None:
        super().__init__()
        self.cells = cells
        self.evidence = conv_norm_relu(width, width, kernel=1)
        self.logit = nn.Conv2d(2 * width, 1, 1)

    def forward(self, change: Tensor) -> Tensor:
        evidence = self.evidence(change)
        pooled = [F.max_pool2d(evidence, self.cells), F.avg_pool2d(evidence, self.cells)]
        return self.logit(torch.cat(pooled, dim=1))


class Encoder(nn.Module):
    def __init__(self, config: NetworkConfig, class_count: int) -> None:
        super().__init__()
        width = config.change_width
        self.backbone = ResNet(config)
        self.difference = DifferenceModule(config, self.backbone.widths, self.backbone.strides)
        self.diffimage = _diffimage_decoder(width, class_count)
        self.tile_change = TileChange(2 * width, config.tile // config.deepest_stride)
        self.context_width = 2 * self.backbone.widths[-1] + 2 * width + 1
        self.shrink = config.deepest_stride // CHANGE_STRIDE

    def forward(self, before: Tensor, after: Tensor) -> Encoding:
        """Two normalised (N, 3, H, W) images, with H and W multiples of the tile."""
        levels = self.backbone(torch.cat([before, after]))
        difference = self.difference(levels)
        change = torch.cat([difference.deepest, F.avg_pool2d(difference.change, self.shrink)], 1)
        direction = F.avg_pool2d(difference.built.tanh(), self.shrink)
        return Encoding(
            diffimage=self.diffimage(difference.change),
            built=enlarge(difference.built, CHANGE_STRIDE),
            tile_change=self.tile_change(change),
            context=torch.cat([*levels[-1].chunk(2), change, direction], dim=1),
        )
