"""``terradiff predict``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from terradiff import defaults
from terradiff.cli import options, scoring
from terradiff.cli.console import print_json, progress_bar


def predict(
    dataset: scoring.DatasetRoot,
    out: Annotated[Path, Option("--out", help="The folder for captions.json and masks/.")],
    split: scoring.Split = None,
    gsd: options.Gsd = None,
    min_area: options.MinArea = defaults.MIN_AREA,
    model: options.ModelName = None,
    steps: options.Steps = None,
    samples: options.Samples = 1,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write a caption and a mask for each pair of a dataset's split."""
    from terradiff.evaluation.predict import predict as predict_split
    from terradiff.evaluation.predictor import Job
    from terradiff.inference.sampling import Sampling

    job = Job(dataset, split, model, gsd, Sampling(steps, samples, seed), min_area, device)
    with progress_bar() as progress:
        written = predict_split(job, out, overwrite, progress)
    if as_json:
        print_json(written)
    else:
        print("The masks show a change in {changed:,} of {pairs:,} pairs.".format_map(written))
        print("Wrote {captions} and {masks}".format_map(written))
