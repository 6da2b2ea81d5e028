"""The grid on which two dates are compared, and the limits on what may lie on it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from affine import Affine

from terradiff.errors import ImageError

if TYPE_CHECKING:
    from rasterio.crs import CRS

    from terradiff.imagery.layer import Layer

MOST_PIXELS = 100_000_000_000
"""The largest grid: 100,000 km² at 1 m."""

_COARSE = 1.5
_TOO_COARSE = 5.0
"""Imagery's pixel size over the model's, past which to warn and to refuse."""


@dataclass(frozen=True)
class Grid:
    """North-up pixels at the model's resolution."""

    height: int
    width: int
    transform: Affine
    """From (col, row) to ``crs`` or, for plain images, to the later image's pixels."""
    crs: CRS | None
    resolution: float
    """A pixel's side on the ground, in metres, at the grid's centre."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width


@dataclass(frozen=True)
class Overlap:
    """How much of the two images' extents is shared. Nodata within them counts as covered."""

    area_km2: float
    before_fraction: float
    after_fraction: float


@dataclass
class Placement:
    """Two dates laid on one grid."""

    grid: Grid
    before: Layer
    after: Layer
    overlap: Overlap
    gsd: float
    """The later image's pixel size on the ground, in metres."""
    gsd_assumed: bool = False
    warnings: list[str] = field(default_factory=list)


def check_size(name: str, grid: Grid) -> None:
    if grid.height * grid.width > MOST_PIXELS:
        km2 = grid.resolution**2 / 1e6
        raise ImageError(
            name,
            f"the scene spans {grid.height * grid.width * km2:,.0f} km², "
            f"and the limit is {MOST_PIXELS * km2:,.0f} km²",
            "compare it in parts with --aoi, or check its pixel size",
        )


def check_detail(name: str, gsd: float, resolution: float) -> list[str]:
    """Refuse imagery that is too coarse to show a building. Returns a warning if it nearly is."""
    sizes = f"pixels are {gsd:,.2f} m wide and the model works at {resolution:g} m"
    if gsd > _TOO_COARSE * resolution * 1.01:
        raise ImageError(
            name,
            f"its {sizes}, so it is too coarse to give a meaningful answer",
            f"use imagery of {_TOO_COARSE * resolution:g} m per pixel or finer, "
            "or correct its georeference or --gsd",
        )
    if gsd > _COARSE * resolution * 1.01:
        return [f"{name} is coarse: its {sizes}, so small changes will be missed."]
    return []
