"""The paper's Mask Approx Module: all that is computed before any noise is drawn.

Each date is encoded alone, and two encoded dates are compared.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.network.config import NetworkConfig
from terradiff.network.encoder.cover import Cover, CoverComparison, CoverHead
from terradiff.network.encoder.difference import CHANGE_STRIDE, DifferenceModule
from terradiff.network.encoder.diffimage import EdgeDecoder, cautious, plain_decoder
from terradiff.network.encoder.dinov2 import Dinov2, Pyramid
from terradiff.network.encoder.gate import BuildingGate
from terradiff.network.encoder.own_backbone import OwnBackbone
from terradiff.network.encoder.resnet import LEVELS, ResNet
from terradiff.network.layers import conv_norm_relu, enlarge, shrink

TOPICS = ("building", "road", "vegetation")
CAUTION_REACH = 7 / 128
"""As a share of the tile's side: about half a house."""


class EncodedDate(NamedTuple):
    levels: Sequence[Tensor]
    """Four (N, C, h, w) maps, finest first."""
    cover: Cover | None

    @classmethod
    def of(cls, tensors: Sequence[Tensor]) -> Self:
        return cls(tensors[:LEVELS], Cover(*tensors[LEVELS:]) if tensors[LEVELS:] else None)

    @property
    def tensors(self) -> list[Tensor]:
        return [*self.levels, *(self.cover or ())]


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
    cover: Tensor | None
    """(N, 2, layers, H, W): each date's `Cover.logits`."""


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
        self.backbone: nn.Module
        self.pyramid = None
        levelled: Pyramid | OwnBackbone | ResNet
        if config.has_transformer:
            self.backbone = Dinov2(config)
            self.pyramid = levelled = Pyramid(config)
        else:
            self.backbone = levelled = (OwnBackbone if config.has_own_backbone else ResNet)(config)
        widths, strides = list(levelled.widths), list(levelled.strides)
        self.difference = DifferenceModule(config, widths, strides)
        self.diffimage = (
            EdgeDecoder(width, widths[0], config.edge_width, class_count)
            if config.edge_width
            else plain_decoder(width, class_count)
        )
        cells = config.tile // config.deepest_stride
        self.tile_change = TileChange(2 * width, cells)
        self.topics = TileChange(2 * width, cells, len(TOPICS)) if config.topics else None
        self.cover = self.cover_comparison = None
        if config.cover_width:
            self.cover = CoverHead(config, widths, strides)
            self.cover_comparison = CoverComparison(config.cover_width, width, class_count)
        self.gate = BuildingGate(width) if config.gated else None
        self.caution, self.reach = config.caution, round(CAUTION_REACH * config.tile)
        self.context_width = 2 * widths[-1] + 2 * width + 1
        self.pooling = config.deepest_stride // CHANGE_STRIDE
        self.caption_pooling = config.caption_pooling

    def forward(self, before: Tensor, after: Tensor) -> Encoding:
        """Two normalised (N, 3, H, W) images, with H and W multiples of the tile."""
        # In one batch, the dates share batch norm's statistics.
        halves = [each.chunk(2) for each in self.encode(torch.cat([before, after])).tensors]
        return self.compare(*map(EncodedDate.of, zip(*halves, strict=True)))

    def encode(self, images: Tensor) -> EncodedDate:
        levels = self.backbone(images)
        if self.pyramid:
            levels = self.pyramid(images, levels)
        return EncodedDate(levels, self.cover(levels) if self.cover else None)

    def compare(self, before: EncodedDate, after: EncodedDate) -> Encoding:
        levels = list(zip(before.levels, after.levels, strict=True))
        covers = [date.cover for date in (before, after) if date.cover]
        difference = self.difference(levels)
        if self.cover_comparison:
            difference = self.cover_comparison.encoding(difference, *covers)
        stem = levels[0] if isinstance(self.diffimage, EdgeDecoder) else ()
        diffimage = self.diffimage(difference.change, *stem)
        built = enlarge(difference.built, CHANGE_STRIDE)
        if self.cover_comparison:
            diffimage = self.cover_comparison.diffimage(diffimage, *covers)
        if self.gate:
            maps = (cover.logits for cover in covers)
            diffimage, built = self.gate(diffimage, built, difference.change, *maps)
        if self.caution and not self.training:
            diffimage = cautious(diffimage, self.caution, self.reach)

        change = torch.cat([difference.deepest, F.avg_pool2d(difference.change, self.pooling)], 1)
        direction = F.avg_pool2d(difference.built.tanh(), self.pooling)
        if self.gate:  # Its difference module only corrects the direction.
            signed = built.tanh() * diffimage[:, :1].sigmoid()
            direction = F.avg_pool2d(signed, self.pooling * CHANGE_STRIDE)
        return Encoding(
            diffimage=diffimage,
            built=built,
            tile_change=self.tile_change(change),
            context=shrink(torch.cat([*levels[-1], change, direction], 1), self.caption_pooling),
            topics=self.topics(change) if self.topics and self.training else None,
            cover=torch.stack([cover.logits for cover in covers], dim=1) if covers else None,
        )
