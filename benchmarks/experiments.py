"""The paper's ablation and denoiser, and the sampling experiments, as tables with intervals.

    python benchmarks/experiments.py PAIRS --gsd 1 --out experiments

PAIRS has masks and captions in the LEVIR-MCI layout. Finished runs in --out are reused, so the
same command goes on after a stop. docs/experiments.md holds the results and the budgets.
"""

import argparse
import json
import shutil
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from scipy import stats

import terradiff
from terradiff.datasets.layouts import open_dataset
from terradiff.evaluation.evaluate import evaluate
from terradiff.evaluation.predictor import Experiment
from terradiff.evaluation.reporting.protocol import Protocol
from terradiff.evaluation.reporting.report import Report, compare_reports
from terradiff.imagery.whole import read_image
from terradiff.inference.sampling import Sampling
from terradiff.metrics.significance import Estimate
from terradiff.options import Options
from terradiff.storage.files import write_text
from terradiff.training.run.plan import Request
from terradiff.training.run.train import train

TRAINING_SHARE = 3
"""The ablation trains on one pair in this many."""
SLOW_SHARE, PAPER_SHARE = 20, 12
"""A thousand steps are taken on one pair in this many."""

# The denoiser never teaches the encoder, so one encoder serves both arms without favouring either.
ABLATION = """\
seed = {seed}
restart = ["denoiser", "captioner"]
validation_tiles = 16
network.fgcf = {fgcf}
masks = {{ epochs = 1, batch = 8, learning_rate = 6e-3, validations = 1, frozen = ["encoder"] }}
captions = {{ epochs = 4, batch = 16, learning_rate = 3e-3, validations = 1, views = 1 }}
"""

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
ABLATION_COLUMNS = {
    "Mask F1": ("masks", "f1"),
    **{f"BLEU-{order}": ("all", f"bleu{order}") for order in (1, 2, 3, 4)},
    "CIDEr-D": ("all", "cider_d"),
}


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


def thinned_copy(source: Path, folder: Path) -> Path:
    """One pair in `TRAINING_SHARE` of each split, in the same layout."""
    dataset, entries = open_dataset(source), []
    for split in ("train", "val"):
        for pair in dataset.pairs(split)[::TRAINING_SHARE]:
            for layer, path in {"A": pair.before, "B": pair.after, "label": pair.mask}.items():
                (folder / "images" / split / layer).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / "images" / split / layer / path.name)
            sentences = [{"tokens": words} for words in pair.captions]
            entries.append({"filename": pair.name, "split": split, "sentences": sentences})
    write_text(folder / "LevirCCcaptions.json", json.dumps({"images": entries}))
    return folder


def trained(job: Experiment, data: Path, run: Path, settings: str, preset: str = "default") -> Path:
    """From the job's model."""
    config, source, gsd = run.with_suffix(".toml"), str(job.options.model), job.options.gsd
    write_text(config, settings)
    train(Request([data], run, preset=preset, config=config, source=source, gsd=gsd, resume=True))
    return run


def paper_experiment(job: Experiment, out: Path) -> Iterator[str]:
    run = trained(job, job.dataset, out / "paper", PAPER_DENOISER, "paper")
    samplings = {"DiffImage alone": 0, "50 steps (DDIM)": 50, "1000 steps (DDPM)": 1000}
    yield sampling_table(
        replace(amended(job, model=run), every=PAPER_SHARE),
        {name: Sampling(steps) for name, steps in samplings.items()},
        MASK_COLUMNS,
    )


def ablated(job: Experiment, data: Path, seed: int, fgcf: bool) -> Path:
    run = data.with_name(f"fgcf-{'on' if fgcf else 'off'}-{seed}")
    return trained(job, data, run, ABLATION.format(seed=seed, fgcf=json.dumps(fgcf)))


def mean_over_seeds(gaps: Sequence[float]) -> Estimate:
    """Student's interval, which counts the luck of training that the bootstrap leaves out."""
    mean, reach = statistics.mean(gaps), stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)
    return Estimate(mean, mean - reach, mean + reach)


def fgcf_experiment(job: Experiment, out: Path, seeds: int) -> Iterator[str]:
    data = thinned_copy(job.dataset, out / "data")
    rows, gaps = [], []
    for seed in range(seeds):
        runs = {"off": ablated(job, data, seed, False), "on": ablated(job, data, seed, True)}
        reports = {arm: scored(amended(job, model=run)) for arm, run in runs.items()}
        rows += [[arm, str(seed), *cells(each, ABLATION_COLUMNS)] for arm, each in reports.items()]
        differences = compare_reports(reports["on"], reports["off"]).differences
        gaps.append([differences[part][name].value for part, name in ABLATION_COLUMNS.values()])
    means = [cell(mean_over_seeds(column), "+") for column in zip(*gaps, strict=True)]
    draw_figure_8(job, runs, out / "fgcf.png")
    yield table(["FGCF", "Seed", *ABLATION_COLUMNS], [*rows, ["on − off", "mean", *means]])


def draw_figure_8(job: Experiment, runs: dict[str, Path], path: Path) -> None:
    """Five changed pairs: both dates, the true mask, and the masks without and with FGCF."""
    dataset = open_dataset(job.dataset)
    changed = [pair for pair in job.pairs(dataset) if dataset.read_mask(pair).any()]
    models = [terradiff.load(run) for run in runs.values()]
    rows = []
    for pair in changed[:: max(len(changed) // 5, 1)][:5]:
        images = [read_image(pair.before), read_image(pair.after)]
        masks = [model.compare(*images, gsd=job.options.gsd, align=False).mask for model in models]
        panels = images + [
            np.dstack([255 * (m > 0)] * 3) for m in (dataset.read_mask(pair), *masks)
        ]
        padding = ((0, 4), (0, 4), (0, 0))
        rows.append(np.hstack([np.pad(panel, padding, constant_values=255) for panel in panels]))
    sheet = np.pad(np.vstack(rows), ((18, 0), (0, 0), (0, 0)), constant_values=255)
    figure = Image.fromarray(sheet.astype(np.uint8))
    headings = ["Before", "After", "True mask", *(f"FGCF {arm}" for arm in runs)]
    for column, heading in enumerate(headings):
        ImageDraw.Draw(figure).text((column * figure.width // len(headings), 3), heading, "black")
    figure.save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--gsd", type=float, default=0.5)
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--only", choices=("fgcf", "sampling", "paper"))
    parser.add_argument("--seeds", type=int, default=3, help="of the ablation; two or more")
    arguments = parser.parse_args()

    job = Experiment(arguments.pairs, "val", Options(model=arguments.model, gsd=arguments.gsd))
    experiments = {
        "fgcf": fgcf_experiment(job, arguments.out, arguments.seeds),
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
