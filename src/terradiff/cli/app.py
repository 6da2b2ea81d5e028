"""The ``terradiff`` program. Commands import their work lazily, so that ``--help`` is quick."""

import io
import re
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from terradiff.cli import assess, audit, demo, denoise, export, outcomes, qgis, review, train
from terradiff.cli.console import set_progress_format, show_error, show_warning
from terradiff.cli.help_page import SectionedCommand
from terradiff.cli.scoring import evaluate, predict, score
from terradiff.cli.surveys import TimelineCommand, buildings, compare, timeline
from terradiff.errors import TerradiffError
from terradiff.geo.environment import use_own_data
from terradiff.version import __version__

app = typer.Typer(
    name="terradiff",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 100},
)
_FOR_MAPS = demo.demo, compare, timeline, buildings
_FOR_RESULTS = review.review, assess.assess, export.export, outcomes.outcomes, qgis.qgis
_FOR_MODELS = predict, evaluate, score, audit.audit, train.train, denoise.denoise
for command in (*_FOR_MAPS, *_FOR_RESULTS, *_FOR_MODELS):
    app.command(cls=TimelineCommand if command is timeline else SectionedCommand)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"terradiff {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Map and describe what changed between two aerial images of one place."""


def _with_home(argument: str) -> str:
    """Windows' shells leave ``~`` as it is, and so do others within quotes or after ``=``."""
    return re.sub(r"^(--[\w-]+=)?~(?=[/\\]|$)", lambda at: f"{at[1] or ''}{Path.home()}", argument)


def main(arguments: list[str] | None = None) -> None:
    """Run the program. It always ends in ``SystemExit``: 2 for input that the user can mend."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name must not crash an ASCII locale.
    use_own_data()
    arguments = list(map(_with_home, sys.argv[1:] if arguments is None else arguments))
    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        try:
            # A pattern of sheets must stay one argument, which on Windows it otherwise would not.
            app(arguments, prog_name="terradiff", windows_expand_args=False)
        except TerradiffError as error:
            show_error(error)
            sys.exit(2)
        finally:
            set_progress_format("text")
