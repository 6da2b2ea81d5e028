"""The dates on one grid, and its limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from terradiff.errors import ImageError
from terradiff.geo.grid import Grid
from terradiff.imagery.placing.warped import WarpedMosaic
from terradiff.notices import Notice

MOST_PIXELS = 100_000_000_000
"""The largest grid: 100,000 km² at 1 m."""

_COARSE = 1.5
_TOO_COARSE = 5.0
"""Imagery's pixel size over the model's, past which to warn and to refuse."""

_NEVER_COARSE_M = 1.0
"""Models for finer pixels learn from imagery of this size too."""

_FINEST_M = 0.001


@dataclass(frozen=True)
class Overlap:
    """How much of the two images' extents is shared. Nodata within them counts as covered."""

    area_km2: float
    before_fraction: float
    after_fraction: float


@dataclass
class Placement:
    """The dates, from the earliest, laid on one grid."""

    grid: Grid
    dates: Sequence[WarpedMosaic]
    overlap: Overlap
    native: Grid
    """The later image's own pixels, on which a dataset's masks lie."""
    notices: list[Notice] = field(default_factory=list)

    @property
    def before(self) -> WarpedMosaic:
        return self.dates[0]

    @property
    def after(self) -> WarpedMosaic:
        return self.dates[-1]


def check_size(name: str, grid: Grid) -> None:
    if grid.height * grid.width > MOST_PIXELS:
        km2 = grid.resolution**2 / 1e6
        raise ImageError(
            name,
            f"the scene spans {grid.height * grid.width * km2:,.0f} km², "
            f"and the limit is {MOST_PIXELS * km2:,.0f} km²",
            "compare it in parts with --aoi, or check its pixel size",
        )


def check_detail(name: str, gsd: float, resolution: float) -> list[Notice]:
    """Refuse imagery that is too coarse to show a building. Returns a warning if it nearly is."""
    sizes = f"pixels are {gsd:,.2f} m wide and the model works at {resolution:g} m"
    if gsd < _FINEST_M:
        raise ImageError(
            name,
            f"its pixels are {gsd:.2g} m wide, which no aerial image has",
            "correct its georeference or --gsd: degrees may be tagged as metres",
        )
    if gsd > _TOO_COARSE * resolution * 1.01:
        raise ImageError(
            name,
            f"its {sizes}, so it is too coarse to give a meaningful answer",
            f"use imagery of {_TOO_COARSE * resolution:g} m per pixel or finer, "
            "or correct its georeference or --gsd",
        )
    if gsd > max(_COARSE * resolution, _NEVER_COARSE_M) * 1.01:
        return [
            Notice("coarse", f"{name} is coarse: its {sizes}, so small changes will be missed.")
        ]
    return []


def unknown_pixel_size(name: str) -> ImageError:
    return ImageError(
        name,
        "has no georeference, so the size of its pixels is unknown",
        "give the metres per pixel (--gsd), on which every area depends",
    )
