"""The paper's denoiser and the sampling experiments, as tables with intervals.

    python benchmarks/experiments.py PAIRS --gsd 1 --out experiments

PAIRS has masks and captions in the LEVIR-MCI layout. Finished runs in --out are reused, so the
same command goes on after a stop. docs/experiments.md holds the results and the budgets.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from terradiff.datasets.layouts import open_dataset
from terradiff.evaluation.evaluate import evaluate
from terradiff.evaluation.predictor import Experiment
from terradiff.evaluation.reporting.protocol import Protocol
from terradiff.evaluation.reporting.report import Report, compare_reports
from terradiff.inference.sampling import Sampling
from terradiff.metrics.significance import Estimate
from terradiff.options import Options
from terradiff.storage.files import write_text
from terradiff.training.run.plan import Request
from terradiff.training.run.train import train

SLOW_SHARE, PAPER_SHARE = 20, 12
"""A thousand steps are taken on one pair in this many."""

# --from brings its own network and sampler, so the paper's are asked for again.
PAPER_DENOISER = """\
restart = ["denoiser", "captioner"]
steps = 1000
validation_steps = 50
validation_tiles = 16
schedule.temperature = 0.7
network = { prediction = "preconditioned", signal = 1.0 }
masks = { epochs = 2, learning_rate = 5e-5, validations = 2, frozen = ["encoder"] }
captions.epochs = 0
"""

MASK_COLUMNS = {"Mask F1": ("masks", "f1"), "F1 by object": ("masks", "object_f1")}
COLUMNS = MASK_COLUMNS | {"BLEU-4": ("all", "bleu4"), "CIDEr-D": ("all", "cider_d")}


def amended(job: Experiment, **options: Any) -> Experiment:
    return replace(job, options=replace(job.options, **options))


def scored(job: Experiment) -> Report:
    return evaluate(job, Protocol(meteor=False))


def cell(score: Estimate, sign: str = "") -> str:
    return f"{score.value:{sign}.1f} [{score.low:{sign}.1f}, {score.high:{sign}.1f}]"


def cells(report: Report, columns: dict[str, tuple[str, str]]) -> list[str]:
    return [cell(report.scores[section][name]) for section, name in columns.values()]


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def sampling_table(
    job: Experiment, settings: dict[str, Sampling], columns: dict[str, tuple[str, str]] = COLUMNS
) -> str:
    """Each row's mask F1 is also tested against the first row's."""
    reports = {name: scored(amended(job, **asdict(each))) for name, each in settings.items()}
    first = next(iter(reports.values()))
    rows = []
    for name, report in reports.items():
        gap = compare_reports(report, first).differences["masks"]["f1"]
        rows.append([name, *cells(report, columns), "" if report is first else cell(gap, "+")])
    return table([f"{len(first.cases)} pairs", *columns, "F1 less the first row's"], rows)


def sampling_experiments(job: Experiment) -> Iterator[str]:
    diffimage = {"DiffImage alone": Sampling(steps=0)}
    steps = {f"{count} step{'s' * (count > 1)}": Sampling(count) for count in (1, 2, 4, 16)}
    yield sampling_table(job, diffimage | steps | {"4 steps, 4 samples": Sampling(4, samples=4)})
    slow = {"1000 steps (DDPM)": Sampling(1000)}
    yield sampling_table(replace(job, every=SLOW_SHARE), diffimage | steps | slow)


def paper_experiment(job: Experiment, out: Path) -> Iterator[str]:
    run, config, source = out / "paper", out / "paper.toml", str(job.options.model)
    write_text(config, PAPER_DENOISER)
    train(Request([job.dataset], run, "paper", config, source, job.options.gsd, resume=True))
    samplings = {"DiffImage alone": 0, "50 steps (DDIM)": 50, "1000 steps (DDPM)": 1000}
    yield sampling_table(
        replace(amended(job, model=run), every=PAPER_SHARE),
        {name: Sampling(steps) for name, steps in samplings.items()},
        MASK_COLUMNS,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--gsd", type=float, default=0.5)
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--only", choices=("sampling", "paper"))
    arguments = parser.parse_args()

    job = Experiment(arguments.pairs, "val", Options(model=arguments.model, gsd=arguments.gsd))
    experiments = {
        "sampling": sampling_experiments(job),
        "paper": paper_experiment(job, arguments.out),
    }
    for name in [arguments.only] if arguments.only else experiments:
        tables = "\n".join(experiments[name])
        write_text(arguments.out / f"{name}.md", tables)
        print(f"## {name}\n\n{tables}")
    print(open_dataset(arguments.pairs).caveat)


if __name__ == "__main__":
    main()
