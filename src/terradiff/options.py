"""The options of a comparison.

Each is declared once, here. The command's flags, the Python keywords, the summary's settings and
the key by which a run resumes all follow from `Options`. Importing this loads no numerical library.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import Any, Literal, NamedTuple, TypeVar

from terradiff import defaults
from terradiff.errors import SettingsError
from terradiff.extras import require_extra
from terradiff.language.phrases import METRES
from terradiff.progress import Progress, silent
from terradiff.tabular.dates import ORDERS

PathName = str | PathLike[str]
T = TypeVar("T")

ALL = "all"
"""In ``--permit-where``: every row, or every value of a column."""

_NEEDS = {
    "zone_layer": "zones",
    "zone_field": "zones",
    "zone_keep": "zones",
    "permits": "zones",
    "permit_key": "permits",
    "permit_where": "permits",
    "permit_area": "permits",
    "permit_date": "permits",
    "permit_lead": "permit_date",
    "permit_date_order": "permit_date",
}
"""Options that have no use without another."""


class Flag(NamedTuple):
    """How an option appears on the command line, and what depends on it."""

    help: str
    section: str | None
    affects: Literal["detection", "files"] | None
    """Options that affect either are in the summary. ``files`` needs no new pass of the network."""
    details: dict[str, Any]
    """Further arguments of ``typer.Option``, and the ``type`` where it is not the field's own."""


def _option(
    default: T,
    text: str,
    section: str | None = None,
    affects: Literal["detection", "files"] | None = None,
    **details: Any,
) -> T:
    return field(default=default, metadata={"flag": Flag(text, section, affects, details)})


@dataclass(frozen=True, kw_only=True)
class Options:
    out: PathName | None = _option(None, "The folder for the result.", metavar="DIR")
    overwrite: bool = _option(False, "Replace an earlier result in the output folder.")

    gsd: float | None = _option(
        None,
        "Metres per pixel of images that have no georeference.",
        "Imagery",
        "detection",
    )
    bands: str | None = _option(
        None,
        "The red, green and blue bands: 3,2,1 or bgr; 1 for grey; 1,2,3/3,2,1 for each date.",
        "Imagery",
        "detection",
    )
    fill: str | float | None = _option(
        None,
        "The value that stands for missing ground, or none; 255/none for each date.",
        "Imagery",
        "detection",
        type=str | None,
        show_default="found from the picture",
    )
    stretch: str | None = _option(
        None,
        "The values of black and white, such as 0,3000; auto/0,255 for each date.",
        "Imagery",
        "detection",
        show_default="found from the picture",
    )
    cloud_mask: bool = _option(True, "Leave out ground under opaque cloud.", "Imagery", "detection")
    aoi: PathName | None = _option(
        None, "Compare only inside this vector file's polygons.", "Imagery", "detection"
    )
    ignore: PathName | None = _option(
        None, "Leave out this vector file's polygons, such as clouds.", "Imagery", "detection"
    )
    align: bool = _option(True, "Correct the offset between the dates.", "Imagery", "detection")

    model: PathName | None = _option(
        None,
        "50cm, open or 1m, which are bundled; or a run or model folder, or a Hugging Face id.",
        "Model",
        type=str | None,
        show_default="50cm; open for one image; 1m for pixels over 1.25 m",
    )
    device: str = _option(
        "cpu", "cpu (ONNX Runtime), or cuda (torch, from the train extra).", "Model", "detection"
    )
    steps: int | None = _option(
        None,
        "Denoising steps. 0 gives DiffImage's own mask; 1000 is ancestral DDPM.",
        "Model",
        "detection",
        show_default="the model's own",
    )
    samples: int = _option(1, "Diffusion samples to average.", "Model", "detection")
    seed: int = _option(0, "Seed of the noise.", "Model", "detection")

    min_area: float = _option(
        defaults.MIN_AREA,
        "Drop changed objects smaller than this many square metres.",
        "Result",
        "detection",
    )
    outlines: str = _option(
        "squared",
        "Give buildings straight walls, or follow the mask's pixels.",
        "Result",
        "files",
        metavar="squared|pixels",
    )
    roads: bool = _option(
        False,
        "Also map new and removed roads. Expect many to be missed, and some to be false.",
        "Result",
        "detection",
    )
    dates: Sequence[object] | None = _option(
        None,
        "When the images were taken, if their tags don't say.",
        "Result",
        type=tuple[str, str] | None,
        metavar="A B",
    )
    title: str | None = _option(
        None, "A title for the report and the list of comparisons.", "Result", "files"
    )
    units: str = _option(
        "m", "Tell areas in square metres or square feet.", "Result", "files", metavar="m|ft"
    )
    geojson: bool = _option(False, "Also write each layer as GeoJSON.", "Result")
    csv: bool = _option(False, "Also write each layer as CSV.", "Result")

    zones: PathName | None = _option(
        None, "Total the changes in each polygon of this vector file.", "Parcels", "files"
    )
    zone_layer: str | None = _option(
        None, "The zones' layer, in a file that has several.", "Parcels", "files"
    )
    zone_field: str | None = _option(
        None, "The field that names each zone. Join several with +.", "Parcels", "files"
    )
    zone_keep: str | Sequence[str] | None = _option(
        None,
        "Fields of the zones, such as the address, to carry to every output.",
        "Parcels",
        "files",
        type=str | None,
        metavar="FIELD,...",
    )
    permits: PathName | None = _option(
        None,
        "A table or a layer of permits. Lists the zones with building that none explains.",
        "Parcels",
        "files",
        metavar="TABLE",
    )
    permit_key: str | None = _option(
        None,
        "The table's columns that hold the zones' names. Join the parts of one key with +.",
        "Parcels",
        "files",
        metavar="COLUMN,...",
        show_default="as the zones' field",
    )
    permit_where: str | Sequence[str] | None = _option(
        None,
        "Which rows count, such as Status=Issued,Final. Repeat it for each column.",
        "Parcels",
        "files",
        type=list[str] | None,
        metavar="COLUMN=VALUE,...|all",
    )
    permit_area: str | None = _option(
        None,
        "The table's column of floor areas, in --units. Larger building is then a lead.",
        "Parcels",
        "files",
        metavar="COLUMN",
    )
    permit_date: str | None = _option(
        None,
        "The table's column of dates. Only permits of the images' period then count.",
        "Parcels",
        "files",
        metavar="COLUMN",
    )
    permit_lead: int | None = _option(
        None,
        "How long before the first image a permit still counts.",
        "Parcels",
        "files",
        metavar="MONTHS",
        show_default=str(defaults.PERMIT_LEAD),
    )
    permit_date_order: str | None = _option(
        None, "How to read dates like 01/02/2024.", "Parcels", "files", metavar="dmy|mdy|ymd"
    )
    encoding: str | None = _option(
        None,
        "The encoding of a table or a shapefile that is not Unicode, such as cp1250.",
        "Parcels",
        "files",
        metavar="NAME",
        show_default="guessed",
    )

    footprints: PathName | None = _option(
        None, "A layer of buildings, whose ids go onto the changes.", "Footprints", "detection"
    )
    footprint_layer: str | None = _option(
        None, "The footprints' layer, in a file that has several.", "Footprints", "detection"
    )
    footprint_id: str | None = _option(
        None,
        "The field that identifies each footprint.",
        "Footprints",
        "files",
        metavar="FIELD",
        show_default="the first that tells all apart",
    )

    workers: int = _option(1, "Processes that share the work, at about 1 GB each.", "Large scenes")
    scheduler: str | None = _option(
        None,
        "Run on this dask.distributed cluster (needs the cluster extra).",
        "Large scenes",
        metavar="ADDRESS",
    )

    progress: Progress = silent

    def __post_init__(self) -> None:
        if self.gsd is not None and not 0 < self.gsd < math.inf:
            raise SettingsError(
                "--gsd", f"{self.gsd:g} is not a pixel size", "give metres per pixel, such as 0.5"
            )
        if not 0 <= self.min_area < math.inf:
            raise SettingsError(
                "--min-area", f"{self.min_area} is not an area", "give 0 or more square metres"
            )
        if self.outlines not in ("squared", "pixels"):
            raise SettingsError(
                "--outlines", f"{self.outlines} is unknown", "give squared or pixels"
            )
        if self.units not in METRES:
            raise SettingsError("--units", f"{self.units} is unknown", "give m or ft")
        self._check_parcels()
        if self.dates is not None and isinstance(self.dates, str):
            raise SettingsError("--dates", "is a single text", "give one for each image")
        if self.workers < 1:
            raise SettingsError("--workers", f"{self.workers} is too few", "give 1 or more")
        if self.scheduler is not None:
            if self.workers > 1:
                raise SettingsError("--workers", "a cluster has its own workers", "leave it out")
            require_extra("--scheduler", "cluster", "distributed")

    def _check_parcels(self) -> None:
        for name, needed in _NEEDS.items():
            if getattr(self, name) not in (None, [], ()) and getattr(self, needed) is None:
                flag = flag_name(needed)
                raise SettingsError(flag_name(name), f"has no use without {flag}", f"add {flag}")
        if self.permit_lead is not None and not 0 <= self.permit_lead <= 1200:
            cause = f"{self.permit_lead} is not a lead time"
            raise SettingsError("--permit-lead", cause, "give 0 to 1200 months")
        if self.permit_date_order not in (None, *ORDERS):
            cause = f"{self.permit_date_order} is not an order"
            raise SettingsError("--permit-date-order", cause, "give dmy, mdy or ymd")
        for choice in self.permit_choices:
            if choice != ALL and "=" not in choice[1:]:
                remedy = f"write it like Status=Issued,Final, or give {ALL}"
                raise SettingsError("--permit-where", f"{choice} is not a choice of rows", remedy)
        try:
            "".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            remedy = "give a name such as cp1250, cp949 or mac-roman"
            raise SettingsError("--encoding", f"{self.encoding} is unknown", remedy) from None

    @property
    def permit_choices(self) -> list[str]:
        """Each ``--permit-where``."""
        given = self.permit_where or ()
        return [given] if isinstance(given, str) else list(map(str, given))

    def settings(self) -> dict[str, Any]:
        """The options that affect a result, as JSON holds them. Callers may give NumPy's types."""
        values = {name: getattr(self, name) for name, flag in FLAGS.items() if flag.affects}
        return json.loads(json.dumps(values, default=_plain)) | {"min_area": float(self.min_area)}


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


FLAGS: dict[str, Flag] = {
    each.name: each.metadata["flag"] for each in fields(Options) if each.metadata
}

FILE_OPTIONS = tuple(
    each.name
    for each in fields(Options)
    if each.type == PathName | None and FLAGS[each.name].affects
)
"""The options that name an input file."""


def flag_name(option: str) -> str:
    return f"--{option.replace('_', '-')}"
