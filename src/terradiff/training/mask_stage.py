"""The first stage: the encoder and the denoiser learn to draw masks."""

from dataclasses import replace
from typing import Any

import numpy as np
from torch import nn

from terradiff.arrays import Floats
from terradiff.datasets.pairs import Pair
from terradiff.inference.model import Model
from terradiff.metrics.claims import read_claims
from terradiff.metrics.masks import change_f1, confusion
from terradiff.network.encoder import TOPICS
from terradiff.network.net import MaskApproxNet
from terradiff.training import augmentation
from terradiff.training.car_parks import with_car_park
from terradiff.training.config import Config
from terradiff.training.detecting import detections
from terradiff.training.examples import Crop, Example, Examples, tiles_of
from terradiff.training.mask_losses import UNKNOWN, MaskObjective
from terradiff.training.mosaics import ChangeIndex
from terradiff.training.stage import (
    SHEET_ROWS,
    Shown,
    Stage,
    Validation,
    shuffled_position,
    spread,
)

# The share of samples that gets each augmentation.
UNCHANGED, PASTED, REPAINTED, MISALIGNED, RELIT, SWAPPED = 0.04, 0.15, 0.06, 0.3, 0.7, 0.5


class MaskStage(Stage):
    name = "masks"

    def __init__(self, network: MaskApproxNet, config: Config, examples: Examples) -> None:
        self.config = config.masks
        self.backbone_rate = config.masks.backbone_rate
        self._network, self._settings = network, config
        self._tile = config.network.tile
        self._train, val = (tiles_of(each, self._tile) for each in (examples.train, examples.val))
        self._val = [val[index] for index in spread(len(val), config.validation_tiles)]
        self._changes = ChangeIndex(examples.train)
        self._has_captions = any(example.pair.captions for example in examples.train)
        self._alpha_bars = config.schedule.alpha_bars()
        self.epoch_size = len(self._train)

    def __getitem__(self, index: int) -> dict[str, Any]:
        seed = self._settings.seed
        random = np.random.default_rng([seed, index])
        example, row, column = self._train[shuffled_position(seed, self.epoch_size, index)]
        # "No change" holds for any part of a pair; other captions hold only for the whole.
        holds = example.pair.captions and (example.fits(self._tile) or not example.pair.changed)
        told = example.pair if holds else None
        if self._settings.augment:
            crop, told = self._augmented(example, told, random)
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
            "changed": np.float32(self._changed(crop, told)),
            "topics": _topics(told),
            "alpha_bar": np.float32(random.choice(self._alpha_bars)),
            "noise": random.standard_normal(noise_shape, dtype=np.float32),
        }

    def _augmented(
        self, example: Example, told: Pair | None, random: np.random.Generator
    ) -> tuple[Crop, Pair | None]:
        """The crop, and the pair whose captions still hold for it, if any do."""
        index, tile = self._changes, self._tile
        if is_mosaic := index and not told and random.random() < self._settings.masks.mosaics:
            crop = index.mosaic(tile, random)
        else:
            crop = augmentation.turned(augmentation.random_crop(example, tile, random), random)

        if random.random() < UNCHANGED:
            plain = random.random() < 0.5
            crop = augmentation.unchanged(crop) if plain else augmentation.reroofed(crop, random)
            told = replace(example.pair, captions=(), changed=False)
        elif index and not is_mosaic and random.random() < PASTED:
            source = index.crop(tile, np.exp(random.uniform(-0.2, 0.6)), random)
            source = augmentation.repainted(source, random) if random.random() < 0.5 else source
            crop, told = augmentation.with_pasted(crop, source, random), None
        elif random.random() < REPAINTED:
            crop = augmentation.repainted(crop, random)
        elif not is_mosaic and random.random() < self._settings.masks.car_parks:
            crop, told = with_car_park(crop, random), None

        if random.random() < MISALIGNED:
            crop = augmentation.misaligned(crop, random)
        if random.random() < RELIT:
            crop = augmentation.relit_apart(crop, random)
        return crop, told

    def _changed(self, crop: Crop, told: Pair | None) -> float:
        if told:
            return bool(told.changed)
        # An empty mask leaves room for a new road, which only captions could rule out.
        return 1 if crop.labels.any() else UNKNOWN if self._has_captions else 0

    def objective(self) -> nn.Module:
        return MaskObjective(self._network, self._settings.masks)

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


def _topics(told: Pair | None) -> Floats:
    """The share of the pair's captions that report a change of each of `TOPICS`."""
    if told is None:
        return np.full(len(TOPICS), UNKNOWN, np.float32)
    claims = [read_claims(caption, bool(told.changed)) for caption in told.captions]
    counts = [sum(topic in each.objects for each in claims) for topic in TOPICS]
    return np.divide(counts, max(len(claims), 1), dtype=np.float32)
