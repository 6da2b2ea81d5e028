"""Writing a model's captions and masks for a split."""

import warnings
from pathlib import Path

from terradiff.datasets.layouts import open_dataset
from terradiff.errors import TerradiffWarning
from terradiff.evaluation.output import CAPTIONS, MASKS, saved, staged_folder
from terradiff.evaluation.predictor import Experiment


def predict(experiment: Experiment, out: Path) -> dict[str, object]:
    """Write ``captions.json`` and ``masks/`` in ``out``, and say for JSON what was written."""
    dataset = open_dataset(experiment.dataset)
    with warnings.catch_warnings(action="ignore", category=TerradiffWarning):
        pairs = experiment.pairs(dataset)  # It warns of missing labels, and none are needed.
    with staged_folder(out, dataset, experiment.options.overwrite) as folder:
        predictor = experiment.predictor(dataset)
        results = (result for _, result, _ in saved(predictor.run(pairs), folder))
        changed = sum(bool(result.changes or result.roads) for result in results)
    return {
        "pairs": len(pairs),
        "changed": changed,
        "captions": str(out / CAPTIONS),
        "masks": str(out / MASKS),
        "classes": list(predictor.model.card.classes),
        "settings": predictor.settings,
    }
