"""Varying a batch on the training device, as if each date came from another flight."""

import torch
import torch.nn.functional as F
from torch import Tensor

from terradiff.training.augment.photometry import Dice, relit
from terradiff.training.augment.veils import veiled
from terradiff.training.data.examples import NO, UNLABELLED, YES, Batch

MAX_MISALIGNMENT = 3
"""Pixels by which the earlier date may slip. Masks follow the later one."""

# The share of samples that gets each variation.
MISALIGNED, RELIT, SWAPPED = 0.3, 0.7, 0.5

CLEAR, OPAQUE = 0.5, 0.8
"""Ground under a veil is still seen up to the first opacity, and hidden from the second."""

_BY_DATE = (("before", "after"), ("before_cover", "after_cover"))


def reflown(batch: Batch) -> Batch:
    """The earlier date slips, and each date gets its own light."""
    earlier = torch.cat([batch["before"], batch["before_cover"]], dim=3)
    # A mask of removals follows the earlier date, which must then stay.
    stays = ((batch["labels"] > 0) & (batch["built"] < UNLABELLED)).flatten(1).any(dim=1)
    planes = _planes(earlier)
    slipped = _slipped(planes, batch["one_date"].view(-1, 1, 1, 1))
    earlier = torch.where(stays.view(-1, 1, 1, 1), planes, slipped)
    return batch | {
        "before": _bytes(relit(earlier[:, :3], RELIT)),
        "after": _bytes(relit(_planes(batch["after"]), RELIT)),
        "before_cover": _bytes(earlier[:, 3:]),
    }


def partly_hidden(batch: Batch, share: float) -> Batch:
    """Hide a part of ``share`` of the images. Each date's cover gains a fourth layer of marks.

    Neither a building nor a change may be reported underneath.
    """
    batch = dict(batch)
    for date in ("before", "after"):
        images, opacity = veiled(_planes(batch[date]), share)
        opacity = torch.where(images.amax(dim=1) == 0, 1, opacity[:, 0])
        hidden, unclear = opacity > OPAQUE, opacity > CLEAR
        marks = torch.where(hidden, YES, UNLABELLED * unclear).byte()
        cover = batch[f"{date}_cover"].masked_fill(unclear[..., None], UNLABELLED)
        cover = cover.masked_fill(hidden[..., None], NO)
        batch |= {
            date: _bytes(images),
            f"{date}_cover": torch.cat([cover, marks[..., None]], dim=3),
            "labels": batch["labels"] * ~hidden,
            "emphasis": batch["emphasis"] * (hidden | ~unclear | (batch["labels"] == 0)),
        }
    return batch


def half_swapped(batch: Batch) -> Batch:
    """Exchange the dates of some pairs. Most data shows only building, and this shows removal."""
    built = batch["built"]
    swapped = torch.rand(len(built), 1, 1, device=built.device) < SWAPPED
    return batch | {
        "built": torch.where(swapped, YES - built, built),
        **{
            own: torch.where(swapped[..., None], batch[other], batch[own])
            for names in _BY_DATE
            for own, other in (names, names[::-1])
        },
    }


def _slipped(planes: Tensor, one_date: Tensor) -> Tensor:
    """Two dates made from one picture would match too well, so these always slip and ripple."""
    dice, side = Dice(planes), planes.shape[-1]
    shift = dice.chance(MISALIGNED) * dice.uniform(-MAX_MISALIGNMENT, MAX_MISALIGNMENT, 2)
    ripple = dice.uniform(-1, 1, 2) + dice.uniform(0.2, 0.9) * dice.waves(10, 2)
    offsets = (shift.round() + one_date * ripple).permute(0, 2, 3, 1) * 2 / side
    identity = torch.eye(2, 3, device=planes.device)[None]
    grid = F.affine_grid(identity, [1, 1, side, side], align_corners=False) + offsets
    return F.grid_sample(planes, grid, padding_mode="reflection", align_corners=False)


def _planes(images: Tensor) -> Tensor:
    """8-bit (N, H, W, C) → (N, C, H, W) in [0, 1]."""
    return images.permute(0, 3, 1, 2).contiguous() / 255


def _bytes(planes: Tensor) -> Tensor:
    return (255 * planes).round().byte().permute(0, 2, 3, 1).contiguous()
