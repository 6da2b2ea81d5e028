"""Change as a building that one date shows, where the other shows open ground."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.arrays import BUILDING, CORE, HIDDEN
from terradiff.network.encoder.difference import CHANGE_STRIDE
from terradiff.network.encoder.diffimage import RARE_CHANGE_LOGIT
from terradiff.network.layers import conv_norm_relu, enlarge, shrink, silent_conv

REACH = 4
"""Cells by which a roof may lean between the dates: 8 m, at half a metre to the pixel."""

BLOCK, BLOCKS = 4, 5
"""Roofs are matched over `BLOCKS` blocks a side, of `BLOCK` cells: 40 m. With less than a house
in view, an extension would pass for a shift."""

STIFFNESS = 4.0
"""For each cell of its length, a shift must bring so many more cells to agree."""

SOFTNESS = 1.5
"""Shifts whose disagreements differ by this many cells are about equally likely."""

OPEN_ENOUGH = 4.0
"""Ground is no more open for a building's logit being further below zero than this. Or the network
would learn to ask for what only ground far from any roof has, and miss every extension."""

MAPS, SHAPE_WIDTH = 5, 24
"""`ShapeReader` takes each date's buildings and cores, and the other date's after its lean."""


def _softplus(logits: Tensor) -> Tensor:
    """ONNX Runtime's own works a pixel at a time, and takes thrice as long."""
    return logits.relu() + (1 + (-logits.abs()).exp()).log()


class Lean(nn.Module):
    """Moves each part of one date's building map to where it best fits the other's."""

    shifts: Tensor
    lengths: Tensor

    def __init__(self) -> None:
        super().__init__()
        side, steps = 2 * REACH + 1, torch.arange(-REACH, REACH + 1.0)
        lengths = torch.hypot(steps[:, None], steps).view(1, -1, 1, 1)
        self.register_buffer("shifts", torch.eye(side**2).view(-1, 1, side, side), persistent=False)
        self.register_buffer("lengths", lengths, persistent=False)

    @torch.no_grad()
    def forward(self, moving: Tensor, fixed: Tensor) -> Tensor:
        """Logits, all (N, 1, H, W)."""
        moving, fixed = (F.avg_pool2d(each, CHANGE_STRIDE) for each in (moving, fixed))
        shifted = F.conv2d(F.pad(moving, [REACH] * 4, mode="replicate"), self.shifts)
        apart = F.avg_pool2d((shifted.sigmoid() - fixed.sigmoid()).abs(), BLOCK)
        cells = F.avg_pool2d(apart, BLOCKS, 1, BLOCKS // 2) * (BLOCK * BLOCKS) ** 2
        chances = (-(cells + STIFFNESS * self.lengths) / SOFTNESS).softmax(dim=1)
        moved = (F.interpolate(chances, scale_factor=BLOCK) * shifted).sum(dim=1, keepdim=True)
        return enlarge(moved, CHANGE_STRIDE)


class ShapeReader(nn.Module):
    """Tells a new wing from the rim of a roof that moved, by the shapes in both building maps."""

    def __init__(self, change_width: int) -> None:
        super().__init__()
        self.maps = conv_norm_relu(4 * MAPS, SHAPE_WIDTH)
        self.change = nn.Conv2d(change_width, SHAPE_WIDTH, 1, bias=False)
        self.around = nn.ModuleList(
            conv_norm_relu(SHAPE_WIDTH, SHAPE_WIDTH, dilation=gap) for gap in (2, 4, 1)
        )
        self.logits = silent_conv(SHAPE_WIDTH, CHANGE_STRIDE**2)

    def forward(self, maps: Tensor, change: Tensor) -> Tensor:
        """Both directions' probabilities (2N, MAPS, H, W) and N changes → logits (2N, 1, H, W)."""
        features = self.maps(F.pixel_unshuffle(shrink(maps, 2), 2))
        features = features.float() + self.change(change).repeat(2, 1, 1, 1)
        # In bfloat16, torch 2.13's dilated convolutions give wrong gradients on a CPU.
        with torch.autocast("cpu", enabled=False):
            for layer in self.around:
                features = features + layer(features)
        return F.pixel_shuffle(self.logits(features), CHANGE_STRIDE)


class BuildingGate(nn.Module):
    """The rest of the network only corrects this rule, so footprints teach most of the task."""

    def __init__(self, change_width: int) -> None:
        super().__init__()
        self.lean, self.shapes = Lean(), ShapeReader(change_width)

    def forward(
        self, diffimage: Tensor, built: Tensor, change: Tensor, before: Tensor, after: Tensor
    ) -> tuple[Tensor, Tensor]:
        """DiffImage, whose first class is the building, and the direction, given both covers."""
        own, other = torch.cat([after, before]).float(), torch.cat([before, after]).float()
        here, there = own[:, BUILDING, None], other[:, BUILDING, None]
        leaned = self.lean(there, here)
        maps = torch.cat([own[:, : CORE + 1], other[:, : CORE + 1], leaned], dim=1).detach()
        correction = torch.cat([diffimage[:, :1] + built, diffimage[:, :1] - built])
        correction = correction + self.shapes(maps.sigmoid(), change)
        taken = torch.maximum(there, torch.maximum(leaned, other[:, HIDDEN, None].detach()))
        is_open = correction - RARE_CHANGE_LOGIT - (_softplus(taken + OPEN_ENOUGH) - OPEN_ENOUGH)
        # The logit of σ(here) · σ(is_open).
        appeared, vanished = (here - _softplus(_softplus(here) - is_open)).chunk(2)
        changed = torch.maximum(appeared, vanished)
        return torch.cat([changed, diffimage[:, 1:]], dim=1), appeared - vanished
