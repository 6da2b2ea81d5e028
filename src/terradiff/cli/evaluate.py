"""``terradiff evaluate``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from terradiff.cli import scoring
from terradiff.cli.console import progress_bar
from terradiff.cli.options import MODEL_OPTIONS, Json, with_options
from terradiff.options import Options


@with_options(*MODEL_OPTIONS, "overwrite")
def evaluate(
    options: Options,
    dataset: scoring.DatasetRoot,
    split: scoring.Split = None,
    out: Annotated[
        Path | None, Option("--out", help="Keep the predictions, report, tables and gallery here.")
    ] = None,
    stress: Annotated[
        bool, Option("--stress", help="Also try swapped dates, haze, an offset and no change.")
    ] = False,
    protocol: scoring.Protocol = scoring.ProtocolName.WORDS,
    vocabulary: scoring.Vocabulary = None,
    no_meteor: scoring.NoMeteor = False,
    table: scoring.Table = scoring.TableStyle.TEXT,
    as_json: Json = False,
) -> None:
    """Predict a dataset's split, then score the masks and the captions."""
    from terradiff.evaluation.evaluate import evaluate as evaluate_split
    from terradiff.evaluation.predictor import Experiment
    from terradiff.evaluation.reporting.protocol import choose_protocol

    chosen = choose_protocol(protocol.value, vocabulary, meteor=not no_meteor)
    with progress_bar() as progress:
        experiment = Experiment(dataset, split, replace(options, progress=progress), stress=stress)
        report = evaluate_split(experiment, chosen, out)
    scoring.print_scores(report, table, as_json)
