"""The second stage: the caption decoder learns to describe what the first stage sees."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from terradiff.inference.card import ModelCard
from terradiff.inference.model import Model
from terradiff.inference.vocabulary import MAX_TOKENS, PAD, Vocabulary
from terradiff.language.claims import are_english
from terradiff.metrics.captions import caption_scores
from terradiff.network.net import MaskApproxNet
from terradiff.sequences import spread
from terradiff.training.config import Config
from terradiff.training.data.detecting import detections
from terradiff.training.data.examples import Example, Examples
from terradiff.training.stages.caption_losses import CaptionObjective
from terradiff.training.stages.consensus import Consensus
from terradiff.training.stages.feature_cache import FeatureCache
from terradiff.training.stages.made_views import MadeViews
from terradiff.training.stages.mask_samples import MaskSamples
from terradiff.training.stages.stage import SHEET_ROWS, Shown, Stage, Validation, shuffled_position
from terradiff.training.stages.views import Captions, flipped, plain_view, views_of

CAPTIONS_PER_SAMPLE = 5
FORWARDS = 3
"""How much more often a view is shown if its dates are in their true order."""
UNCHANGED_SHARE = 0.08
"""The most pairs that are declared unchanged that join, for each captioned one."""


class CaptionStage(Stage):
    name = "captions"

    def __init__(
        self,
        network: MaskApproxNet,
        config: Config,
        examples: Examples,
        samples: MaskSamples,
        card: ModelCard,
        cache: Path,
    ) -> None:
        self.config = config.captions
        self._network, self._vocabulary, self._seed = network, Vocabulary(card.words), config.seed
        train = [example for example in examples.train if example.pair.captions]
        no_change = next((each.pair.captions for each in train if not each.pair.changed), ())
        # Only English can be reworded for a mirror, or for the dates swapped.
        rewords = config.augment and are_english([c for each in train for c in each.pair.captions])
        train += _captioned_as_unchanged(examples.train, len(train), no_change)
        views = views_of(train, config.captions.views if rewords else 1, config.seed, no_change)
        made = MadeViews(config, card, no_change)
        views += made(samples, config.captions.made, cache / "made")
        val = [example for example in examples.val if example.pair.captions]
        val_views = [plain_view(example) for example in spread(val, config.validation_tiles)]
        if config.captions.made and not val_views:
            held_out = MaskSamples(examples.val, config.masks, card)
            val_views = made(held_out, config.validation_tiles // 2, cache / "made-val")
        self.train = FeatureCache(views, cache / "train")
        self.val = FeatureCache(val_views, cache / "val")
        self.epoch_size = len({view.example.path for view in views})
        self._flip_chance = 0.5 if rewords and len(views) > self.epoch_size else 0
        self._positions = [
            position
            for position, view in enumerate(views)
            for _ in range(1 if view.swapped or view.against_itself else FORWARDS)
        ]
        changes = [view.captions for view in views if view.changed]
        self._consensus = Consensus(changes) if config.captions.consensus else None

    def __getitem__(self, index: int) -> dict[str, Any]:
        random = np.random.default_rng([self._seed, index])
        position = self._positions[shuffled_position(self._seed, len(self._positions), index)]
        view = self.train.views[position]
        left_right, top_bottom = (random.random(2) < self._flip_chance).tolist()
        features, captions = flipped(self.train[position], view.captions, left_right, top_bottom)
        lengths = np.array([len(caption) for caption in captions])
        earned = np.ones(len(captions), np.float32)
        if view.changed:
            drawn = random.permutation(len(captions))
            # Shortest first, so that each row of a batch needs little padding.
            chosen = sorted(drawn[:CAPTIONS_PER_SAMPLE], key=lengths.__getitem__)
            earned = self._consensus.weights(view.captions) if self._consensus else earned
        else:
            chosen = [lengths.argmax()]  # They all say the same, so one wording will do.
        sentences = np.full((CAPTIONS_PER_SAMPLE, MAX_TOKENS), PAD)
        weights = np.zeros(CAPTIONS_PER_SAMPLE, np.float32)
        for row, number in enumerate(chosen):
            tokens = self._vocabulary.encode(captions[number], view.changed)
            sentences[row, : len(tokens)], weights[row] = tokens, earned[number]
        return {"features": features, "sentences": sentences, "weights": weights}

    def objective(self) -> nn.Module:
        return CaptionObjective(self._network.captioner)

    def validate(self, model: Model) -> Validation:
        views = self.val.views
        captions = [
            model.captions(self.val[index].astype(np.float32))[0] for index in range(len(views))
        ]
        scores = caption_scores(
            [caption.text.split() for caption in captions], [view.captions for view in views]
        )
        right = [each.changed == view.changed for each, view in zip(captions, views, strict=True)]
        scores["change_accuracy"] = 100 * float(np.mean(right))

        rows = spread(range(len(views)), SHEET_ROWS)
        sampled = detections(model, (views[row].crop(model.card.tile) for row in rows))
        shown = [
            Shown(crop, found.labels, captions[row].text, " ".join(views[row].captions[0]))
            for row, (crop, found) in zip(rows, sampled, strict=True)
        ]
        return Validation(scores["cider_d"] + scores["bleu4"], scores, shown)


def _captioned_as_unchanged(examples: list[Example], others: int, words: Captions) -> list[Example]:
    """Some of the pairs that are declared unchanged, with the words that the others use for it."""
    declared = [each for each in examples if each.pair.known_unchanged and not each.pair.one_date]
    chosen = spread(declared, math.ceil(UNCHANGED_SHARE * others)) if words else []
    return [replace(each, pair=replace(each.pair, captions=words)) for each in chosen]
