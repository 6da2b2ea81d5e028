"""Frequency-Guided Channel Fusion (paper, section III-B2)."""

import math

import torch
from torch import Tensor, nn

KNOTS = 9
"""The filter is learned at this many frequencies per axis, from 0 to 0.5 cycles per cell."""

ALPHA = 1.0
"""The paper's α. Any other constant would be absorbed by the learned filter."""


def _hartley_matrix(size: int) -> Tensor:
    """(size, size) cosine-plus-sine transform, which is its own inverse."""
    index = torch.arange(size, dtype=torch.float64)
    angle = 2 * math.pi * index.outer(index) / size
    return ((angle.cos() + angle.sin()) / math.sqrt(size)).float()


def _interpolation_matrix(size: int) -> Tensor:
    """(size, KNOTS) linear interpolation from the knots to each DFT bin's absolute frequency."""
    position = torch.fft.fftfreq(size).abs() * 2 * (KNOTS - 1)
    return (1 - (position[:, None] - torch.arange(KNOTS)).abs()).clamp(min=0)


class FGCF(nn.Module):
    """Filter each channel in the frequency domain, then sum the channels by attention.

    The weighting W is real and even in each frequency, so cosine and sine matrix products give
    exactly what the DFT would, and ONNX Runtime runs them much faster. Each block is treated alone,
    so the result does not depend on the size of the window.
    """

    transform: Tensor
    interpolation: Tensor

    def __init__(self, channels: int, block: int) -> None:
        super().__init__()
        self.block = block
        # The complex filter F as (real, imaginary). It starts as a gentle low-pass.
        ramp = torch.linspace(0, 1, KNOTS)
        start = torch.stack(torch.meshgrid(ramp, ramp, indexing="ij"))
        self.filter = nn.Parameter(start[:, None] + 0.1 * torch.randn(2, channels, KNOTS, KNOTS))
        self.attention = nn.Linear(channels, channels)
        self.register_buffer("transform", _hartley_matrix(block), persistent=False)
        self.register_buffer("interpolation", _interpolation_matrix(block), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """(N, C, H, W) → X_FGCF, (N, 1, H, W). H and W are multiples of the block."""
        batch, channels, height, width = features.shape
        size = self.block
        rows, columns = height // size, width // size
        blocks = features.reshape(batch, channels, rows, size, columns, size)
        blocks = blocks.permute(0, 2, 4, 1, 3, 5).reshape(-1, channels, size, size)

        spectral_filter = self.interpolation @ self.filter @ self.interpolation.T
        weighting = torch.exp(-ALPHA * spectral_filter.square().sum(dim=0))
        spectrum = weighting * (self.transform @ blocks @ self.transform)
        # A mean is the zero frequency and the sum is linear, so one inverse serves every channel.
        attention = self.attention(spectrum[:, :, 0, 0] / size).sigmoid()
        summed = (attention[:, None] @ spectrum.flatten(2)).reshape(-1, size, size)
        fused = self.transform @ summed @ self.transform

        fused = fused.reshape(batch, rows, columns, size, size).transpose(2, 3)
        return fused.reshape(batch, 1, height, width)
