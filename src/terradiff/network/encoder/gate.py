"""Change as a building that one date shows, where the other shows open ground."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.arrays import BUILDING, HIDDEN
from terradiff.network.encoder.difference import CHANGE_STRIDE
from terradiff.network.encoder.diffimage import RARE_CHANGE_LOGIT
from terradiff.network.layers import enlarge

REACH = 4
"""Cells by which a roof may lean between the dates: 8 m, at half a metre to the pixel."""

BLOCK, BLOCKS = 4, 5
"""Roofs are matched over `BLOCKS` blocks a side, of `BLOCK` cells: 40 m. With less than a house
in view, an extension would pass for a shift."""

STIFFNESS = 4.0
"""For each cell of its length, a shift must bring so many more cells to agree."""

SOFTNESS = 1.5
"""Shifts whose disagreements differ by this many cells are about equally likely."""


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


class BuildingGate(nn.Module):
    """The difference module only corrects this rule, so footprints alone teach most of the task."""

    def __init__(self) -> None:
        super().__init__()
        self.lean = Lean()

    def forward(
        self, diffimage: Tensor, built: Tensor, before: Tensor, after: Tensor
    ) -> tuple[Tensor, Tensor]:
        """DiffImage, whose first class is the building, and the direction, given both covers."""
        correction = diffimage[:, :1] - RARE_CHANGE_LOGIT
        appeared = self._only_in(after, before, correction + built)
        vanished = self._only_in(before, after, correction - built)
        changed = torch.maximum(appeared, vanished)
        return torch.cat([changed, diffimage[:, 1:]], dim=1), appeared - vanished

    def _only_in(self, own: Tensor, other: Tensor, correction: Tensor) -> Tensor:
        here, there = own[:, BUILDING, None].float(), other[:, BUILDING, None].float()
        excused = torch.maximum(self.lean(there, here), other[:, HIDDEN, None].detach())
        is_open = correction - torch.maximum(there, excused)
        return here - F.softplus(F.softplus(here) - is_open)  # The logit of σ(here) · σ(is_open).
