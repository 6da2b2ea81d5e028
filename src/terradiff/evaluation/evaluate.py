"""Predicting a split and scoring the result."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from terradiff.datasets.dataset import Dataset
from terradiff.datasets.layouts import open_dataset
from terradiff.datasets.pairs import Pair
from terradiff.errors import DatasetError, TerradiffWarning
from terradiff.evaluation import output
from terradiff.evaluation.gallery import render_gallery
from terradiff.evaluation.judge import Judge
from terradiff.evaluation.predictor import Job, Predictor
from terradiff.evaluation.protocol import WORDS, Protocol
from terradiff.evaluation.report import Report, Setup, build_reports
from terradiff.evaluation.stress import stress_tally
from terradiff.evaluation.tables import render
from terradiff.files import write_json, write_text
from terradiff.progress import Progress, silent


def evaluate(
    job: Job,
    protocol: Protocol = WORDS,
    out: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Report:
    """Score a model on a split. ``out`` keeps the predictions, report, tables and gallery."""
    dataset = open_dataset(job.dataset)
    pairs = job.pairs(dataset)
    if not any(pair.mask or pair.captions for pair in pairs):
        raise DatasetError(
            job.dataset,
            "has neither masks nor captions to score against",
            "add a label/ folder or a captions file, or use terradiff predict",
        )
    run = _Run(job, dataset, pairs, protocol)
    if out is None:
        return run.report(None, progress)
    with output.staged_folder(out, dataset, overwrite) as folder:
        report = run.report(folder, progress)
        write_json(folder / output.REPORT, report.to_json())
        for style, name in output.TABLES.items():
            write_text(folder / name, render(report, style))
        write_text(folder / output.GALLERY, render_gallery(report, dataset, pairs, folder))
    return report


class _Run:
    def __init__(
        self, job: Job, dataset: Dataset, pairs: Sequence[Pair], protocol: Protocol
    ) -> None:
        self._job, self._dataset, self._pairs, self._protocol = job, dataset, pairs, protocol
        self._predictor = Predictor(job)
        self._judge = Judge(dataset, pairs, self._predictor.card)

    def report(self, folder: Path | None, progress: Progress) -> Report:
        """Run the model, saving its predictions if there is a folder."""
        predictor, judge = self._predictor, self._judge
        predictions = predictor.run(self._pairs, progress)
        if folder is not None:
            predictions = output.saved(predictions, folder, len(predictor.card.classes))
        cases = [judge.case(prediction) for prediction in predictions]
        setup = Setup(self._protocol, judge.classes, predictor.settings, list(self._notes()))
        report = build_reports([(predictor.card.name, cases)], setup)[0]
        if not self._job.stress:
            return report
        with warnings.catch_warnings(action="ignore", category=TerradiffWarning):
            stress = stress_tally(predictor, self._dataset, self._pairs, progress)
        return replace(report, sections=report.sections | {"stress": stress})

    def _notes(self) -> Iterator[str]:
        yield from (*self._predictor.notes, *self._judge.notes)
        if self._job.every > 1:
            yield f"Only one pair in {self._job.every} was scored."
        if self._dataset.caveat:
            yield self._dataset.caveat
