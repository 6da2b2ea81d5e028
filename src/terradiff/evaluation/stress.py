"""``evaluate --stress``: how a model stands up to swapped dates, haze, offsets and no change."""

from collections.abc import Sequence

import numpy as np

from terradiff.arrays import Flags, Rgb
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.pairs import Pair
from terradiff.datasets.reading import open_pair, read_native
from terradiff.evaluation.disturbances import LOOKS, hazy, shifted
from terradiff.evaluation.predictor import Predictor
from terradiff.imagery.scene import open_scene
from terradiff.language.claims import read_claims
from terradiff.language.words import claims_change, tokenize
from terradiff.metrics.tally import Tally, combine, ratio_tally
from terradiff.options import Options
from terradiff.result.result import Result
from terradiff.result.summary import summarise

OFFSET_M = 3
"""How far the earlier date is moved."""

Ratio = tuple[float, float]
"""One pair's part of a score's numerator and of its denominator."""


def stress_tally(predictor: Predictor, dataset: Dataset, pairs: Sequence[Pair]) -> Tally:
    rows = []
    for pair in pairs:
        rows.append(_ratios(predictor, dataset, pair))
        predictor.options.progress("Stress tests", len(rows), len(pairs))
    return combine([ratio_tally(name, np.array([row[name] for row in rows])) for name in rows[0]])


def _ratios(predictor: Predictor, dataset: Dataset, pair: Pair) -> dict[str, Ratio]:
    resolution = predictor.model.card.gsd
    with open_pair(pair, resolution, predictor.options.gsd) as scene:
        before, after, _ = read_native(scene)
    truth = dataset.read_mask(pair, scene.native) > 0 if pair.mask else None
    options = Options(gsd=scene.grid.gsd, align=False)

    def compare(earlier: Rgb, later: Rgb) -> Result:
        with open_scene(earlier, later, resolution, options) as disturbed:
            return predictor.survey(disturbed)

    offset = round(OFFSET_M / scene.grid.gsd)
    swapped = compare(after, before)
    areas = summarise(swapped)["area_m2"]
    return {
        "swapped_f1": _f1(swapped, truth),
        "swapped_area_removed": (areas["removed"], sum(areas.values())),
        "swapped_caption_removed": _says_removed(swapped),
        "hazy_f1": _f1(compare(before, hazy(after)), truth),
        "offset_f1": _f1(compare(shifted(before, offset), after), truth),
        **{
            f"quiet_{name}": (_is_quiet(compare(after, look(after))), 1)
            for name, look in LOOKS.items()
        },
    }


def _f1(result: Result, truth: Flags | None) -> Ratio:
    if truth is None:
        return 0, 0
    found = result.mask > 0
    return 2 * int((found & truth).sum()), int(found.sum() + truth.sum())


def _says_removed(result: Result) -> Ratio:
    """Counted where the map shows a removal and the caption speaks of buildings."""
    words = tokenize(result.caption)
    directions = read_claims(words, claims_change(words)).directions("building")
    if not directions or not summarise(result)["counts"]["removed"]:
        return 0, 0
    return "removed" in directions, 1


def _is_quiet(result: Result) -> bool:
    return not (result.changes or result.roads or claims_change(tokenize(result.caption)))
