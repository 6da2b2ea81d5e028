"""Writing a model's captions and masks for a split."""

import warnings
from pathlib import Path

from terradiff.datasets.layouts import open_dataset
from terradiff.errors import TerradiffWarning
from terradiff.evaluation.output import CAPTIONS, MASKS, saved, staged_folder
from terradiff.evaluation.predictor import Job, Predictor
from terradiff.progress import Progress, silent


def predict(
    job: Job, out: Path, overwrite: bool = False, progress: Progress = silent
) -> dict[str, object]:
    """Write ``captions.json`` and ``masks/`` in ``out``, and say for JSON what was written."""
    dataset = open_dataset(job.dataset)
    with warnings.catch_warnings(action="ignore", category=TerradiffWarning):
        pairs = job.pairs(dataset)  # It warns of missing labels, and none are needed.
    with staged_folder(out, dataset, overwrite) as folder:
        predictor = Predictor(job)
        predictions = saved(predictor.run(pairs, progress), folder, len(predictor.card.classes))
        changed = sum(bool(prediction.mask.any()) for prediction in predictions)
    for note in predictor.notes:
        warnings.warn(note, TerradiffWarning, stacklevel=2)
    return {
        "pairs": len(pairs),
        "changed": changed,
        "captions": str(out / CAPTIONS),
        "masks": str(out / MASKS),
        "classes": list(predictor.card.classes),
        "settings": predictor.settings,
    }
