"""Convolutional pieces that several parts share.

They use batch norm, which is a fixed affine map after training. Group or instance norm would make
a pixel's result depend on the window around it.
"""

import torch.nn.functional as F
from torch import Tensor, nn


def conv_norm_relu(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    padding = dilation * ((kernel - 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def silent_conv(inputs: int, outputs: int) -> nn.Conv2d:
    """A 1 × 1 convolution that starts at zero, for a branch that joins a trained network."""
    convolution = nn.Conv2d(inputs, outputs, 1, bias=False)
    nn.init.zeros_(convolution.weight)
    return convolution


def enlarge(features: Tensor, factor: int) -> Tensor:
    return F.interpolate(features, scale_factor=factor, mode="bilinear") if factor > 1 else features


def shrink(features: Tensor, factor: int) -> Tensor:
    return F.avg_pool2d(features, factor) if factor > 1 else features


class ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = conv_norm_relu(width, width)
        self.second = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width)
        )

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(features + self.second(self.first(features)), inplace=True)
