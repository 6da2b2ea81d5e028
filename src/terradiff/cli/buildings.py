"""``terradiff buildings``."""

from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from terradiff.cli.console import ProgressFormat, print_json, print_result, progress_bar
from terradiff.cli.options import Json, ProgressFlag, require_out, with_options
from terradiff.options import FLAGS, Options

_OF_CHANGE = ("dates", "align", "roads", "steps", "samples", "seed", "permit", "footprint")


@with_options(*(name for name in FLAGS if not name.startswith(_OF_CHANGE)))
def buildings(
    options: Options,
    image: Annotated[str, Argument(help="The image: a file, folder, pattern or URL.")],
    date: Annotated[
        str | None,
        Option(help="When it was taken, if its tags don't say.", rich_help_panel="Result"),
    ] = None,
    as_json: Json = False,
    progress_format: ProgressFlag = ProgressFormat.TEXT,
) -> None:
    """Map the buildings in one image or mosaic.

    If it is stopped, the same command goes on from where it was.
    """
    require_out(options)
    from terradiff import api

    with progress_bar() as progress:
        options = replace(options, dates=[date] if date else None, progress=progress)
        result = api.buildings(image, **vars(options))
    print_json(result.summary) if as_json else print_result(result, options.out)
