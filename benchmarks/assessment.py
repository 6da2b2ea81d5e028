"""How often the intervals of ``assess`` hold the truth, and how wide they are.

Usage: python benchmarks/assessment.py LEVIR/scenes/val --cache FOLDER
       python benchmarks/assessment.py --tiny

The scenes are laid side by side and compared once, into the cache. Samples are then drawn with
many seeds and judged by the labels. It fails if an interval holds in under 90% of them.
"""

import argparse
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import terradiff
from terradiff.assessment.census import check_against
from terradiff.assessment.sampler import Sampler
from terradiff.assessment.truth import read_truth
from terradiff.geo.box import Box
from terradiff.imagery.whole import read_image

SCENES_ACROSS = 8
LEAST_COVERAGE = 0.9
SHARES = ("precision", "recall", "area_precision", "area_recall")
FIGURES = (*SHARES, "built", "built_m2")


def lay_out(scenes: Path, part: str) -> np.ndarray:
    images = np.stack([read_image(file) for file in sorted((scenes / part).iterdir())])
    return np.vstack([np.hstack(row) for row in np.split(images, len(images) // SCENES_ACROSS)])


def made_up(part: str) -> np.ndarray:
    """Streets of new houses. Some of the labelled ones are in neither image, so are missed."""
    random = np.random.default_rng(0)
    image = random.normal((110, 115, 85), 8, (384, 384, 3)) * (part != "label")
    for row in range(10, 130, 30):
        for col in range(10, 370, 24):
            is_visible = random.random() < 0.8
            if part == "label" or (part == "B" and is_visible):
                image[row + 2 : row + 16, col + 2 : col + 17] *= 0.3
                image[row : row + 14, col : col + 15] = 255 if part == "label" else 165
    return image.astype(np.uint8)


def compare_once(scenes: Path | None, folder: Path) -> terradiff.Result:
    if not (folder / "summary.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for part in ("A", "B", "label"):
            image = lay_out(scenes, part) if scenes else made_up(part)
            Image.fromarray(image).save(folder / f"{part}.tif")
        terradiff.compare(
            folder / "A.tif", folder / "B.tif", gsd=1, align=False, model="1m", out=folder
        )
    return terradiff.open(folder)


def simulate(folder: Path, result: terradiff.Result, plot_m: float, sizes: list[int], trials: int):
    """Prints a row for each size, and returns the lowest coverage."""
    exact = check_against(result, folder / "label.tif").assessment
    print(exact.sentence, end="\n\n")
    sampler = Sampler(folder, result)
    true = read_truth(folder / "label.tif", result).buildings(sampler.mapped)

    @cache
    def judge(box: Box):
        outlined = true.touching(box.outline)
        return sampler.tally(box.outline, outlined), len(outlined)

    found, drawn = np.empty((len(sizes), trials, len(FIGURES), 3)), np.empty((len(sizes), trials))
    for trial in range(trials):
        sample = sampler.draw(trial, round(plot_m / result.grid.resolution))
        tallies, outlines = zip(*(judge(sample.box(n)) for n in range(max(sizes))), strict=True)
        for index, size in enumerate(sizes):
            assessment = sampler.extrapolate(sample, tallies[:size])
            estimates = (getattr(assessment, name) for name in FIGURES)
            found[index, trial] = [(each.value, each.low, each.high) for each in estimates]
            drawn[index, trial] = sum(outlines[:size])

    truth = np.array([getattr(exact, name).value for name in FIGURES])
    unit = np.where(np.isin(FIGURES, SHARES), 1, truth) / 100
    value, low, high = np.moveaxis(found, -1, 0)
    coverage = ((low <= truth) & (truth <= high)).mean(axis=1)
    margin, bias = np.median(high - low, axis=1) / 2 / unit, (value.mean(axis=1) - truth) / unit
    print(f"Plots by stratum: {sample.populations}")
    print("Each cell: coverage, margin and bias, in points for shares and else in percent.\n")
    print("| Plots | Outlines |", " | ".join(FIGURES), "|")
    for size, work, *row in zip(sizes, drawn.mean(axis=1), coverage, margin, bias, strict=True):
        cells = (f"{a:.1%} ±{b:.1f} {c:+.1f}" for a, b, c in zip(*row, strict=True))
        print(f"| {size} | {work:.0f} |", " | ".join(cells), "|")
    return coverage.min()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("scenes", type=Path, nargs="?", help="holds A, B and label, at 1 m")
    source.add_argument("--tiny", action="store_true", help="a small made-up scene")
    parser.add_argument("--cache", type=Path, help="keeps the comparison for the next run")
    parser.add_argument("--plot", type=float, default=64, help="side in metres")
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 100, 200, 400, 800])
    parser.add_argument("--trials", type=int, default=1000)
    arguments = parser.parse_args()
    plan = (32, [40], 50) if arguments.tiny else (arguments.plot, arguments.sizes, arguments.trials)
    warnings.simplefilter("ignore", terradiff.TerradiffWarning)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.cache or Path(scratch)
        coverage = simulate(folder, compare_once(arguments.scenes, folder), *plan)
    if coverage < LEAST_COVERAGE:
        sys.exit(f"An interval held the truth in only {coverage:.1%} of the samples.")


if __name__ == "__main__":
    main()
