"""Laying two images that have no georeference on one grid."""

from affine import Affine

from terradiff import defaults
from terradiff.errors import ImageError
from terradiff.imagery.grid import Grid, Overlap, Placement, check_detail, check_size
from terradiff.imagery.layer import plain_layer, upright_shape
from terradiff.imagery.picture import Picture

_PROPORTION_TOLERANCE = 0.02


def place_plain(before: Picture, after: Picture, resolution: float, gsd: float | None) -> Placement:
    """Take both images to show the same ground, edge to edge. ``gsd`` is the later one's."""
    after_gsd = defaults.GSD if gsd is None else gsd
    height, width = upright_shape(after)
    warnings = _check_sizes(before, after)
    warnings += check_detail(after.input.name, after_gsd, resolution)
    warnings += check_detail(
        before.input.name, after_gsd * max(height, width) / max(upright_shape(before)), resolution
    )
    rows, cols = (max(1, round(side * after_gsd / resolution)) for side in (height, width))
    grid = Grid(rows, cols, Affine.scale(width / cols, height / rows), None, resolution)
    check_size(after.input.name, grid)
    return Placement(
        grid,
        plain_layer(before, grid.shape),
        plain_layer(after, grid.shape),
        Overlap(height * width * after_gsd**2 / 1e6, 1.0, 1.0),
        after_gsd,
        gsd_assumed=gsd is None,
        warnings=warnings,
    )


def _check_sizes(before: Picture, after: Picture) -> list[str]:
    small, large = sorted((upright_shape(before), upright_shape(after)), key=max)
    if small == large:
        return []
    sizes = "{1}×{0} and {3}×{2} pixels".format(*upright_shape(before), *upright_shape(after))
    scale = max(small) / max(large)
    for side, larger_side in zip(small, large, strict=True):
        if abs(side - larger_side * scale) > max(1, _PROPORTION_TOLERANCE * side):
            raise ImageError(
                f"{before.input.name} and {after.input.name}",
                f"their sizes, {sizes}, differ in proportion, so they cannot be one scene",
                "crop them to the same ground, or give both a georeference",
            )
    return [f"The images are {sizes}. They are taken to show the same ground, edge to edge."]
