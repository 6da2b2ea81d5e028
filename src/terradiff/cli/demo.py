"""``terradiff demo``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from terradiff.cli import options
from terradiff.cli.console import print_json, print_result

DEFAULT_OUT = Path("terradiff-demo")


def demo(
    out: Annotated[Path, Option(help="The folder for the pair and the result.")] = DEFAULT_OUT,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Draw a sample pair, and compare it with the bundled model."""
    from terradiff.demo.run import run_demo

    result = run_demo(out, overwrite)
    notice = "This pair is drawn, not photographed. The answer is the bundled model's."
    print(notice, file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print_json(result.summary)
    else:
        print_result(result, out)
