"""``terradiff compare``, ``timeline`` and ``buildings``."""

import atexit
import gc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from terradiff.cli.console import (
    print_json,
    print_result,
    progress_bar,
    set_progress_format,
    show_warning,
)
from terradiff.cli.help_page import SectionedCommand
from terradiff.cli.options import Json, with_options
from terradiff.errors import SettingsError
from terradiff.options import FLAGS, Options

if TYPE_CHECKING:
    from terradiff.public import Result

ProgressFlag = Annotated[
    Literal["text", "json"],
    Option(
        "--progress",
        callback=set_progress_format,
        help="With json, progress, warnings and errors are one JSON object a line on stderr.",
    ),
]

_OF_CHANGE = ("dates", "align", "roads", "steps", "samples", "seed", "permit", "footprint")


@with_options(*FLAGS)
def compare(
    options: Options,
    before: Annotated[str, Argument(help="The earlier image, or a layer of building footprints.")],
    after: Annotated[str, Argument(help="The later image: a file, folder, pattern or URL.")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the overlap, grid and expected time; write nothing.")
    ] = False,
    as_json: Json = False,
    progress_format: ProgressFlag = "text",
) -> None:
    """Map and describe what changed between two images or mosaics.

    If it is stopped, the same command goes on from where it was.
    """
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
    else:
        _run(partial(api.compare, before, after), options, as_json)


class TimelineCommand(SectionedCommand):
    """Lets ``--dates`` take one value for each image, where click wants a fixed number."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--dates" in args:
            from terradiff.imagery.sources.folders import matches

            start = args.index("--dates")
            values = list(takewhile(lambda word: not word.startswith("-"), args[start + 1 :]))
            # The images may follow the dates with no flag between them.
            half = values[len(values) // 2 :]
            if len(half) > 2 and all(matches(Path(word)) or "://" in word for word in half):
                values = values[: -len(half)]
            flags = [f"--dates={value}" for value in values]
            args = [*args[:start], *flags, *args[start + 1 + len(values) :]]
        return super().parse_args(ctx, args)


@with_options(*(name for name in FLAGS if name != "dates"))
def timeline(
    options: Options,
    images: Annotated[
        list[str], Argument(help="Three or more images or folders of tiles, the earliest first.")
    ],
    dates: Annotated[
        list[str] | None,
        Option(
            "--dates",
            help="When each image was taken.",
            metavar="A B C...",
            rich_help_panel="Result",
        ),
    ] = None,
    as_json: Json = False,
    progress_format: ProgressFlag = "text",
) -> None:
    """Map what changed over three or more dates, and between which two it happened.

    If it is stopped, the same command goes on from where it was.
    """
    from terradiff import api
    from terradiff.imagery.sources.folders import matches

    if len(images) == 1:  # Windows' shells leave a pattern such as flights\*.tif as it is.
        images = sorted(map(str, matches(Path(images[0]))))
    _run(partial(api.timeline, images), replace(options, dates=dates), as_json)


@with_options(*(name for name in FLAGS if not name.startswith(_OF_CHANGE)))
def buildings(
    options: Options,
    image: Annotated[str, Argument(help="The image: a file, folder, pattern or URL.")],
    date: Annotated[
        str | None,
        Option(help="When it was taken, if its tags don't say.", rich_help_panel="Result"),
    ] = None,
    as_json: Json = False,
    progress_format: ProgressFlag = "text",
) -> None:
    """Map the buildings in one image or mosaic.

    If it is stopped, the same command goes on from where it was.
    """
    from terradiff import api

    _run(partial(api.buildings, image), replace(options, dates=[date] if date else None), as_json)


def _run(survey: "Callable[..., Result]", options: Options, as_json: bool) -> None:
    if options.out is None:
        raise SettingsError("--out", "is missing", "name a folder for the result")
    with progress_bar() as progress:
        result = survey(**vars(replace(options, progress=progress)))
    print_result(result, as_json)
