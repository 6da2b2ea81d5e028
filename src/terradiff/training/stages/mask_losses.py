"""What the encoder and the denoiser minimise. The paper states no loss."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor, nn

from terradiff.arrays import BUILDING, HIDDEN, ROAD, Floats, Labels
from terradiff.network.coding import class_probabilities, with_unchanged
from terradiff.network.denoiser import Denoiser
from terradiff.network.encoder.difference import CHANGE_STRIDE
from terradiff.network.encoder.gate import REACH
from terradiff.network.net import MaskApproxNet, normalised
from terradiff.training.augment.second_flight import half_swapped, partly_hidden, reflown
from terradiff.training.config import Config
from terradiff.training.data.examples import UNLABELLED, YES, Batch

UNKNOWN = -1.0
"""The ``changed`` and ``topics`` of a crop that no caption speaks of."""

SIDE_WEIGHT = 0.2
"""The weight of the direction's and the tile's losses beside the masks'."""

HOUSE_M2 = 220
"""The size of object whose pixels weigh the same as those of unchanged ground."""

COVER_WEIGHTS = (1.0, 0.4, 0.1, 0.2)
"""Those of the buildings, their cores, the roads and the hidden ground."""
STEADINESS_WEIGHT = 4.0
SLACK = 300
"""Pixels that a Dice loss forgives, or a batch with nothing to find would count as all wrong."""

CELLS = 8
"""`object_loss` looks at a tile in this many cells a side."""


def emphasis(labels: Labels, gsd: float, power: float) -> Floats:
    """(H, W): each pixel's weight. It is greater in small objects, and just beside them."""
    objects, _ = ndimage.label(labels)
    areas = np.bincount(objects.ravel()).clip(min=1) * gsd**2
    weights = ((HOUSE_M2 / areas) ** power).clip(0.4, 4).astype(np.float32)
    weights[0] = 1
    inside = weights[objects]
    return np.where(objects, inside, ndimage.maximum_filter(inside, 3))


def mask_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy plus each class's Dice loss, of logits (N, K, H, W) and labels (N, H, W)."""
    logits = logits.float()
    truth = F.one_hot(labels, logits.shape[1] + 1)[..., 1:].permute(0, 3, 1, 2)
    predicted = class_probabilities(logits)
    overlap, total = (
        (each * weights[:, None]).sum(dim=(2, 3)) for each in (predicted * truth, predicted + truth)
    )
    # In the batch's Dice loss alone, one new estate would drown another pair's extensions.
    dice = (_dice(overlap.sum(dim=0), total.sum(dim=0)).mean() + _dice(overlap, total).mean()) / 2
    surprise = F.cross_entropy(with_unchanged(logits), labels, reduction="none")
    return (surprise * weights).mean() + dice


def denoiser_loss(
    denoiser: Denoiser,
    before: Tensor,
    after: Tensor,
    diffimage: Tensor,
    labels: Tensor,
    weights: Tensor,
    alpha_bar: Tensor,
) -> Tensor:
    """The error of one pass over each true mask, noised to its own level ``alpha_bar``, (N,)."""
    coding, noise = denoiser.coding, torch.randn(diffimage.shape, device=diffimage.device)
    noisy = coding.noised(labels, noise, alpha_bar)
    output, _ = denoiser(noisy, alpha_bar, denoiser.condition(before, after, diffimage), diffimage)
    if coding.prediction == "mask":
        return mask_loss(output, labels, weights)
    errors = (coding.noise(output, noisy, alpha_bar) - noise).square().mean(dim=(1, 2, 3))
    # An error in the mask reaches ε times ᾱ / (1 − ᾱ), so the noisy steps, which decide the mask,
    # would count for almost nothing.
    return (errors / alpha_bar if coding.prediction == "preconditioned" else errors).mean()


def object_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Judge each cell by its surest pixel, so a shed or a false speck counts as a warehouse does.

    A cell with change should show some of it. A cell that is clear of change should show none.
    """
    logits, changed = logits.float().amax(dim=1, keepdim=True), (labels > 0)[:, None].float()
    cell = labels.shape[-1] // CELLS
    marked = F.avg_pool2d(changed, cell) > 0.05
    clear = F.max_pool2d(changed, cell + 4, cell, 2) == 0
    on_change = F.max_pool2d(logits.masked_fill(changed == 0, -1e3), cell)
    surest = torch.where(marked, on_change, F.max_pool2d(logits, cell))
    known = F.avg_pool2d((weights > 0.1)[:, None].float(), cell) > 0.95
    return _binary_loss(surest, marked.float(), (marked | clear) & known)


def overbuilt(cover: Tensor, marks: Tensor, labels: Tensor) -> Tensor:
    """(N, H, W): how surely a made change lies where both dates have a building.

    That is neither plain change nor plain standing. The network's map serves where no mark does.
    """
    own = marks[..., BUILDING]
    guessed = cover[:, :, BUILDING].detach().float().sigmoid()
    return torch.where(_weights(own) < 0.1, guessed, own / YES).amin(dim=1) * (labels > 0)


def marks_loss(logits: Tensor, marks: Tensor) -> Tensor:
    """Cross-entropy plus Dice loss over what is labelled, of logits and marks of one shape."""
    truth, weights = (marks > UNLABELLED).float(), _weights(marks)
    predicted = logits.float().sigmoid() * weights
    overlap, total = (predicted * truth).sum(), predicted.sum() + (truth * weights).sum()
    return 2 * _binary_loss(logits, truth, weights) + _dice(overlap, total)


def steadiness_loss(cover: Tensor, marks: Tensor, labels: Tensor, changed: Tensor) -> Tensor:
    """Where nothing changed, both dates' cover (N, 2, layers, H, W) should agree, labelled or not.

    What one date maps, the other must map within reach, so that a roof may lean.
    """
    seen = marks[..., HIDDEN].amax(dim=1) < UNLABELLED
    steady = F.max_pool2d(((labels > 0) | ~seen).float(), CHANGE_STRIDE)[:, None] == 0
    maps = F.avg_pool2d(cover.flatten(0, 1), CHANGE_STRIDE)[:, :HIDDEN].float().sigmoid()
    # With a gradient through this, the cheapest cure would be a grid of dots over all the ground.
    near = F.max_pool2d(maps.detach(), 2 * REACH + 1, 1, REACH).unflatten(0, (-1, 2))
    maps = maps.unflatten(0, (-1, 2))
    unmatched = (maps.detach() - near.flip(1)).relu()
    alone = (unmatched * (maps - maps.flip(1))).sum(dim=1) * steady
    # Building masks leave room for a new road.
    return (alone[:, BUILDING] + alone[:, ROAD] * (changed == 0)[:, None, None]).mean()


def _dice(overlap: Tensor, total: Tensor) -> Tensor:
    return 1 - (2 * overlap + SLACK) / (total + SLACK)


def _weights(marks: Tensor) -> Tensor:
    return (marks.float() - UNLABELLED).abs() / UNLABELLED


def _binary_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    losses = F.binary_cross_entropy_with_logits(logits.float(), targets, reduction="none")
    return (losses * weights).sum() / weights.sum().clamp(min=1)


class MaskObjective(nn.Module):
    def __init__(self, network: MaskApproxNet, config: Config) -> None:
        super().__init__()
        self.encoder, self.denoiser = network.encoder, network.denoiser
        self._frozen = [network.get_submodule(name) for name in config.masks.frozen]
        self._config, self._augment = config.masks, config.augment
        for part in self._frozen:
            part.requires_grad_(False)

    def train(self, mode: bool = True) -> "MaskObjective":
        super().train(mode)
        for part in self._frozen:
            part.eval()
        return self

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        with torch.autocast(batch["before"].device.type, enabled=False):
            batch = half_swapped(reflown(batch) if self._augment else batch)
            batch = partly_hidden(batch, self._config.hidden * self._augment)
        before, after = normalised(batch["before"]), normalised(batch["after"])
        labels, changed, topics = batch["labels"].long(), batch["changed"], batch["topics"]
        encoding, weights = self.encoder(before, after), batch["emphasis"]
        marks = torch.stack([batch["before_cover"], batch["after_cover"]], dim=1)
        if self.encoder.gate:
            weights = weights * (1 - overbuilt(encoding.cover, marks, labels))

        # The denoiser can partly read the answer off x_t, so it must not teach the encoder.
        given = before, after, encoding.diffimage.detach(), labels, weights, batch["alpha_bar"]
        # Given one sample alone, its batch norm would learn to rely on that sample's statistics.
        some = max(math.ceil(self._config.denoised_share * len(labels)), 2)

        built, sure = (batch["built"] > UNLABELLED).float(), _weights(batch["built"])
        direction = _binary_loss(encoding.built[:, 0], built, sure * (labels > 0))
        tile = _binary_loss(encoding.tile_change.flatten(), changed, changed != UNKNOWN)
        losses = {
            "diffimage": mask_loss(encoding.diffimage, labels, weights),
            "denoiser": denoiser_loss(self.denoiser, *(each[:some] for each in given)),
            "direction": SIDE_WEIGHT * direction,
            "tile_change": SIDE_WEIGHT * tile,
        }
        if weight := self._config.object_weight:
            losses["objects"] = weight * object_loss(encoding.diffimage, labels, weights)
        if encoding.topics is not None:
            named = _binary_loss(encoding.topics.flatten(1), topics, topics != UNKNOWN)
            losses["topics"] = SIDE_WEIGHT * named
        if (cover := encoding.cover) is not None:
            by_layer = zip(cover.unbind(2), marks.unbind(4), COVER_WEIGHTS, strict=False)
            parts = [weight * marks_loss(logits, own) for logits, own, weight in by_layer]
            losses["cover"] = torch.stack(parts).sum()
            losses["steadiness"] = STEADINESS_WEIGHT * steadiness_loss(
                cover, marks, labels, changed
            )
        return losses
