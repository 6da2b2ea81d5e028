"""Drawing varied crops from several datasets, in their shares."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from terradiff.arrays import BUILDING, Rgb
from terradiff.datasets.pairs import Pair
from terradiff.inference.card import ModelCard
from terradiff.training.augment import crops
from terradiff.training.augment.car_parks import with_car_park
from terradiff.training.augment.gardens import with_gardens
from terradiff.training.augment.halls import with_hall
from terradiff.training.augment.lean import leaned
from terradiff.training.augment.made_changes import ChangeMaker
from terradiff.training.augment.mosaics import OutlineIndex
from terradiff.training.augment.vehicles import with_vehicles
from terradiff.training.config import MaskConfig
from terradiff.training.data.examples import UNLABELLED, Crop, Example, tiles_of
from terradiff.training.stages.stage import shuffled_position

# The share of samples that gets each variation.
AGAINST_ITSELF, PASTED, REROOFED = 0.03, 0.25, 0.15
MADE_WITH_ONE_DATE = 0.8
PASTED_IF_UNCHANGED = 0.5
"""Or the network would learn that this sensor never shows a change."""
ON_OUTLINES = 0.65
PREDATED = 0.8
"""Of the made changes in pairs that have real ones."""
KINDS_IN_A_PAIR = (0.12, 0.7, 0.18)
"""The shares of captionable pairs with no kind of change, one and two."""


class MaskSamples:
    def __init__(
        self,
        examples: Sequence[Example],
        config: MaskConfig,
        card: ModelCard,
        shares: Sequence[float] = (),
    ) -> None:
        """With no ``shares``, the datasets count by their areas."""
        self._config, self._tile, self._gsd = config, card.tile, card.gsd
        self._label = card.classes.index("building") + 1 if "building" in card.classes else 0
        self._examples = examples
        datasets = [list(own) for _, own in groupby(examples, lambda example: example.dataset)]
        self._tiles = [tiles_of(own, card.tile) for own in datasets]
        self._outlines = [OutlineIndex(own) for own in datasets]
        weights = np.array(shares or [len(own) for own in self._tiles], float)
        self._shares = weights / weights.sum()
        shows_buildings = [any(e.pair.buildings or e.pair.mask for e in own) for own in datasets]
        self._donors = self._shares * shows_buildings * [bool(each) for each in self._outlines]
        self._mapped = self._donors * [any(e.pair.buildings for e in own) for own in datasets]
        self.has_footprints = bool(self._mapped.any())
        self.tile_count = sum(map(len, self._tiles))

    def tile(self, seed: int, index: int) -> tuple[Example, int, int]:
        """The ``index``-th tile to learn from: its example, row and column."""
        random = np.random.default_rng([seed, index, 1])
        tiles = self._tiles[random.choice(len(self._tiles), p=self._shares)]
        return tiles[shuffled_position(seed, len(tiles), index)]

    def plain(self, example: Example, row: int, column: int, random: np.random.Generator) -> Crop:
        """A tile as it is. Imagery of one date has no change of its own, so it gets made ones."""
        crop = example.crop(row, column, self._tile)
        if example.pair.one_date and self._label:
            self.erase(crop, random)
        return crop

    def typical(self, count: int) -> Iterator[Crop]:
        """Plain tiles in the datasets' shares, the same each time."""
        random = np.random.default_rng(0)
        return (self.plain(*self.tile(0, index), random) for index in range(count))

    def varied(
        self, example: Example, told: Pair | None, random: np.random.Generator
    ) -> tuple[Crop, Pair | None]:
        """A crop from the example's dataset, and the pair whose captions hold for it, if any."""
        pair, outlines = example.pair, self._outlines[example.dataset]
        is_mosaic = bool(outlines and not pair.captions and random.random() < self._config.mosaics)
        crop = self._cut(example, is_mosaic, random)
        if pair.buildings and outlines and random.random() < self._config.strangers:
            earlier = self._cut(self._donor_example(random), is_mosaic, random)
            crop = crops.strangers(earlier, crop, self._label)
            return self._cluttered(crop, is_mosaic, random), None

        maker = ChangeMaker(self._gsd, self._label, random)
        if random.random() < AGAINST_ITSELF:
            crop = crops.unchanged(crop).mapped(np.copy)
            told = replace(pair, captions=(), changed=False)
        elif self._label and not pair.captions:
            crop = crop if crop.labels.any() else crops.in_either_order(crop, random)
            if random.random() < (
                MADE_WITH_ONE_DATE if pair.one_date else self._config.made_changes
            ):
                if crop.labels.any() and random.random() < PREDATED:
                    maker.predate(crop)
                else:
                    self.erase(crop, random)
                told = None
            pasted = PASTED_IF_UNCHANGED if pair.known_unchanged else PASTED
            if self._donors.any() and not is_mosaic and random.random() < pasted:
                crop = crops.in_either_order(crop, random)
                maker.paste(crop, self._donor(random))
                told = None
        if random.random() < REROOFED * (1 + 2 * pair.one_date):
            maker.reroof(crop)
        if not pair.captions and (busier := self._cluttered(crop, is_mosaic, random)) is not crop:
            crop, told = busier, None
        if random.random() < self._config.lean:
            crop = leaned(crop, self._gsd, random)
        return crop, told

    def captionable(self, random: np.random.Generator) -> Crop:
        """A pair from footprints whose changes, if it has any, one short sentence can tell."""
        example = self._donor_example(random)
        crop = self._outlines[example.dataset].crop(self._tile, 1, random).mapped(np.copy)
        maker, field = ChangeMaker(self._gsd, self._label, random), self._field(crop, random)
        for _ in range(random.choice(3, p=KINDS_IN_A_PAIR)):
            crop = crop.swapped() if random.random() < 0.3 else crop
            maker.erase_alike(crop, field)
        maker.patch_decoys(crop, field)
        if random.random() < REROOFED:
            maker.reroof(crop)
        return leaned(crop, self._gsd, random) if random.random() < self._config.lean else crop

    def _cut(self, example: Example, is_mosaic: bool, random: np.random.Generator) -> Crop:
        tile, outlines = self._tile, self._outlines[example.dataset]
        if is_mosaic:
            crop = outlines.mosaic(tile, random)
        elif outlines and not example.pair.captions and random.random() < ON_OUTLINES:
            crop = outlines.crop(tile, np.exp(random.uniform(-0.25, 0.25)), random)
        else:
            crop = crops.turned(crops.random_crop(example, tile, random), random)
        return crop.mapped(np.copy)

    def _donor_example(self, random: np.random.Generator) -> Example:
        """One of a dataset with footprints."""
        tiles = self._tiles[random.choice(len(self._tiles), p=self._mapped / self._mapped.sum())]
        return tiles[random.integers(len(tiles))][0]

    def _cluttered(self, crop: Crop, is_mosaic: bool, random: np.random.Generator) -> Crop:
        if not is_mosaic and random.random() < self._config.car_parks:
            crop = with_car_park(crop, self._gsd, random)
        if self._label and random.random() < self._config.halls:
            crop = with_hall(crop, self._gsd, self._label, random)
        if self._label and random.random() < self._config.gardens:
            crop = with_gardens(crop, self._gsd, self._label, random)
        if random.random() < self._config.vehicles:
            crop = with_vehicles(crop, self._gsd, random)
        return crop

    def erase(self, crop: Crop, random: np.random.Generator) -> None:
        """Make changes in the crop from its footprints."""
        maker, field = ChangeMaker(self._gsd, self._label, random), self._field(crop, random)
        maker.erase(crop, field)
        maker.patch_decoys(crop, field)

    def _donor(self, random: np.random.Generator) -> Crop:
        outlines = self._outlines[
            random.choice(len(self._donors), p=self._donors / sum(self._donors))
        ]
        return outlines.crop(self._tile, np.exp(random.uniform(-0.4, 0.3)), random)

    def _field(self, like: Crop, random: np.random.Generator) -> Rgb:
        """A tile of the most open of some random ground, in about the crop's own tone."""
        side, fewest = self._tile // 2, np.inf
        for index in random.integers(len(self._examples), size=12):
            example = self._examples[index]
            room = np.maximum([example.height - side, example.width - side], 0)
            row, column = random.integers(room + 1)
            crop = example.crop(row, column, side)
            taken = (crop.before_cover[..., BUILDING] >= UNLABELLED) | (crop.before[..., 1] == 0)
            if taken.mean() < fewest:
                fewest, ground = taken.mean(), crop.before
            if not fewest:
                break
        tone = like.before[::8, ::8].mean(axis=(0, 1)) - ground[::4, ::4].mean(axis=(0, 1))
        toned = (ground + random.uniform(0.2, 1) * tone).clip(1, 255).astype(np.uint8)
        return np.pad(toned, ((0, side), (0, side), (0, 0)), mode="symmetric")
