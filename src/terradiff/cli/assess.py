"""``terradiff assess``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from terradiff import defaults
from terradiff.cli.console import print_json
from terradiff.cli.options import Json
from terradiff.cli.review import After, Before
from terradiff.errors import SettingsError

_TRUTH, _SAMPLE = "Against the truth", "From a sample"

Truth = Annotated[
    Path | None,
    Option(help="The buildings that truly changed: polygons, or a mask.", rich_help_panel=_TRUTH),
]
TruthLayer = Annotated[
    str | None, Option(help="Its layer, if it has several.", rich_help_panel=_TRUTH)
]
Aoi = Annotated[
    Path | None,
    Option(help="The ground that was checked, if not all of it was.", rich_help_panel=_TRUTH),
]
Size = Annotated[
    int | None,
    Option(
        min=20,
        max=defaults.MOST_PLOTS,
        help="How many plots to judge. It can be raised later.",
        show_default=str(defaults.PLOTS),
        rich_help_panel=_SAMPLE,
    ),
]
Seed = Annotated[
    int | None, Option(min=0, help="Chooses the plots.", show_default="0", rich_help_panel=_SAMPLE)
]
Plot = Annotated[
    int | None,
    Option(
        min=16,
        max=512,
        help="A plot's side in metres.",
        show_default="64, or up to 256 where change is rare",
        rich_help_panel=_SAMPLE,
    ),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace misses.gpkg, or discard the sample's judgements.")
]


def assess(
    folder: Annotated[Path, Argument(metavar="DIR", help="A result of compare.")],
    truth: Truth = None,
    truth_layer: TruthLayer = None,
    aoi: Aoi = None,
    size: Size = None,
    seed: Seed = None,
    plot: Plot = None,
    overwrite: Overwrite = False,
    before: Before = None,
    after: After = None,
    as_json: Json = False,
) -> None:
    """Say how right a result is: against the truth, or from a sample that you judge."""
    if truth is None and (truth_layer or aoi):
        raise SettingsError("--truth-layer and --aoi", "belong to --truth", "give that too")
    if truth is not None and (size, seed, plot) != (None, None, None):
        cause = "are for a sample, which --truth makes needless"
        raise SettingsError("--size, --seed and --plot", cause, "leave them out")
    from terradiff.assessment import output
    from terradiff.assessment.census import MISSES, check_against
    from terradiff.assessment.sampler import Sampler
    from terradiff.decisions.folder import ReviewedFolder
    from terradiff.formats.opening import open_result

    result = open_result(folder, {"before": before, "after": after})
    if truth is None:
        sampler = Sampler(folder, result)
        sample = sampler.open(size, seed, plot, overwrite)
        found = sampler.publish(sample)
        details, lines = output.of_sample(sample, folder, result.grid.resolution)
    else:
        census = check_against(result, truth, truth_layer, aoi)
        found, misses = census.assessment, census.save(folder, overwrite and truth.name != MISSES)
        details, lines = output.of_census(census, misses)
    if found or result.assessment:
        ReviewedFolder(folder, result).follow_or_warn()
    figures, table = output.of_figures(found)
    if as_json:
        print_json(figures | details)
    else:
        print(*table, "", *lines, sep="\n")
