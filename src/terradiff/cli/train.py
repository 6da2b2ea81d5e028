"""``terradiff train``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from terradiff.cli.console import print_json, progress_bar
from terradiff.cli.options import Json, with_options
from terradiff.extras import require_extra
from terradiff.options import Options

INTERRUPTED = 130
_LIBRARIES = ("torch", "accelerate", "onnx", "matplotlib", "transformers")


@with_options("gsd", "overwrite")
def train(
    options: Options,
    datasets: Annotated[
        list[Path], Argument(help="One or more datasets. The first one's val split validates.")
    ],
    out: Annotated[Path, Option(help="The run's folder, which --model then takes.")],
    preset: Annotated[
        str | None, Option(help="default (small), dinov2 or paper.", show_default="default")
    ] = None,
    config: Annotated[Path | None, Option(help="A TOML file that amends the preset.")] = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Override a setting. It may be repeated."),
    ] = None,
    source: Annotated[
        str | None,
        Option("--from", help="Fine-tune a run, a model, a Hugging Face id, 1m, 50cm or open."),
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
    as_json: Json = False,
) -> None:
    """Train a model, or fine-tune one, on pairs with masks or captions, and on footprints."""
    require_extra("terradiff train", "train", *_LIBRARIES)
    from terradiff.training.run.plan import Request
    from terradiff.training.run.train import train

    request = Request(
        datasets,
        out,
        preset,
        config,
        source,
        options.gsd,
        resume,
        options.overwrite,
        overrides or (),
    )
    try:
        with progress_bar() as progress:
            outcome = train(request, progress)
    except KeyboardInterrupt:
        print("Stopped. The same command with --resume continues.", file=sys.stderr)
        raise Exit(INTERRUPTED) from None
    if outcome and as_json:
        print_json(outcome.document())
    elif outcome:
        print(outcome)
