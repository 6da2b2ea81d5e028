"""``terradiff predict``, ``evaluate`` and ``score``."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from terradiff.cli.console import print_json, progress_bar
from terradiff.cli.options import Json, with_options
from terradiff.options import Options

if TYPE_CHECKING:
    from terradiff.evaluation.reporting.report import Comparison, Report

_PANEL = "Scores"
_OF_THE_MODEL = ("gsd", "min_area", "model", "steps", "samples", "seed", "device")

DatasetRoot = Annotated[Path, Argument(metavar="DATASET", help="The dataset's folder.")]
Split = Annotated[str | None, Option(help="The split, such as val.", show_default="the only one")]
Protocol = Annotated[
    Literal["words", "token_ids"],
    Option(
        help="Score words, or their numbers in --vocabulary as most papers did.",
        rich_help_panel=_PANEL,
    ),
]
Vocabulary = Annotated[
    Path | None, Option(help="A JSON object of word numbers.", rich_help_panel=_PANEL)
]
NoMeteor = Annotated[
    bool, Option("--no-meteor", help="Skip METEOR, which is slow to start.", rich_help_panel=_PANEL)
]
Table = Annotated[
    Literal["text", "markdown", "latex"],
    Option(help="How to print the scores.", rich_help_panel=_PANEL),
]


@with_options(*_OF_THE_MODEL, "overwrite")
def predict(
    options: Options,
    dataset: DatasetRoot,
    out: Annotated[Path, Option(help="The folder for captions.json and masks/.")],
    split: Split = None,
    as_json: Json = False,
) -> None:
    """Write a caption and a mask for each pair of a dataset's split."""
    from terradiff.evaluation.predict import predict as predict_split
    from terradiff.evaluation.predictor import Experiment

    with progress_bar() as progress:
        written = predict_split(
            Experiment(dataset, split, replace(options, progress=progress)), out
        )
    if as_json:
        print_json(written)
    else:
        print("The masks show a change in {changed:,} of {pairs:,} pairs.".format_map(written))
        print("Wrote {captions} and {masks}".format_map(written))


@with_options(*_OF_THE_MODEL, "overwrite")
def evaluate(
    options: Options,
    dataset: DatasetRoot,
    split: Split = None,
    out: Annotated[
        Path | None, Option(help="Keep the predictions, report, tables and gallery here.")
    ] = None,
    stress: Annotated[
        bool, Option("--stress", help="Also try swapped dates, haze, an offset and no change.")
    ] = False,
    protocol: Protocol = "words",
    vocabulary: Vocabulary = None,
    no_meteor: NoMeteor = False,
    table: Table = "text",
    as_json: Json = False,
) -> None:
    """Predict a dataset's split, then score the masks and the captions."""
    from terradiff.evaluation.evaluate import evaluate as evaluate_split
    from terradiff.evaluation.predictor import Experiment
    from terradiff.evaluation.reporting.protocol import choose_protocol

    chosen = choose_protocol(protocol, vocabulary, meteor=not no_meteor)
    with progress_bar() as progress:
        experiment = Experiment(dataset, split, replace(options, progress=progress), stress=stress)
        report = evaluate_split(experiment, chosen, out)
    _print_scores(report, table, as_json)


@with_options("gsd")
def score(
    options: Options,
    captions: Annotated[
        Path, Argument(help="A system's captions as COCO results, or its folder of masks.")
    ],
    references: Annotated[
        Path,
        Option(
            help="LEVIR-CC's JSON, COCO annotations or a table; for masks, a folder or a dataset."
        ),
    ],
    other: Annotated[
        Path | None, Argument(help="A second system's captions or masks, for a paired test.")
    ] = None,
    split: Annotated[
        str | None, Option(help="The split, such as test.", show_default="that of the captions")
    ] = None,
    protocol: Protocol = "words",
    vocabulary: Vocabulary = None,
    no_meteor: NoMeteor = False,
    table: Table = "text",
    as_json: Json = False,
) -> None:
    """Score anyone's captions or masks, or test one system against another."""
    systems = [captions, other] if other else [captions]
    if captions.is_dir():
        from terradiff.evaluation.score_masks import score_masks

        scores = score_masks(systems, references, split, options.gsd)
    else:
        from terradiff.evaluation.reporting.protocol import choose_protocol
        from terradiff.evaluation.score import score_files

        chosen = choose_protocol(protocol, vocabulary, meteor=not no_meteor)
        scores = score_files(systems, references, chosen, split)
    _print_scores(scores, table, as_json)


def _print_scores(result: "Report | Comparison", style: str, as_json: bool) -> None:
    from terradiff.evaluation.reporting.tables import render

    if as_json:
        print_json(result.to_json())
    else:
        print(render(result, style), end="")
