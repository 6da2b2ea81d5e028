"""What each stage minimises. The paper states no loss."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from terradiff.inference.vocabulary import PAD
from terradiff.network.captioner import Captioner
from terradiff.network.coding import class_probabilities, with_unchanged
from terradiff.network.net import MaskApproxNet, normalised

UNKNOWN = -1.0
"""The ``changed`` of a crop that no caption speaks of."""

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
    def __init__(self, network: MaskApproxNet, frozen: Sequence[str]) -> None:
        super().__init__()
        self.encoder, self.denoiser = network.encoder, network.denoiser
        self._frozen = [network.get_submodule(name) for name in frozen]
        for part in self._frozen:
            part.requires_grad_(False)

    def train(self, mode: bool = True) -> "MaskObjective":
        super().train(mode)
        for part in self._frozen:
            part.eval()
        return self

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        before, after = normalised(batch["before"]), normalised(batch["after"])
        labels, noise, alpha_bar = batch["labels"].long(), batch["noise"], batch["alpha_bar"]
        encoding = self.encoder(before, after)

        # The denoiser can partly read the answer off x_t, so it must not teach the encoder.
        diffimage = encoding.diffimage.detach()
        condition = self.denoiser.condition(before, after, diffimage)
        noisy = self.denoiser.coding.noised(labels, noise, alpha_bar)
        output, _ = self.denoiser(noisy, alpha_bar, condition, diffimage)
        predicts_noise = self.denoiser.coding.prediction == "noise"

        built, changed = batch["built"][:, None, None].expand_as(labels), batch["changed"]
        direction = _binary_loss(encoding.built[:, 0], built, labels > 0)
        tile = _binary_loss(encoding.tile_change.flatten(), changed, changed != UNKNOWN)
        return {
            "diffimage": mask_loss(encoding.diffimage, labels),
            "denoiser": F.mse_loss(output, noise) if predicts_noise else mask_loss(output, labels),
            "direction": SIDE_WEIGHT * direction,
            "tile_change": SIDE_WEIGHT * tile,
        }


class CaptionObjective(nn.Module):
    def __init__(self, captioner: Captioner) -> None:
        super().__init__()
        self.captioner = captioner

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        sentences = batch["sentences"]
        sentences = sentences[..., : int((sentences != PAD).sum(dim=2).max())]
        logits = self.captioner(batch["features"].float(), sentences[..., :-1]).flatten(0, 1)
        logits, targets = logits.float(), sentences[..., 1:].flatten(0, 1)
        words = F.cross_entropy(
            logits[:, 1:].flatten(0, 1),
            targets[:, 1:].flatten(),
            ignore_index=PAD,
            label_smoothing=0.05,
        )
        verdict = F.cross_entropy(logits[:, 0], targets[:, 0], ignore_index=PAD)
        return {"words": words, "verdict": SIDE_WEIGHT * verdict}
