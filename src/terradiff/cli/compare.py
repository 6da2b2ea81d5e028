"""``terradiff compare``."""

import atexit
import gc
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from terradiff import defaults
from terradiff.cli import options
from terradiff.cli.console import print_json, print_result, progress_bar, show_warning
from terradiff.errors import SettingsError


def _option(names: str, text: str, panel: str, **details: Any) -> Any:
    return Option(names, help=text, rich_help_panel=panel, show_default=False, **details)


Before = Annotated[Path, Argument(help="The earlier image, or a folder of its tiles.")]
After = Annotated[Path, Argument(help="The later image, or a folder of its tiles.")]
Out = Annotated[Path | None, Option("--out", help="The folder for the result.", metavar="DIR")]
DryRun = Annotated[
    bool, Option("--dry-run", help="Print the overlap, grid and expected time; write nothing.")
]
Bands = Annotated[
    str | None,
    _option(
        "--bands",
        "The red, green and blue bands: 3,2,1 or bgr; 1 for grey; 1,2,3/3,2,1 for each date.",
        "Imagery",
    ),
]
Aoi = Annotated[
    Path | None, _option("--aoi", "Compare only inside this vector file's polygons.", "Imagery")
]
Ignore = Annotated[
    Path | None,
    _option("--ignore", "Leave out this vector file's polygons, such as clouds.", "Imagery"),
]
Align = Annotated[
    bool,
    _option("--align/--no-align", "Correct the offset between the dates (the default).", "Imagery"),
]
Dates = Annotated[
    tuple[str, str] | None,
    _option(
        "--dates", "When the images were taken, if their tags don't say.", "Result", metavar="A B"
    ),
]
Zones = Annotated[
    Path | None,
    _option("--zones", "Total the changes in each polygon of this vector file.", "Result"),
]
ZoneField = Annotated[
    str | None, _option("--zone-field", "The field that names each zone.", "Result")
]
GeoJson = Annotated[bool, _option("--geojson", "Also write each layer as GeoJSON.", "Result")]
Csv = Annotated[bool, _option("--csv", "Also write each layer as CSV.", "Result")]
Workers = Annotated[
    int, _option("--workers", "Processes that share the work, at about 1 GB each.", "Large scenes")
]
Scheduler = Annotated[
    str | None,
    _option(
        "--scheduler",
        "Run on this dask.distributed cluster (needs the cluster extra).",
        "Large scenes",
        metavar="ADDRESS",
    ),
]


def compare(
    before: Before,
    after: After,
    out: Out = None,
    gsd: options.Gsd = None,
    min_area: options.MinArea = defaults.MIN_AREA,
    overwrite: options.Overwrite = False,
    dry_run: DryRun = False,
    json: options.Json = False,
    bands: Bands = None,
    aoi: Aoi = None,
    ignore: Ignore = None,
    align: Align = True,
    dates: Dates = None,
    zones: Zones = None,
    zone_field: ZoneField = None,
    geojson: GeoJson = False,
    csv: Csv = False,
    model: options.ModelName = None,
    steps: options.Steps = None,
    samples: options.Samples = 1,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """Map and describe what changed between two images or mosaics.

    If it is stopped, the same command goes on from where it was.
    """
    if out is None and not dry_run:
        raise SettingsError("--out", "is missing", "name a folder for the result")
    # Searching the libraries' objects for garbage, as they load and again at exit, would take a
    # sixth of a small run's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from terradiff.api import load

    comparer = load(model, device)
    settings: dict[str, Any] = {
        **{"gsd": gsd, "bands": bands, "aoi": aoi, "ignore": ignore, "align": align},
        **{"steps": steps, "samples": samples, "seed": seed, "min_area": min_area},
        **{"dates": dates, "zones": zones, "zone_field": zone_field},
        **{"geojson": geojson, "csv": csv, "workers": workers, "scheduler": scheduler},
    }
    if dry_run:
        _print_estimate(comparer.estimate(before, after, **settings), json)
        return
    with progress_bar() as progress:
        result = comparer.compare(
            before, after, out=out, overwrite=overwrite, progress=progress, **settings
        )
    if json:
        print_json(result.summary)
    else:
        print_result(result, out)


def _print_estimate(plan: dict[str, Any], json: bool) -> None:
    from terradiff.survey.estimate import estimate_lines

    for warning in plan["warnings"]:
        show_warning(warning)
    if json:
        print_json(plan)
    else:
        print(*estimate_lines(plan), sep="\n")
