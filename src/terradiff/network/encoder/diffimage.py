"""DiffImage's decoder: from the change encoding to each pixel's logits."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.network.encoder.difference import LevelComparison
from terradiff.network.layers import ResidualBlock

RARE_CHANGE_LOGIT = -3.0
"""Change covers a few percent of the ground, so untrained classes start there."""


def _transposed(inputs: int, outputs: int) -> nn.Sequential:
    convolution = nn.ConvTranspose2d(inputs, outputs, 2, 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _logits(inputs: int, outputs: int) -> nn.Conv2d:
    logits = nn.Conv2d(inputs, outputs, 1)
    nn.init.constant_(logits.get_parameter("bias"), RARE_CHANGE_LOGIT)
    return logits


def cautious(logits: Tensor, caution: float, reach: int) -> Tensor:
    """Keep each logit ``caution`` below the highest within ``reach`` pixels.

    Faint specks then vanish. A higher threshold would also shave the edges of sure objects.
    """
    side = 2 * reach + 1
    peaks = F.max_pool2d(F.max_pool2d(logits, (side, 1), 1, (reach, 0)), (1, side), 1, (0, reach))
    return torch.minimum(logits, peaks - caution)


def plain_decoder(width: int, class_count: int) -> nn.Sequential:
    """The paper's: two transposed convolutions, then a residual block."""
    return nn.Sequential(
        _transposed(width, width // 2),
        _transposed(width // 2, width // 6),
        ResidualBlock(width // 6),
        _logits(width // 6, class_count),
    )


class EdgeDecoder(nn.Module):
    """Refines at half resolution, where the backbone's stem still shows the edges of roofs."""

    def __init__(self, width: int, stem_width: int, edge_width: int, class_count: int) -> None:
        super().__init__()
        self.enlarge = _transposed(width, edge_width)
        self.edges = LevelComparison(stem_width, edge_width, shrink=1)
        self.refine = ResidualBlock(edge_width)
        self.logits = _logits(edge_width, 4 * class_count)

    def forward(self, change: Tensor, before: Tensor, after: Tensor) -> Tensor:
        """(N, width, H / 4, W / 4) and each date's stem, (N, C, H / 2, W / 2) → (N, K, H, W)."""
        forwards, backwards = self.edges(before, after)
        refined = self.refine(self.enlarge(change) + forwards + backwards)
        return F.pixel_shuffle(self.logits(refined), 2)
