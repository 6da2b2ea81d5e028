"""What the encoder and the denoiser minimise. The paper states no loss."""

import math

import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.network.coding import class_probabilities, with_unchanged
from terradiff.network.net import MaskApproxNet, normalised
from terradiff.training.config import MaskConfig

UNKNOWN = -1.0
"""The ``changed`` and ``topics`` of a crop that no caption speaks of."""

SIDE_WEIGHT = 0.2
"""The weight of the direction's and the tile's losses beside the masks'."""


def mask_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy plus each class's Dice loss, of logits (N, K, H, W) and labels (N, H, W)."""
    logits = logits.float()
    truth = F.one_hot(labels, logits.shape[1] + 1)[..., 1:].permute(0, 3, 1, 2)
    predicted = class_probabilities(logits)
    overlap, total = ((each).sum(dim=(0, 2, 3)) for each in (predicted * truth, predicted + truth))
    dice = 1 - (2 * overlap + 1) / (total + 1)
    return F.cross_entropy(with_unchanged(logits), labels) + dice.mean()


def _binary_loss(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    losses = F.binary_cross_entropy_with_logits(logits.float(), targets, reduction="none")
    return (losses * known).sum() / known.sum().clamp(min=1)


class MaskObjective(nn.Module):
    def __init__(self, network: MaskApproxNet, config: MaskConfig) -> None:
        super().__init__()
        self.encoder, self.denoiser = network.encoder, network.denoiser
        self._frozen = [network.get_submodule(name) for name in config.frozen]
        self._denoised_share = config.denoised_share
        for part in self._frozen:
            part.requires_grad_(False)

    def train(self, mode: bool = True) -> "MaskObjective":
        super().train(mode)
        for part in self._frozen:
            part.eval()
        return self

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        before, after = normalised(batch["before"]), normalised(batch["after"])
        labels, changed, topics = batch["labels"].long(), batch["changed"], batch["topics"]
        encoding = self.encoder(before, after)

        # The denoiser can partly read the answer off x_t, so it must not teach the encoder.
        given = before, after, encoding.diffimage.detach(), labels
        some = math.ceil(self._denoised_share * len(labels))
        denoised = (each[:some] for each in (*given, batch["noise"], batch["alpha_bar"]))

        built = batch["built"][:, None, None].expand_as(labels)
        direction = _binary_loss(encoding.built[:, 0], built, labels > 0)
        tile = _binary_loss(encoding.tile_change.flatten(), changed, changed != UNKNOWN)
        losses = {
            "diffimage": mask_loss(encoding.diffimage, labels),
            "denoiser": self._denoiser_loss(*denoised),
            "direction": SIDE_WEIGHT * direction,
            "tile_change": SIDE_WEIGHT * tile,
        }
        if encoding.topics is not None:
            named = _binary_loss(encoding.topics.flatten(1), topics, topics != UNKNOWN)
            losses["topics"] = SIDE_WEIGHT * named
        return losses

    def _denoiser_loss(
        self,
        before: Tensor,
        after: Tensor,
        diffimage: Tensor,
        labels: Tensor,
        noise: Tensor,
        alpha_bar: Tensor,
    ) -> Tensor:
        condition = self.denoiser.condition(before, after, diffimage)
        noisy = self.denoiser.coding.noised(labels, noise, alpha_bar)
        output, _ = self.denoiser(noisy, alpha_bar, condition, diffimage)
        predicts_noise = self.denoiser.coding.prediction == "noise"
        return F.mse_loss(output, noise) if predicts_noise else mask_loss(output, labels)
