"""The whole network, and the five calls that a back end makes on it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.network.captioner import Captioner
from terradiff.network.coding import class_probabilities
from terradiff.network.config import NetworkConfig
from terradiff.network.denoiser import STRIDES, Denoiser
from terradiff.network.encoder.encoder import EncodedDate, Encoder
from terradiff.network.layers import enlarge, shrink

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)
LUMA = (0.299, 0.587, 0.114)
"""The colours' shares of brightness, as JPEG and WebP take them."""

MASK_CELLS = 4
"""Each cell that captions attend to holds its part of the sampled mask as 4 × 4 values."""


def normalised(images: Tensor) -> Tensor:
    """8-bit (N, H, W, 3) → float (N, 3, H, W), as ImageNet weights expect."""
    mean = torch.tensor(IMAGENET_MEAN, device=images.device).view(3, 1, 1)
    deviation = torch.tensor(IMAGENET_DEVIATION, device=images.device).view(3, 1, 1)
    return (images.permute(0, 3, 1, 2).float() - mean) / deviation


def with_coarse_hue(images: Tensor, cell: int) -> Tensor:
    """8-bit (N, H, W, 3) → floats of that shape, each as bright as it was. Black stays black."""
    planes = images.permute(0, 3, 1, 2).float()
    brightness = F.conv2d(planes, planes.new_tensor(LUMA).view(1, 3, 1, 1))
    hue = enlarge(shrink(planes - brightness, cell), cell)
    return (brightness + hue * (brightness > 0)).permute(0, 2, 3, 1)


class MaskApproxNet(nn.Module):
    """``inference.backend.Backend`` gives the shapes of each call's arguments and results."""

    def __init__(self, config: NetworkConfig, class_count: int, token_count: int) -> None:
        super().__init__()
        self.config = config
        self.class_count = class_count
        self.encoder = Encoder(config, class_count)
        self.denoiser = Denoiser(config, class_count)
        feature_width = self.encoder.context_width + config.denoiser_widths[-1] + MASK_CELLS**2
        self.captioner = Captioner(config, feature_width, token_count)

    def encode(self, images: Tensor) -> dict[str, Tensor]:
        if self.config.hue_cell > 1:
            images = with_coarse_hue(images, self.config.hue_cell)
        tensors = self.encoder.encode(normalised(images)).tensors
        return {f"part{number}": part for number, part in enumerate(tensors)}

    def compare(self, *dates: Tensor) -> dict[str, Tensor]:
        """The earlier images and all that `encode` gave for them, then the same of the later."""
        (before, *earlier), (after, *later) = dates[: len(dates) // 2], dates[len(dates) // 2 :]
        encoding = self.encoder.compare(EncodedDate.of(earlier), EncodedDate.of(later))
        pictures = normalised(before), normalised(after)
        return {
            "diffimage": encoding.diffimage,
            "condition": self.denoiser.condition(*pictures, encoding.diffimage),
            "probabilities": class_probabilities(encoding.diffimage),
            "built": encoding.built.sigmoid(),
            "tile_change": encoding.tile_change.sigmoid(),
            "context": encoding.context,
        } | ({} if encoding.cover is None else {"cover": encoding.cover.sigmoid()})

    def compare_images(self, before: Tensor, after: Tensor) -> dict[str, Tensor]:
        dates = ((images, *self.encode(images).values()) for images in (before, after))
        return self.compare(*(part for date in dates for part in date))

    def denoise(
        self, noisy: Tensor, alpha_bar: Tensor, condition: Tensor, diffimage: Tensor
    ) -> dict[str, Tensor]:
        output, bottleneck = self.denoiser(noisy, alpha_bar, condition, diffimage)
        probabilities = self.denoiser.coding.probabilities(output, noisy, alpha_bar)
        stride = self.config.caption_stride
        mask = F.avg_pool2d(probabilities.sum(dim=1, keepdim=True), stride // MASK_CELLS)
        features = [
            F.avg_pool2d(bottleneck, stride // STRIDES[-1]),
            F.pixel_unshuffle(mask, MASK_CELLS),
        ]
        return {"probabilities": probabilities, "features": torch.cat(features, dim=1)}

    def remember(self, features: Tensor) -> dict[str, Tensor]:
        return {"memory": self.captioner.remember(features)}

    def next_token(self, last: Tensor, memory: Tensor, past: Tensor) -> dict[str, Tensor]:
        log_probabilities, longer = self.captioner.next_token(last, memory, past)
        return {"log_probabilities": log_probabilities, "longer_past": longer}
