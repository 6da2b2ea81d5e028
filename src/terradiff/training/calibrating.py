"""Fitting a model's calibration to the objects that it finds in training tiles."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize

from terradiff import defaults
from terradiff.arrays import Flags
from terradiff.inference.calibration import Calibration, predictors
from terradiff.inference.model import Model
from terradiff.metrics.masks import are_real, label_objects
from terradiff.metrics.tally import Doubles
from terradiff.progress import Progress
from terradiff.training.detecting import detections
from terradiff.training.examples import Example, tiles_of
from terradiff.training.stage import spread

MOST_TILES = 1024

RELUCTANCE = 2.0
"""How firmly the weights stay where they start, which matters when objects are few."""


def calibrate(model: Model, examples: Sequence[Example], progress: Progress) -> Calibration:
    """Only true masks count: a predicted one would agree with the model."""
    side = model.card.tile
    tiles = tiles_of([example for example in examples if example.pair.mask], side)
    chosen = [tiles[index] for index in spread(len(tiles), MOST_TILES)]
    crops = (example.crop(row, column, side) for example, row, column in chosen)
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
