"""A ResNet whose tensors have the names of timm's and torchvision's, so ImageNet weights load."""

import math

import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.network.config import NetworkConfig

LEVELS = 4


class _Projection(nn.Conv2d):
    """A strided 1 × 1 convolution, which takes its stride apart while it learns.

    With AVX-512 and few channels, oneDNN corrupts memory in the strided one's backward pass.
    """

    def forward(self, features: Tensor) -> Tensor:
        if not self.training:
            return super().forward(features)
        rows, columns = self.stride
        return F.conv2d(features[..., ::rows, ::columns], self.weight)


def _shortcut(inputs: int, outputs: int, stride: int) -> nn.Module:
    if inputs == outputs and stride == 1:
        return nn.Identity()
    return nn.Sequential(
        _Projection(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
    )


class BasicBlock(nn.Module):
    expansion = 1

    def __init__(self, inputs: int, inner: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, inner, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(inner)
        self.conv2 = nn.Conv2d(inner, width, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.downsample = _shortcut(inputs, width, stride)

    def forward(self, features: Tensor) -> Tensor:
        hidden = F.relu(self.bn1(self.conv1(features)), inplace=True)
        return F.relu(self.bn2(self.conv2(hidden)) + self.downsample(features), inplace=True)


class Bottleneck(nn.Module):
    expansion = 4

    def __init__(self, inputs: int, inner: int, width: int, stride: int) -> None:
        super().__init__()
        outputs = width * self.expansion
        self.conv1 = nn.Conv2d(inputs, inner, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(inner)
        self.conv2 = nn.Conv2d(inner, width, 3, stride, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv3 = nn.Conv2d(width, outputs, 1, bias=False)
        self.bn3 = nn.BatchNorm2d(outputs)
        self.downsample = _shortcut(inputs, outputs, stride)

    def forward(self, features: Tensor) -> Tensor:
        hidden = F.relu(self.bn1(self.conv1(features)), inplace=True)
        hidden = F.relu(self.bn2(self.conv2(hidden)), inplace=True)
        return F.relu(self.bn3(self.conv3(hidden)) + self.downsample(features), inplace=True)


_DESIGNS: dict[str, tuple[type[BasicBlock | Bottleneck], tuple[int, ...]]] = {
    "resnet18": (BasicBlock, (2, 2, 2, 2)),
    "resnet50": (Bottleneck, (3, 4, 6, 3)),
}


class ResNet(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        block, depths = _DESIGNS[config.backbone]
        self.conv1 = nn.Conv2d(3, config.backbone_width, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(config.backbone_width)
        self.stages = []
        widths = [config.backbone_width]
        for index, depth in enumerate(depths[: config.backbone_stages]):
            width = config.backbone_width * 2**index
            inner = math.ceil(width * config.block_share)
            stage = nn.Sequential(block(widths[-1], inner, width, 2 if index else 1))
            widths.append(width * block.expansion)
            stage.extend(block(widths[-1], inner, width, 1) for _ in range(depth - 1))
            self.add_module(f"layer{index + 1}", stage)
            self.stages.append(stage)
        self.widths = widths[-LEVELS:]
        self.strides = [2 ** (index + 1) for index in range(len(widths))][-LEVELS:]

    def forward(self, images: Tensor) -> list[Tensor]:
        """(N, 3, H, W) → four levels, finest first, each (N, width, H / stride, W / stride)."""
        levels = [F.relu(self.bn1(self.conv1(images)), inplace=True)]
        features = F.max_pool2d(levels[0], 3, 2, 1)
        for stage in self.stages:
            features = stage(features)
            levels.append(features)
        return levels[-LEVELS:]
