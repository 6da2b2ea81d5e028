"""Predicting a split and scoring the result."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from terradiff.datasets.layouts import open_dataset
from terradiff.errors import DatasetError
from terradiff.evaluation import output
from terradiff.evaluation.gallery import render_gallery
from terradiff.evaluation.judge import Judge
from terradiff.evaluation.predictor import Experiment
from terradiff.evaluation.reporting.protocol import WORDS, Protocol
from terradiff.evaluation.reporting.report import Report, Setup, build_reports
from terradiff.evaluation.reporting.tables import render
from terradiff.evaluation.stress import stress_tally
from terradiff.storage.files import write_json, write_text


def evaluate(experiment: Experiment, protocol: Protocol = WORDS, out: Path | None = None) -> Report:
    """Score a model on a split. ``out`` keeps the predictions, report, tables and gallery."""
    dataset = open_dataset(experiment.dataset)
    pairs = experiment.pairs(dataset)
    if not any(pair.mask or pair.captions or pair.known_unchanged for pair in pairs):
        raise DatasetError(
            experiment.dataset,
            "has neither masks nor captions to score against",
            "add a label/ folder or a captions file, or use terradiff predict",
        )
    predictor = experiment.predictor(dataset)
    card, overwrite = predictor.model.card, experiment.options.overwrite
    judge = Judge(dataset, pairs, card)
    with output.staged_folder(out, dataset, overwrite) if out else nullcontext() as folder:
        answers = predictor.run(pairs)
        cases = [
            judge.case(*each) for each in (output.saved(answers, folder) if folder else answers)
        ]
        sampled = experiment.every > 1 and f"Only one pair in {experiment.every} was scored."
        notes = [*judge.notes, *filter(None, (sampled or "", dataset.caveat))]
        setup = Setup(protocol, judge.classes, predictor.settings, notes)
        (report,) = build_reports([(card.name, cases)], setup)
        if experiment.stress:
            stress = stress_tally(predictor, dataset, pairs)
            report = replace(report, sections=report.sections | {"stress": stress})
        if folder:
            write_json(folder / output.REPORT, report.to_json())
            for style, name in output.TABLES.items():
                write_text(folder / name, render(report, style))
            write_text(folder / output.GALLERY, render_gallery(report, dataset, pairs, folder))
    return report
