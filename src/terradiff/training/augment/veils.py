"""Drawn cloud, deep shadow, snow and fill, from which a network learns where no ground shows."""

import torch
from torch import Tensor

from terradiff.training.augment.photometry import Dice


def veiled(images: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """(N, 3, H, W) in [0, 1] → the same with ``share`` of them veiled, and (N, 1, H, W) opacity."""
    images, opacity = images.clone(), torch.zeros_like(images[:, :1])
    for index in (torch.rand(len(images)) < share).nonzero():
        image = images[index]
        draw = (_cloud, _cloud, _wisps, _shadow, _snow, _fill)[int(torch.randint(6, ()))]
        veil, opacity[index] = draw(Dice(image))
        images[index] = image.lerp(veil.clamp(0, 1).expand_as(image), opacity[index])
    return images, opacity


def _billows(dice: Dice, roughness: float = 0.5) -> Tensor:
    """Noise of about unit size, with detail at every scale."""
    return torch.stack([roughness**n * dice.waves(3 * 2**n) for n in range(5)]).sum(dim=0)


def _patches(dice: Dice, softest: float, hardest: float) -> Tensor:
    """An opacity that covers from a corner of the image to all of it."""
    return ((_billows(dice) + dice.uniform(-0.5, 1.5)) * dice.uniform(softest, hardest)).clamp(0, 1)


def _cloud(dice: Dice) -> tuple[Tensor, Tensor]:
    evening = dice.chance(0.4) * dice.uniform(0, 1)
    tint = torch.cat([evening * share for share in (0, -0.1, -0.28)], dim=1)
    texture = dice.uniform(0, 0.12) * _billows(dice, 0.7)
    return dice.uniform(0.65, 1.05) + tint + texture, _patches(dice, 0.8, 5)


def _wisps(dice: Dice) -> tuple[Tensor, Tensor]:
    """Shreds of cloud, each about as large as a house."""
    shreds = dice.waves(10) + 0.4 * dice.waves(24) - dice.uniform(0.4, 1.1)
    return _cloud(dice)[0], (shreds * dice.uniform(1, 4)).clamp(0, 1)


def _shadow(dice: Dice) -> tuple[Tensor, Tensor]:
    colour = dice.uniform(0.01, 0.08) + dice.uniform(0, 0.03, 3)
    # Many shadows are lighter, and hide nothing.
    depth = torch.where(dice.chance(0.5) > 0, dice.uniform(0.92, 0.98), dice.uniform(0.3, 0.5))
    return colour, depth * _patches(dice, 3, 15)


def _snow(dice: Dice) -> tuple[Tensor, Tensor]:
    cold = dice.uniform(0, 0.06)
    colour = dice.uniform(0.82, 1) + torch.cat([-cold, -cold / 2, 0 * cold], dim=1)
    return colour + 0.02 * _billows(dice, 1), dice.uniform(0.88, 0.98) * _patches(dice, 4, 20)


def _fill(dice: Dice) -> tuple[Tensor, Tensor]:
    """Beyond a straight edge of the data."""
    rows, columns = dice.places()
    angle = dice.uniform(0, 2 * torch.pi)
    angle = torch.where(
        dice.chance(0.5) > 0, (angle / (torch.pi / 2)).round() * torch.pi / 2, angle
    )
    beyond = rows * angle.sin() + columns * angle.cos() > dice.uniform(-0.3, 0.4)
    return dice.chance(0.6), beyond.float()
