"""``terradiff outcomes``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from terradiff.cli.options import with_options
from terradiff.options import Options

Order = Literal["dmy", "mdy", "ymd"]


@with_options("encoding")
def outcomes(
    options: Options,
    folder: Annotated[Path, Argument(metavar="DIR", help="A result that has leads.")],
    table: Annotated[
        Path, Argument(help="The exported leads, with outcome and visited filled in.")
    ],
    date_order: Annotated[Order | None, Option(help="How to read dates like 01/02/2024.")] = None,
) -> None:
    """Close leads with what the field visits found.

    Rows with no outcome are left as they are.
    """
    from terradiff.review.export_file import close_leads

    print(close_leads(folder, table, date_order, options.encoding))
