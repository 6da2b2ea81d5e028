"""Fitting a model's calibration to the objects that it finds in held-out tiles."""

import numpy as np
from scipy import optimize

from terradiff import defaults
from terradiff.arrays import Doubles, Flags, label_objects
from terradiff.inference.calibration import Calibration, predictors
from terradiff.inference.model import Model
from terradiff.metrics.masks import are_real
from terradiff.progress import Progress
from terradiff.training.config import Config
from terradiff.training.data.detecting import detections
from terradiff.training.data.examples import Examples
from terradiff.training.stages.mask_samples import MaskSamples

PER_VALIDATION_TILE = 3
"""It runs once, and so may take more tiles than a validation."""

RELUCTANCE = 2.0
"""How firmly the weights stay where they start, which matters when objects are few."""


def calibrate(model: Model, examples: Examples, config: Config, progress: Progress) -> Calibration:
    """On held-out tiles, as many from each dataset, so that no one sensor decides."""
    held_out = examples.val + examples.other_val
    alike = (1.0,) * len({example.dataset for example in held_out})
    samples = MaskSamples(held_out, config.masks, model.card, alike)
    count = min(samples.tile_count, PER_VALIDATION_TILE * config.validation_tiles)
    drawn = (samples.tile(0, index) for index in range(count))
    # A predicted mask would agree with the model.
    chosen = [tile for tile in drawn if tile[0].pair.mask or tile[0].pair.known_unchanged]
    random = np.random.default_rng(0)
    crops = (samples.plain(*tile, random) for tile in chosen)
    rows, real = [np.empty((0, 3))], [np.empty(0, bool)]
    for done, (crop, found) in enumerate(detections(model, crops), 1):
        objects, _ = label_objects(found.labels > 0)
        pixels = np.bincount(objects.ravel())[1:]
        means = np.bincount(objects.ravel(), found.probability.ravel())[1:] / pixels
        kept = pixels * model.card.gsd**2 >= defaults.MIN_AREA
        rows.append(predictors(means, pixels)[kept])
        real.append(are_real(objects, len(pixels), crop.labels)[kept])
        progress("Calibrating", done, len(chosen))
    return fitted(np.concatenate(rows), np.concatenate(real), model.card.calibration)


def fitted(rows: Doubles, real: Flags, start: Calibration) -> Calibration:
    """The likeliest weights for (N, 3) `predictors` and (N,) outcomes."""

    def surprise(weights: Doubles) -> float:
        logits = rows @ weights
        strayed = np.square(weights - start.weights).sum()
        return np.logaddexp(0, np.where(real, -logits, logits)).sum() + RELUCTANCE * strayed

    return Calibration(weights=tuple(optimize.minimize(surprise, start.weights).x.round(3)))
