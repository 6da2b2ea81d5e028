"""``evaluate --stress``: how a model stands up to swapped dates, haze, offsets and no change."""

from collections.abc import Sequence

import numpy as np

from terradiff.arrays import Flags
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.pairs import Pair
from terradiff.datasets.words import claims_change, tokenize
from terradiff.evaluation.disturbances import LOOKS, hazy, shifted
from terradiff.evaluation.predictor import Predictor
from terradiff.imagery.plain import read_image
from terradiff.metrics.claims import read_claims
from terradiff.metrics.tally import Doubles, Tally, percent
from terradiff.progress import Progress
from terradiff.survey.result import Result

OFFSET = 3
"""Pixels of the model's grid by which the earlier date is moved."""

Ratio = tuple[float, float]
"""One pair's part of a score's numerator and of its denominator."""


def stress_tally(
    predictor: Predictor, dataset: Dataset, pairs: Sequence[Pair], progress: Progress
) -> Tally:
    rows = []
    for pair in pairs:
        rows.append(_ratios(predictor, dataset, pair))
        progress("Stress tests", len(rows), len(pairs))

    def formula(sums: Doubles) -> dict[str, Doubles]:
        return {
            name: percent(sums[..., 2 * index], sums[..., 2 * index + 1], empty=np.nan)
            for index, name in enumerate(rows[0])
        }

    return Tally(np.array([np.ravel(list(row.values())) for row in rows], float), formula)


def _ratios(predictor: Predictor, dataset: Dataset, pair: Pair) -> dict[str, Ratio]:
    before, after = read_image(pair.before), read_image(pair.after)
    truth = dataset.read_mask(pair) > 0 if pair.mask else None
    gsd = predictor.gsd_of(pair)
    offset = round(OFFSET * predictor.card.gsd / gsd)
    swapped = predictor.compare(after, before, gsd)
    areas = swapped.summary["area_m2"]
    return {
        "swapped_f1": _f1(swapped, truth),
        "swapped_area_removed": (areas["removed"], sum(areas.values())),
        "swapped_caption_removed": _says_removed(swapped),
        "hazy_f1": _f1(predictor.compare(before, hazy(after), gsd), truth),
        "offset_f1": _f1(predictor.compare(shifted(before, offset), after, gsd), truth),
        **{
            f"quiet_{name}": (_is_quiet(predictor.compare(after, look(after), gsd)), 1)
            for name, look in LOOKS.items()
        },
    }


def _f1(result: Result, truth: Flags | None) -> Ratio:
    if truth is None or truth.shape != result.mask.shape:
        return 0, 0
    found = result.mask > 0
    return 2 * int((found & truth).sum()), int(found.sum() + truth.sum())


def _says_removed(result: Result) -> Ratio:
    """Counted where the map shows a removal and the caption speaks of buildings."""
    words = tokenize(result.caption)
    directions = read_claims(words, claims_change(words)).directions("building")
    if not directions or not result.summary["counts"]["removed"]:
        return 0, 0
    return "removed" in directions, 1


def _is_quiet(result: Result) -> bool:
    return not result.changes and not claims_change(tokenize(result.caption))
