"""Options and output that the commands which score have in common."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from terradiff.cli.console import print_json

if TYPE_CHECKING:
    from terradiff.evaluation.reporting.report import Comparison, Report

_PANEL = "Scores"


class ProtocolName(StrEnum):
    WORDS = "words"
    TOKEN_IDS = "token_ids"


class TableStyle(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    LATEX = "latex"


DatasetRoot = Annotated[Path, Argument(metavar="DATASET", help="The dataset's folder.")]
Split = Annotated[
    str | None,
    Option("--split", help="The split, such as val.", show_default="the only one"),
]
Protocol = Annotated[
    ProtocolName,
    Option(
        "--protocol",
        help="Score words, or their numbers in --vocabulary as most papers did.",
        rich_help_panel=_PANEL,
    ),
]
Vocabulary = Annotated[
    Path | None,
    Option("--vocabulary", help="A JSON object of word numbers.", rich_help_panel=_PANEL),
]
NoMeteor = Annotated[
    bool, Option("--no-meteor", help="Skip METEOR, which is slow to start.", rich_help_panel=_PANEL)
]
Table = Annotated[
    TableStyle, Option("--table", help="How to print the scores.", rich_help_panel=_PANEL)
]


def print_scores(result: "Report | Comparison", style: TableStyle, as_json: bool) -> None:
    from terradiff.evaluation.reporting.tables import render

    if as_json:
        print_json(result.to_json())
    else:
        print(render(result, style), end="")
