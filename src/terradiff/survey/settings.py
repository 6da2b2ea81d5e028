"""The options of one comparison, named as on the command line."""

import math
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from terradiff import defaults
from terradiff.errors import SettingsError
from terradiff.extras import require_extra
from terradiff.imagery.scene import SceneOptions
from terradiff.inference.sampling import Sampling

PathName = str | PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Settings:
    gsd: float | None = None
    bands: str | None = None
    aoi: PathName | None = None
    ignore: PathName | None = None
    align: bool = True
    steps: int | None = None
    samples: int = 1
    seed: int = 0
    min_area: float = defaults.MIN_AREA
    zones: PathName | None = None
    zone_field: str | None = None
    dates: tuple[object, object] | None = None
    geojson: bool = False
    csv: bool = False
    workers: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.min_area < math.inf:
            raise SettingsError(
                "--min-area", f"{self.min_area} is not an area", "give 0 or more square metres"
            )
        if self.zone_field is not None and self.zones is None:
            raise SettingsError("--zone-field", "there are no zones to name", "add --zones FILE")
        if self.dates is not None and (isinstance(self.dates, str) or len(self.dates) != 2):
            raise SettingsError("--dates", "two dates are needed", "give one for each image")
        if self.workers < 1:
            raise SettingsError("--workers", f"{self.workers} is too few", "give 1 or more")
        if self.scheduler is not None:
            if self.workers > 1:
                raise SettingsError("--workers", "a cluster has its own workers", "leave it out")
            require_extra("--scheduler", "cluster", "distributed")

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.steps, self.samples, self.seed)

    @property
    def scene_options(self) -> SceneOptions:
        aoi, ignore = (None if path is None else Path(path) for path in (self.aoi, self.ignore))
        return SceneOptions(
            gsd=self.gsd, bands=self.bands, aoi=aoi, ignore=ignore, align=self.align
        )
