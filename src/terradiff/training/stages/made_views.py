"""Pairs that are made from footprints, with captions composed from what is known of them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from terradiff import defaults
from terradiff.arrays import BUILDING, label_objects
from terradiff.datasets.pairs import Pair
from terradiff.errors import SettingsError
from terradiff.inference.card import ModelCard
from terradiff.language.composing import NO_CHANGE, ChangedBuilding, composed
from terradiff.language.kinds import plain_kind
from terradiff.storage.files import atomic_path
from terradiff.training.augment.crops import relit_apart
from terradiff.training.config import Config
from terradiff.training.data.examples import LIKELY, UNLABELLED, Crop, Example
from terradiff.training.stages.mask_samples import MaskSamples
from terradiff.training.stages.views import Captions, View


@dataclass(frozen=True)
class MadeViews:
    config: Config
    card: ModelCard
    no_change: Captions
    """The data's own words for it, if it has any."""

    def __call__(self, samples: MaskSamples, count: int, folder: Path) -> list[View]:
        """``count`` pairs, each forwards and backwards. They wait in ``folder``."""
        if not count or not self.config.captions.epochs:
            return []
        if not samples.has_footprints:
            raise SettingsError(
                "captions.made",
                "needs footprints to make its pairs from",
                "name a dataset that has them first, or set it to 0",
            )
        views: list[View] = []
        for number in range(count):
            if not (path := folder / f"{number}.npy").exists():
                random = np.random.default_rng([self.config.seed, number, 2])
                crop = relit_apart(samples.captionable(random), int(random.integers(2**63)))
                with atomic_path(path) as scratch:
                    np.save(scratch, crop.stacked())
            example = Example.stored(Pair(path.name, path, path), path)
            plain = View(example, self.no_change or (NO_CHANGE,), changed=False)
            views += map(self._captioned, (plain, replace(plain, swapped=True)))
        return views

    def _captioned(self, view: View) -> View:
        buildings = changed_buildings(view.crop(self.card.tile), self.card.gsd)
        return replace(view, captions=composed(buildings), changed=True) if buildings else view


def changed_buildings(crop: Crop, gsd: float) -> list[ChangedBuilding]:
    """A change that touches a building which both dates have is a part of that building."""
    changed, found = crop.labels > 0, []
    objects, _ = label_objects(changed)
    standing = np.minimum(crop.before_cover, crop.after_cover)[..., BUILDING] > LIKELY
    parts = set(objects[ndimage.binary_dilation(standing & ~changed, iterations=2)].tolist())
    for number, pixels in ndimage.value_indices(objects, ignore_value=0).items():
        if (area := len(pixels[0]) * gsd**2) >= defaults.MIN_AREA:
            is_built = crop.built[pixels].mean() > UNLABELLED
            kind = plain_kind("built" if is_built else "removed", number in parts)
            centre = np.mean(pixels, axis=1) / changed.shape - 0.5
            found.append(ChangedBuilding(kind, area, *centre))
    return found
