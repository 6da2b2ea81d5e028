"""Two dates on one grid, its limits, and the grid of images that have no georeference."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from affine import Affine

from terradiff.errors import ImageError
from terradiff.geo.grid import Grid
from terradiff.imagery.pixels.mosaic import Mosaic
from terradiff.imagery.placing.warped import WarpedMosaic, plain_warp, upright_shape
from terradiff.notices import Notice

MOST_PIXELS = 100_000_000_000
"""The largest grid: 100,000 km² at 1 m."""

_COARSE = 1.5
_TOO_COARSE = 5.0
"""Imagery's pixel size over the model's, past which to warn and to refuse."""

_NEVER_COARSE_M = 1.0
"""Models for finer pixels learn from imagery of this size too."""

_FINEST_M = 0.001
_PROPORTION_TOLERANCE = 0.02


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


def place_plain(dates: Sequence[Mosaic], resolution: float | None, gsd: float | None) -> Placement:
    """Take all images to show the same ground, edge to edge. ``gsd`` is the last one's."""
    *earlier, after = dates
    if gsd is None:
        raise unknown_pixel_size(after.source.name)
    height, width = upright_shape(after)
    gsds = [gsd * max(height, width) / max(upright_shape(date)) for date in dates]
    resolution = resolution or gsd
    notices = [each for date in earlier for each in _check_sizes(date, after)]
    sized = list(zip(dates, gsds, strict=True))
    notices += [
        each
        for date, own in sized[::-1]
        for each in check_detail(date.source.name, own, resolution)
    ]
    rows, cols = (max(1, round(side * gsd / resolution)) for side in (height, width))
    grid = Grid(rows, cols, Affine.scale(width / cols, height / rows), None, resolution, gsd)
    check_size(after.source.name, grid)
    return Placement(
        grid,
        [plain_warp(date, grid.shape, own) for date, own in sized],
        Overlap(height * width * gsd**2 / 1e6, 1.0, 1.0),
        native=Grid(height, width, Affine.identity(), None, gsd, gsd),
        notices=notices,
    )


def _check_sizes(before: Mosaic, after: Mosaic) -> list[Notice]:
    small, large = sorted((upright_shape(before), upright_shape(after)), key=max)
    if small == large:
        return []
    sizes = "{1}×{0} and {3}×{2} pixels".format(*upright_shape(before), *upright_shape(after))
    scale = max(small) / max(large)
    for side, larger_side in zip(small, large, strict=True):
        if abs(side - larger_side * scale) > max(1, _PROPORTION_TOLERANCE * side):
            raise ImageError(
                f"{before.source.name} and {after.source.name}",
                f"their sizes, {sizes}, differ in proportion, so they cannot be one scene",
                "crop them to the same ground, or give both a georeference",
            )
    taken = f"The images are {sizes}. They are taken to show the same ground, edge to edge."
    return [Notice("pixel_size", taken)]
