"""Changes of light, colour and sharpness, as between two flights over the same ground.

They work on a whole batch, on whichever device holds it, and draw from torch's generator.
"""

import torch
import torch.nn.functional as F
from torch import Tensor


class Dice:
    """Random numbers for each image of a batch, shaped to broadcast over it."""

    def __init__(self, images: Tensor) -> None:
        self._images = images

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return self._images.new_empty(len(self._images), channels, 1, 1).uniform_(low, high)

    def chance(self, probability: float) -> Tensor:
        return (self.uniform(0, 1) < probability).float()

    def places(self) -> tuple[Tensor, Tensor]:
        """Each row's place, (H, 1), and each column's, (W,), from -0.5 to 0.5."""
        *_, height, width = self._images.shape
        rows, columns = (torch.linspace(-0.5, 0.5, n).to(self._images) for n in (height, width))
        return rows[:, None], columns

    def waves(self, knots: int, channels: int = 1) -> Tensor:
        """Smooth noise of about unit size, with ``knots`` independent values along each side."""
        coarse = self._images.new_empty(len(self._images), channels, knots, knots).normal_()
        return F.interpolate(coarse, self._images.shape[2:], mode="bilinear")


def relit(images: Tensor, share: float = 1.0) -> Tensor:
    """(N, 3, H, W) in [0, 1] → ``share`` of them from another camera on another day.

    Black, the unobserved, stays black.
    """
    dice, observed = Dice(images), images.sum(dim=1, keepdim=True) > 0
    varied = _recoloured(_resharpened(images, dice), dice)
    return images.lerp(varied.clamp(0, 1) * observed, dice.chance(share))


def _resharpened(images: Tensor, dice: Dice) -> Tensor:
    taps = images.new_tensor([1, 4, 6, 4, 1]) / 16
    padded = F.pad(images, (2, 2, 2, 2), mode="replicate")
    soft = F.conv2d(padded, taps.outer(taps).repeat(3, 1, 1, 1), groups=3)
    choice = dice.uniform(0, 1)
    softness = (choice < 0.3) * dice.uniform(0.4, 1) - (choice > 0.72) * dice.uniform(0.3, 1.4)
    grain = dice.chance(0.25) * dice.uniform(0, 0.02) * torch.randn_like(images[:, :1])
    return images.lerp(soft, softness) + grain


def _recoloured(images: Tensor, dice: Dice) -> Tensor:
    strength, grey = dice.uniform(0, 1), images.mean(dim=1, keepdim=True)
    saturation = (1 + strength * dice.uniform(-0.6, 0.6)) * dice.chance(0.97)
    colours = grey.lerp(images, saturation).clamp(1e-3, 1)
    gamma = (strength * dice.uniform(-0.55, 0.55)).exp()
    light = dice.uniform(-0.3, 0.3) + dice.uniform(-0.12, 0.12, 3)
    light = light + 0.15 * dice.chance(0.3) * dice.waves(5)
    colours = (colours.log() * gamma + strength * light).exp()
    contrast = 1 + strength * dice.chance(0.4) * dice.uniform(0, 0.6)
    colours = colours.mean(dim=(2, 3), keepdim=True).lerp(colours, contrast)
    airlight = dice.uniform(0.55, 0.9) + dice.uniform(-0.06, 0.06, 3)
    return colours.lerp(airlight, dice.chance(0.35) * dice.uniform(0, 0.55))
