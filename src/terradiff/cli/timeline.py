"""``terradiff timeline``."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from terradiff.cli.console import ProgressFormat, print_json, print_result, progress_bar
from terradiff.cli.help_page import SectionedCommand
from terradiff.cli.options import Json, ProgressFlag, require_out, with_options
from terradiff.options import FLAGS, Options


class Command(SectionedCommand):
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
    progress_format: ProgressFlag = ProgressFormat.TEXT,
) -> None:
    """Map what changed over three or more dates, and between which two it happened.

    If it is stopped, the same command goes on from where it was.
    """
    require_out(options)
    from terradiff import api
    from terradiff.imagery.sources.folders import matches

    if len(images) == 1:  # Windows' shells leave a pattern such as flights\*.tif as it is.
        images = sorted(map(str, matches(Path(images[0]))))

    with progress_bar() as progress:
        result = api.timeline(images, **vars(replace(options, dates=dates, progress=progress)))
    print_json(result.summary) if as_json else print_result(result, options.out)
