"""``terradiff export``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from terradiff import defaults
from terradiff.cli.review import After, Before

Out = Annotated[
    Path,
    Option(
        metavar="FILE", help="A .gpkg, .xlsx, .csv, .zip (shapefile), .kml, .geojson or .html file."
    ),
]
Layer = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The layer to write, such as changes, zones, unexplained or removed.",
        show_default="all in a GeoPackage; else the one that FILE is named after, or changes",
    ),
]
SheetsOf = Annotated[
    Literal["unexplained", "removed", "zones", "sites"] | None,
    Option(help="In place of the report, a printable sheet for each of these that has a change."),
]
MostSheets = Annotated[int, Option(min=1, metavar="N", help="Keep to the N largest.")]


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A result of compare or timeline.")],
    out: Out,
    layer: Layer = None,
    sheets: SheetsOf = None,
    most_sheets: MostSheets = defaults.MOST_SHEETS,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace FILE if it exists.")] = False,
    before: Before = None,
    after: After = None,
) -> None:
    """Write a result as reviewed: its layers, its report, or sheets for field visits.

    It needs no browser and no model. Only HTML needs the images.
    """
    from terradiff.review.export_file import export_file

    content = export_file(
        folder,
        out,
        layer=layer,
        sheets=sheets,
        most_sheets=most_sheets,
        overwrite=overwrite,
        moved={"before": before, "after": after},
    )
    print(f"Wrote {content} in {out}")
