"""``terradiff evaluate``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from terradiff import defaults
from terradiff.cli import options, scoring
from terradiff.cli.console import progress_bar


def evaluate(
    dataset: scoring.DatasetRoot,
    split: scoring.Split = None,
    out: Annotated[
        Path | None, Option("--out", help="Keep the predictions, report, tables and gallery here.")
    ] = None,
    stress: Annotated[
        bool, Option("--stress", help="Also try swapped dates, haze, an offset and no change.")
    ] = False,
    gsd: options.Gsd = None,
    min_area: options.MinArea = defaults.MIN_AREA,
    model: options.ModelName = None,
    steps: options.Steps = None,
    samples: options.Samples = 1,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    protocol: scoring.Protocol = scoring.ProtocolName.WORDS,
    vocabulary: scoring.Vocabulary = None,
    no_meteor: scoring.NoMeteor = False,
    table: scoring.Table = scoring.TableStyle.TEXT,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Predict a dataset's split, then score the masks and the captions."""
    from terradiff.evaluation.evaluate import evaluate as evaluate_split
    from terradiff.evaluation.predictor import Job
    from terradiff.evaluation.protocol import choose_protocol
    from terradiff.inference.sampling import Sampling

    sampling = Sampling(steps, samples, seed)
    job = Job(dataset, split, model, gsd, sampling, min_area, device, stress=stress)
    chosen = choose_protocol(protocol.value, vocabulary, meteor=not no_meteor)
    with progress_bar() as progress:
        report = evaluate_split(job, chosen, out, overwrite, progress)
    scoring.print_scores(report, table, as_json)
