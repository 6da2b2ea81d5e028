"""One self-contained page of a report's best and worst cases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from terradiff.arrays import Flags, Rgb
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.pairs import Pair
from terradiff.datasets.reading import open_pair, read_native
from terradiff.evaluation.output import read_saved_change
from terradiff.evaluation.reporting.cases import Case
from terradiff.evaluation.reporting.report import Report
from terradiff.metrics.masks import change_f1
from terradiff.render.pages import data_uri, render_page
from terradiff.render.palette import MISTAKE_COLOURS, rgb

CASES_PER_GROUP = 5
THUMBNAIL_SIDE = 384

_OUTCOMES = np.array(list(map(rgb, ("black", *MISTAKE_COLOURS.values(), "white"))), np.uint8)
"""Indexed by 2 · true + predicted."""


@dataclass(frozen=True)
class _Card:
    case: Case
    scores: Mapping[str, float]
    pictures: Mapping[str, str]
    """A data URL for each title."""


def render_gallery(report: Report, dataset: Dataset, pairs: Sequence[Pair], folder: Path) -> str:
    """The page's HTML. ``folder`` holds the predicted masks."""
    by_name = {pair.name: pair for pair in pairs}
    cider, f1 = _cider_by_name(report), _f1_by_name(report)

    def card(case: Case) -> _Card:
        each = {"CIDEr-D": cider, "Mask F1": f1}
        scores = {label: known[case.name] for label, known in each.items() if case.name in known}
        return _Card(case, scores, _pictures(by_name[case.name], dataset, folder))

    groups = {
        title: [card(case) for case in cases[:CASES_PER_GROUP]]
        for title, cases in _rankings(report.cases, cider, f1)
        if cases
    }
    return render_page(
        "terradiff.evaluation",
        "gallery.html",
        report=report,
        groups=groups,
        terms=dataset.terms,
    )


def _cider_by_name(report: Report) -> dict[str, float]:
    names = [case.name for case in report.cases if case.has_captions]
    scores = report.sections["all"].pair_scores()["cider_d"].tolist() if names else []
    return dict(zip(names, scores, strict=True))


def _f1_by_name(report: Report) -> dict[str, float]:
    """Only of pairs where either mask holds a change: two empty ones have no F1 worth showing."""
    masks = {case.name: case.mask.confusion for case in report.cases if case.mask}
    return {name: change_f1(counts) for name, counts in masks.items() if counts.ravel()[1:].any()}


def _rankings(
    cases: Sequence[Case], cider: Mapping[str, float], f1: Mapping[str, float]
) -> Iterator[tuple[str, list[Case]]]:
    captioned = sorted((c for c in cases if c.name in cider), key=lambda c: cider[c.name])
    masked = sorted((c for c in cases if c.name in f1), key=lambda c: -f1[c.name])
    yield "Best captions of changed pairs", [case for case in captioned[::-1] if case.changed]
    yield "Worst captions", captioned
    yield "Best masks", masked
    # By F1 the worst would all be slivers that the tile's edge cut off.
    yield "Worst masks, by wrong pixels", sorted(masked, key=_wrong_pixels, reverse=True)


def _wrong_pixels(case: Case) -> int:
    return int(case.mask.confusion.sum() - case.mask.confusion.trace()) if case.mask else 0


def _pictures(pair: Pair, dataset: Dataset, folder: Path) -> dict[str, str]:
    predicted = read_saved_change(folder, pair)
    with open_pair(pair, None, 1) as scene:  # Any pixel size gives the same pictures.
        before, after, _ = read_native(scene)
    truth = dataset.read_mask(pair, scene.native) > 0 if pair.mask else None
    pictures = {"Before": _thumbnail(before, "jpeg"), "After": _thumbnail(after, "jpeg")}
    if truth is not None:
        pictures["True mask"] = _outcomes(truth, truth)
    pictures["Predicted mask"] = _outcomes(predicted, predicted if truth is None else truth)
    return pictures


def _outcomes(predicted: Flags, truth: Flags) -> str:
    return _thumbnail(_OUTCOMES[2 * truth.astype(np.uint8) + predicted], "png")


def _thumbnail(pixels: Rgb, encoding: str) -> str:
    image = Image.fromarray(pixels)
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BOX)
    return data_uri(image, encoding)
