"""The difference module: both dates' features in, what changed and which way out.

Each level compares the dates in both orders. The sum of the two readings is the same when the
dates are swapped, and draws the mask. Their difference changes sign, and gives the direction. So a
demolition is found as well as a construction, though the training data holds few.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.network.config import NetworkConfig
from terradiff.network.layers import conv_norm_relu, enlarge

CHANGE_STRIDE = 4
"""Pixels per cell of the fused encoding, which two transposed convolutions undo."""


class Difference(NamedTuple):
    change: Tensor
    """(N, change_width, H / 4, W / 4): the paper's X̄."""
    deepest: Tensor
    """(N, change_width, h, w): its top, at the last level."""
    built: Tensor
    """(N, 1, H / 4, W / 4): the logit of built against removed."""


class LevelComparison(nn.Module):
    def __init__(self, inputs: int, width: int, shrink: int) -> None:
        super().__init__()
        self.dates = nn.Conv2d(inputs, 2 * width, shrink, shrink, bias=False)
        self.gap = nn.Conv2d(inputs, width, shrink, shrink, bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        """Two (N, C, h, w) maps → the pair read forwards, and read backwards."""
        # Each reading weighs its first date and its second. From the dates' sum and their
        # difference, two convolutions give both readings, where the dates would take four.
        first, second = self.dates.weight.chunk(2)
        step, stride = after - before, self.dates.stride
        shared = self.gap(step.abs()) + F.conv2d(before + after, (first + second) / 2, None, stride)
        ordered = F.conv2d(step, (second - first) / 2, None, stride)
        forwards, backwards = shared + ordered, shared - ordered
        if self.norm.training:  # The two must share their statistics.
            forwards, backwards = self.norm(torch.cat([forwards, backwards])).relu_().chunk(2)
            return forwards, backwards
        return self.norm(forwards).relu_(), self.norm(backwards).relu_()


class DifferenceModule(nn.Module):
    def __init__(self, config: NetworkConfig, widths: list[int], strides: list[int]) -> None:
        super().__init__()
        width = config.change_width
        self.strides = [max(stride, CHANGE_STRIDE) for stride in strides]
        self.comparisons = nn.ModuleList(
            LevelComparison(inputs, outputs, max(CHANGE_STRIDE // stride, 1))
            for inputs, outputs, stride in zip(
                widths, config.difference_widths, strides, strict=True
            )
        )
        inputs = [own + width for own in config.difference_widths[:-1]]
        self.fusions = nn.ModuleList(conv_norm_relu(own, width) for own in inputs)
        self.top = conv_norm_relu(config.difference_widths[-1], width)
        # No bias and no activation: swapping the dates negates the logit exactly.
        self.directions = nn.ModuleList(
            nn.Conv2d(own, 1, 3, padding=1, bias=False) for own in config.difference_widths[-2:]
        )

    def forward(self, levels: Sequence[Sequence[Tensor]]) -> Difference:
        """``levels`` holds both dates' (N, C, h, w) maps at four levels, finest first."""
        readings = [
            compare(*level) for compare, level in zip(self.comparisons, levels, strict=True)
        ]
        unordered = [forwards + backwards for forwards, backwards in readings]

        change = deepest = self.top(unordered[-1])
        for level in reversed(range(len(self.fusions))):
            if self.strides[level + 1] > self.strides[level]:
                change = enlarge(change, 2)
            change = self.fusions[level](torch.cat([change, unordered[level]], dim=1))

        coarse, coarsest = (
            enlarge(direction(forwards - backwards), stride // CHANGE_STRIDE)
            for direction, (forwards, backwards), stride in zip(
                self.directions, readings[-2:], self.strides[-2:], strict=True
            )
        )
        return Difference(change, deepest, coarse + coarsest)
