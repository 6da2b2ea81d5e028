"""The first stage: the encoder and the denoiser learn to draw masks."""

from typing import Any

import numpy as np
from torch import nn

from terradiff.inference.model import Model
from terradiff.metrics.masks import change_f1, confusion
from terradiff.network.net import MaskApproxNet
from terradiff.training import augmentation
from terradiff.training.config import Config
from terradiff.training.detecting import detections
from terradiff.training.examples import Crop, Example, Examples
from terradiff.training.losses import UNKNOWN, MaskObjective
from terradiff.training.stage import (
    SHEET_ROWS,
    Shown,
    Stage,
    Validation,
    shuffled_position,
    spread,
)

# The share of samples that gets each augmentation.
UNCHANGED, PASTED, MISALIGNED, RELIT, SWAPPED = 0.06, 0.2, 0.4, 0.7, 0.5


class MaskStage(Stage):
    name = "masks"

    def __init__(self, network: MaskApproxNet, config: Config, examples: Examples) -> None:
        self.config = config.masks
        self.backbone_rate = config.masks.backbone_rate
        self._network, self._settings = network, config
        self._tile = config.network.tile
        self._train, val = self._tiles(examples.train), self._tiles(examples.val)
        self._val = [val[index] for index in spread(len(val), config.validation_tiles)]
        self._donors = [example for example in examples.train if example.has_change]
        self._has_captions = any(example.pair.captions for example in examples.train)
        self._alpha_bars = config.schedule.alpha_bars()
        self.epoch_size = len(self._train)

    def _tiles(self, examples: list[Example]) -> list[tuple[Example, int, int]]:
        return [(each, *corner) for each in examples for corner in each.corners(self._tile)]

    def __getitem__(self, index: int) -> dict[str, Any]:
        seed = self._settings.seed
        random = np.random.default_rng([seed, index])
        example, row, column = self._train[shuffled_position(seed, self.epoch_size, index)]
        captioned = example.pair.changed if example.fits(self._tile) else None
        if self._settings.augment:
            crop, captioned = self._augmented(example, captioned, random)
        else:
            crop = example.crop(row, column, self._tile)
        # Masks do not say which way a change went. Nearly all are built, so a swap is a removal.
        swapped = random.random() < SWAPPED
        crop = crop.swapped() if swapped else crop
        noise_shape = (self._network.class_count, self._tile, self._tile)
        return {
            "before": crop.before.copy(),
            "after": crop.after.copy(),
            "labels": crop.labels.copy(),
            "built": np.float32(not swapped),
            "changed": np.float32(self._changed(crop, captioned)),
            "alpha_bar": np.float32(random.choice(self._alpha_bars)),
            "noise": random.standard_normal(noise_shape, dtype=np.float32),
        }

    def _augmented(
        self, example: Example, captioned: bool | None, random: np.random.Generator
    ) -> tuple[Crop, bool | None]:
        """The crop, and whether its captions, if they still hold, speak of a change."""
        crop = augmentation.turned(augmentation.random_crop(example, self._tile, random), random)
        if random.random() < UNCHANGED:
            crop, captioned = augmentation.unchanged(crop), False
        elif self._donors and random.random() < PASTED:
            crop, captioned = augmentation.with_pasted(crop, self._donors, random), None
        if random.random() < MISALIGNED:
            crop = augmentation.misaligned(crop, random)
        if random.random() < RELIT:
            crop = augmentation.relit_apart(crop, random)
        return crop, captioned

    def _changed(self, crop: Crop, captioned: bool | None) -> float:
        if captioned is not None:
            return captioned
        # An empty mask leaves room for a new road, which only captions could rule out.
        return 1 if crop.labels.any() else UNKNOWN if self._has_captions else 0

    def objective(self) -> nn.Module:
        return MaskObjective(self._network, self._settings.masks.frozen)

    def validate(self, model: Model) -> Validation:
        classes = self._network.class_count
        counts = np.zeros((classes + 1, classes + 1), dtype=np.int64)
        rows, shown = spread(len(self._val), SHEET_ROWS), []
        crops = (example.crop(row, column, self._tile) for example, row, column in self._val)
        for index, (crop, found) in enumerate(detections(model, crops)):
            counts += confusion(found.labels, crop.labels, classes)
            if index in rows:
                shown.append(Shown(crop, found.labels))
        f1 = change_f1(counts)
        return Validation(f1, {"mask_f1": f1}, shown)
