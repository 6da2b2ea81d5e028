"""``terradiff assess``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Option

from terradiff import defaults
from terradiff.cli.console import print_json
from terradiff.cli.options import Json
from terradiff.cli.review import After, Before
from terradiff.errors import SettingsError
from terradiff.storage.documents import Document

if TYPE_CHECKING:
    from terradiff.result.assessment import Assessment
    from terradiff.result.result import Result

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


class _Outcome(NamedTuple):
    assessment: "Assessment | None"
    details: Document
    lines: list[str]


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
    from terradiff.assessment.buildings import FIGURES
    from terradiff.assessment.tables import figure_table
    from terradiff.decisions.folder import ReviewedFolder
    from terradiff.formats.opening import open_result

    result = open_result(folder, {"before": before, "after": after})
    if truth is None:
        assessment, details, lines = _from_sample(folder, result, size, seed, plot, overwrite)
    else:
        assessment, details, lines = _from_truth(folder, result, truth, truth_layer, aoi, overwrite)
    if assessment or result.assessment:
        ReviewedFolder(folder, result).follow_or_warn()
    is_inventory, sentence = result.provenance.is_inventory, "Accuracy is not assessed yet."
    if assessment:
        sentence = assessment.sentence_in("m", is_inventory)
    if as_json:
        found = assessment.model_dump() if assessment else {}
        unknown = dict.fromkeys(("value", "low", "high"))
        figures = {name: found.get(name) or unknown for name in FIGURES}
        print_json({"sentence": sentence, **figures, **details})
    else:
        print(
            sentence,
            *(["", *figure_table(assessment, is_inventory)] if assessment else []),
            "",
            *lines,
            sep="\n",
        )


def _from_truth(
    folder: Path,
    result: "Result",
    truth: Path,
    layer: str | None,
    aoi: Path | None,
    overwrite: bool,
) -> _Outcome:
    from terradiff.assessment.census import MISSES, check_against
    from terradiff.assessment.tables import size_table

    census = check_against(result, truth, layer, aoi)
    path = census.save(folder, overwrite and truth.name != MISSES)
    missed, false = (len(each.features) for each in census.layers)
    sizes = [each._asdict() for each in census.sizes]
    return _Outcome(
        census.assessment,
        {"sizes": sizes, "missed": missed, "false": false, "misses": str(path)},
        [*size_table(census.sizes), "", f"Wrote {missed:,} missed and {false:,} false in {path}"],
    )


def _from_sample(
    folder: Path,
    result: "Result",
    size: int | None,
    seed: int | None,
    plot: int | None,
    overwrite: bool,
) -> _Outcome:
    from terradiff.assessment.sampler import Sampler

    sampler = Sampler(folder, result)
    sample = sampler.open(size, seed, plot, overwrite)
    judged, side = len(sample.judgements), sample.side * result.grid.resolution
    lines = [f"{judged:,} of the sample's {sample.size:,} plots of {side:g} m are judged."]
    if judged < sample.size:
        command = shlex.join(["terradiff", "review", str(folder)])
        lines.append(f"To judge them, run {command} and choose Assess.")
    details = {"size": sample.size, "judged": judged, "seed": sample.seed, "plot_m": side}
    details["unclear"] = sum(each.unclear for each in sample.judgements)
    return _Outcome(
        sampler.publish(sample), {"sample": details | {"strata": sample.populations}}, lines
    )
