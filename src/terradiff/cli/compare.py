"""``terradiff compare``."""

import atexit
import gc
from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from terradiff.cli.console import (
    ProgressFormat,
    print_json,
    print_result,
    progress_bar,
    show_warning,
)
from terradiff.cli.options import Json, ProgressFlag, require_out, with_options
from terradiff.options import FLAGS, Options


@with_options(*FLAGS)
def compare(
    options: Options,
    before: Annotated[str, Argument(help="The earlier image, or a layer of building footprints.")],
    after: Annotated[str, Argument(help="The later image: a file, folder, pattern or URL.")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the overlap, grid and expected time; write nothing.")
    ] = False,
    as_json: Json = False,
    progress_format: ProgressFlag = ProgressFormat.TEXT,
) -> None:
    """Map and describe what changed between two images or mosaics.

    If it is stopped, the same command goes on from where it was.
    """
    if not dry_run:
        require_out(options)
    # The libraries' many objects are no garbage: don't search them as they load, or at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from terradiff import api
    from terradiff.survey.estimate import estimate_lines

    if dry_run:
        keywords = dict(vars(options))
        comparer, images = api.chosen_for([before, after], keywords)
        plan = comparer.estimate(*images, **keywords)
        for warning in plan["warnings"]:
            show_warning(warning)
        print_json(plan) if as_json else print(*estimate_lines(plan), sep="\n")
        return
    with progress_bar() as progress:
        result = api.compare(before, after, **vars(replace(options, progress=progress)))
    if as_json:
        print_json(result.summary)
        return
    print_result(result, options.out)
