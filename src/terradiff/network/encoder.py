"""The paper's Mask Approx Module: all that is computed from a pair before any noise is drawn."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.network.backbone import ResNet
from terradiff.network.config import NetworkConfig
from terradiff.network.difference import CHANGE_STRIDE, DifferenceModule
from terradiff.network.diffimage import EdgeDecoder, plain_decoder
from terradiff.network.layers import conv_norm_relu, enlarge

TOPICS = ("building", "road", "vegetation")


class Encoding(NamedTuple):
    diffimage: Tensor
    """(N, K, H, W): each change class's logit against "unchanged"."""
    built: Tensor
    """(N, 1, H, W): the logit of built against removed."""
    tile_change: Tensor
    """(N, 1, H / tile, W / tile): the logit that a caption of the tile would report a change."""
    context: Tensor
    """(N, context_width, h, w): both dates and their change at the last level, for captions."""
    topics: Tensor | None
    """Like ``tile_change``, for a change of each of `TOPICS`. Only training reads it."""


class TileChange(nn.Module):
    """Whether anything changed in each tile, also where no mask class covers the change."""

    def __init__(self, width: int, cells: int, outputs: int = 1) -> None:
        super().__init__()
        self.cells = cells
        self.evidence = conv_norm_relu(width, width, kernel=1)
        self.logit = nn.Conv2d(2 * width, outputs, 1)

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
        self.diffimage = (
            EdgeDecoder(width, config.backbone_width, config.edge_width, class_count)
            if config.edge_width
            else plain_decoder(width, class_count)
        )
        cells = config.tile // config.deepest_stride
        self.tile_change = TileChange(2 * width, cells)
        self.topics = TileChange(2 * width, cells, len(TOPICS)) if config.topics else None
        self.context_width = 2 * self.backbone.widths[-1] + 2 * width + 1
        self.shrink = config.deepest_stride // CHANGE_STRIDE

    def forward(self, before: Tensor, after: Tensor) -> Encoding:
        """Two normalised (N, 3, H, W) images, with H and W multiples of the tile."""
        levels = self._levels(before, after)
        difference = self.difference(levels)
        change = torch.cat([difference.deepest, F.avg_pool2d(difference.change, self.shrink)], 1)
        direction = F.avg_pool2d(difference.built.tanh(), self.shrink)
        stem = levels[0] if isinstance(self.diffimage, EdgeDecoder) else []
        return Encoding(
            diffimage=self.diffimage(difference.change, *stem),
            built=enlarge(difference.built, CHANGE_STRIDE),
            tile_change=self.tile_change(change),
            context=torch.cat([*levels[-1], change, direction], dim=1),
            topics=self.topics(change) if self.topics and self.training else None,
        )

    def _levels(self, before: Tensor, after: Tensor) -> list[tuple[Tensor, ...]]:
        if self.backbone.training:  # The dates must share batch norm's statistics.
            return [level.chunk(2) for level in self.backbone(torch.cat([before, after]))]
        # Apart they are never copied out of one batch, which saves time and memory.
        return list(zip(self.backbone(before), self.backbone(after), strict=True))
