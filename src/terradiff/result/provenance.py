"""What a result was made from: the part of the summary that is known before the model runs."""

import hashlib
import json
from datetime import date
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from affine import Affine
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt
from rasterio.crs import CRS

from terradiff.geo.grid import Grid
from terradiff.language.claims import names_roads
from terradiff.notices import Notice
from terradiff.options import FILE_OPTIONS
from terradiff.storage.documents import Document


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class InputRecord(_Record):
    path: str | None
    """None for an array."""
    sha256: str
    date: str | None


class ModelRecord(_Record):
    name: str
    sha256: str
    classes: list[str]
    terms: str


class GridRecord(_Record):
    width: PositiveInt
    height: PositiveInt
    resolution_m: PositiveFloat
    crs: str | None
    """The nearest code, where there is one."""
    transform: tuple[float, float, float, float, float, float]

    @classmethod
    def of(cls, grid: Grid) -> Self:
        return cls(
            width=grid.width,
            height=grid.height,
            resolution_m=grid.resolution,
            crs=None if grid.crs is None else grid.crs.to_string(),
            transform=grid.transform[:6],
        )


class PermitRecord(_Record):
    """What became of the permit table's rows."""

    rows: int
    """Those with a key."""
    keyless: int = 0
    in_scene: int
    counted: int
    """Those in the scene that were chosen, and lie in the period."""
    undated: int
    unmeasured: int = 0
    """Those that count and state no floor area, if a column of areas was named."""
    where: dict[str, list[str]] = {}
    """By column, the values that were chosen."""
    period: tuple[date, date] | None
    """None if permits of any date count. It includes the lead time."""
    lead_months: int
    keys: int
    unmatched_keys: int
    """Those of no zone in the file, whether in the scene or not."""
    unmatched_examples: list[str]


class Provenance(_Record):
    """Its fields are keys of ``summary.json``. Those with a default are newer than the format."""

    alignment: Document
    notices: list[Notice]
    """About the inputs. Those about the findings follow from the layers."""
    terradiff_version: str
    inputs: dict[str, InputRecord]
    model: ModelRecord
    settings: dict[str, Any]
    """Each option that affects the result, as it took effect. A file is its path and its hash."""
    grid: GridRecord
    crs_wkt: str | None = None
    fingerprints: dict[str, str] = {}
    """For each input and for the model: a hash of all that can alter its answer."""
    permits: PermitRecord | None = None
    is_one_image: bool = False
    """If so, the input ``before`` is a layer of footprints, or nothing."""
    footprint_crs_wkt: str | None = None
    footprint_fields: list[str] = []
    """Of that layer."""

    @property
    def is_inventory(self) -> bool:
        """Whether its changes are simply the buildings of one image."""
        return self.is_one_image and self.footprint_crs_wkt is None

    @property
    def main_layer(self) -> str:
        return "buildings" if self.is_inventory else "changes"

    @property
    def geopackage(self) -> str:
        return f"{self.main_layer}.gpkg"

    @property
    def images(self) -> dict[str, InputRecord]:
        return {"after": self.inputs["after"]} if self.is_one_image else self.inputs

    @property
    def subject(self) -> str:
        """What decisions are about: these images in this CRS, whatever model compared them."""
        hashes = [source.sha256 for source in self.inputs.values()]
        return hashlib.sha256(json.dumps([*hashes, self.grid.crs]).encode()).hexdigest()

    @property
    def option_files(self) -> list[Path]:
        """The inputs other than the images: zones, permits and areas."""
        return [Path(each["path"]) for each in map(self.settings.get, FILE_OPTIONS) if each]

    @property
    def units(self) -> str:
        """Those in which sentences and pages tell areas. Fields are always in metres."""
        return self.settings.get("units", "m")

    @property
    def maps_roads(self) -> bool:
        return bool(self.settings.get("roads")) or any(map(names_roads, self.model.classes))

    @property
    def is_timeline(self) -> bool:
        return len(self.inputs) > 2

    @property
    def dates(self) -> list[str | None]:
        return [source.date for source in self.inputs.values()]

    @property
    def date_names(self) -> list[str]:
        """What each image is called: by its date, else its file, else its place in the order."""
        files = [PureWindowsPath(each.path or "").stem for each in self.inputs.values()]
        dates = [date or file for date, file in zip(self.dates, files, strict=True)]
        numbers = [f"date {number}" for number in range(1, len(files) + 1)]
        return next(own for own in (dates, files, numbers) if len({*own} - {""}) == len(files))

    def restore_grid(self) -> Grid:
        record, named = self.grid, self.crs_wkt or self.grid.crs
        crs = None if named is None else CRS.from_user_input(named)
        place = Affine(*record.transform)
        gsd = float(self.settings["gsd"])
        return Grid(record.height, record.width, place, crs, record.resolution_m, gsd)
