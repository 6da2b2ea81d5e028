"""The first stage: the encoder and the denoiser learn to draw masks."""

from typing import Any

import numpy as np
from torch import nn

from terradiff.arrays import Floats
from terradiff.datasets.pairs import Pair
from terradiff.inference.card import ModelCard
from terradiff.inference.model import Model
from terradiff.language.claims import read_claims
from terradiff.metrics.masks import change_f1, confusion
from terradiff.network.encoder.encoder import TOPICS
from terradiff.network.net import MaskApproxNet
from terradiff.sequences import spread
from terradiff.training.config import Config
from terradiff.training.data.detecting import detections
from terradiff.training.data.examples import Crop, Examples, tiles_of
from terradiff.training.stages.mask_losses import UNKNOWN, MaskObjective, emphasis
from terradiff.training.stages.mask_samples import MaskSamples
from terradiff.training.stages.stage import SHEET_ROWS, Shown, Stage, Validation


class MaskStage(Stage):
    name = "masks"

    def __init__(
        self, network: MaskApproxNet, config: Config, examples: Examples, card: ModelCard
    ) -> None:
        self.config = config.masks
        self.backbone_rate = config.masks.backbone_rate
        self._network, self._settings, self._tile = network, config, card.tile
        self._gsd = card.gsd
        self.samples = MaskSamples(examples.train, config.masks, card, config.masks.shares)
        self._val = spread(tiles_of(examples.val, self._tile), config.validation_tiles)
        self._has_captions = any(example.pair.captions for example in examples.train)
        self._alpha_bars = config.schedule.alpha_bars()
        self.epoch_size = self.samples.tile_count

    def __getitem__(self, index: int) -> dict[str, Any]:
        random = np.random.default_rng([self._settings.seed, index])
        example, row, column = self.samples.tile(self._settings.seed, index)
        pair = example.pair
        # "No change" holds for any part of a pair; other captions hold only for the whole.
        told = (
            pair if pair.changed is False or (pair.captions and example.fits(self._tile)) else None
        )
        if self._settings.augment:
            crop, told = self.samples.varied(example, told, random)
        else:
            crop, told = (
                self.samples.plain(example, row, column, random),
                None if pair.one_date else told,
            )
        return {name: layer.copy() for name, layer in vars(crop).items()} | {
            "emphasis": emphasis(crop.labels, self._gsd, self._settings.masks.size_power),
            "one_date": np.float32(pair.one_date),
            "changed": np.float32(self._changed(crop, told)),
            "topics": _topics(told),
            "alpha_bar": np.float32(random.choice(self._alpha_bars)),
        }

    def _changed(self, crop: Crop, told: Pair | None) -> float:
        if told:
            return bool(told.changed)
        # An empty mask leaves room for a new road, which only captions could rule out.
        return 1 if crop.labels.any() else UNKNOWN if self._has_captions else 0

    def objective(self) -> nn.Module:
        return MaskObjective(self._network, self._settings)

    def validate(self, model: Model) -> Validation:
        classes = self._network.class_count
        counts = np.zeros((classes + 1, classes + 1), dtype=np.int64)
        rows, shown = spread(range(len(self._val)), SHEET_ROWS), []
        crops = (
            self.samples.plain(*tile, np.random.default_rng(number))
            for number, tile in enumerate(self._val)
        )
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
