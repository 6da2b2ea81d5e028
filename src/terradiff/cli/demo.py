"""``terradiff demo``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from terradiff.cli.console import print_result
from terradiff.cli.options import Json, with_options
from terradiff.errors import SettingsError
from terradiff.options import Options

DEFAULT_OUT = Path("terradiff-demo")


@with_options("overwrite")
def demo(
    options: Options,
    out: Annotated[Path, Option(help="The folder for the pair and the result.")] = DEFAULT_OUT,
    parcels: Annotated[
        bool,
        Option("--parcels", help="Draw three flights, with parcels and permits, and use those."),
    ] = False,
    footprints: Annotated[
        bool,
        Option(
            "--footprints", help="Draw one flight and an old layer of buildings, and update it."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Draw a sample pair, and compare it with the bundled model."""
    if parcels and footprints:
        raise SettingsError("--footprints", "is another sample than --parcels", "give one of them")
    from terradiff.demo.run import run_county_demo, run_demo, run_footprint_demo

    run = run_county_demo if parcels else run_footprint_demo if footprints else run_demo
    result = run(out, options.overwrite)
    notice = "This pair is drawn, not photographed. The answer is the bundled model's."
    print(notice, file=sys.stderr if as_json else sys.stdout)
    print_result(result, as_json)
