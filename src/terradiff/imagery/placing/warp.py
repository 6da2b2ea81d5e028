"""Resampling a mosaic onto a block of the grid, once, whatever lies between the two.

Reprojection, rotation, scale and the alignment of the dates are folded into one affine map for
each block. Over a few hundred metres, that is within millimetres of the true projection.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from affine import Affine
from PIL import Image
from rasterio.warp import Resampling, reproject

from terradiff.arrays import Flags, Floats, Rgb, Shape
from terradiff.geo.box import Box
from terradiff.geo.quiet import ignoring_warnings
from terradiff.imagery.pixels.mosaic import Mosaic
from terradiff.imagery.pixels.sampling import Place
from terradiff.imagery.sources.raster import Raster, Values

_NEGLIGIBLE_SHEAR = 0.1
"""Pixels by which a block's corner may be misplaced in order to take the faster, unrotated path."""

_SLACK = 1e-6


class _Part(NamedTuple):
    """What one sheet holds under a block."""

    rgb: Rgb
    present: Flags
    to_part: Affine
    """From the block's pixels to those of ``rgb``."""


def warp(
    mosaic: Mosaic, placements: Iterable[tuple[Raster, Affine]], shape: Shape
) -> tuple[Rgb, Flags]:
    """Render a block from sheets, each with the map from the block's pixels to its own.

    Returns the colours and where they were observed. Where sheets overlap, the first one wins.
    """
    placements = list(placements)
    reads = (_read_part(mosaic, sheet, to_sheet, shape) for sheet, to_sheet in placements)
    parts: Iterable[_Part] = (part for part in reads if part is not None)
    if len(placements) == 1:
        parts = list(parts)
        if parts and _fills_block(parts[0], shape):
            return _resize(parts[0].rgb, parts[0].to_part, shape), np.ones(shape, bool)
    return _blend(parts, shape)


def shrink_for(step: float) -> int:
    """By how much to average imagery as it is read, if ``step`` of its pixels make one of ours.

    Twice the grid's detail is kept. Past 1, GDAL reads a file's overviews if it has any.
    """
    return max(1, int(step / 2))


def _blend(parts: Iterable[_Part], shape: Shape) -> tuple[Rgb, Flags]:
    """A pixel comes from the first sheet that holds all of its kernel, or else from all it touches.

    The weights of sheets that meet add up to one, so that no seam shows between them.
    """
    total = np.zeros((4, *shape), np.float32)
    settled = np.zeros(shape, bool)
    for part in parts:
        if (box := _touched(part).intersection(Box(0, 0, *shape))) is None:
            continue
        within = part._replace(to_part=part.to_part @ Affine.translation(box.col, box.row))
        layer = _resample_weighted(within, (box.height, box.width))
        sums, done = total[:, *box.slices], settled[box.slices]
        complete = np.abs(layer[3] - 1) < 1e-5
        np.copyto(sums, np.where(complete, layer, sums + layer), where=~done)
        done |= complete
        if settled.all():
            break
    observed = total[3] > 0.5
    colours = np.divide(total[:3], total[3], out=np.zeros_like(total[:3]), where=observed)
    rgb = np.clip(colours + 0.5, 0, 255).astype(np.uint8).transpose(1, 2, 0)
    return np.ascontiguousarray(rgb), observed


def _read_part(mosaic: Mosaic, sheet: Raster, to_sheet: Affine, shape: Shape) -> _Part | None:
    shrink = shrink_for(min(_steps(to_sheet)))
    height, width = sheet.header.shape_at(shrink)
    to_level = Affine.scale(width / sheet.header.width, height / sheet.header.height) @ to_sheet
    to_level = _without_slight_shear(to_level, shape)
    box = _reach(to_level, shape).intersection(Box(0, 0, height, width))
    if box is None:
        return None
    rgb, present = mosaic.read(Place(sheet, box, shrink))
    if not present.any():
        return None
    return _Part(rgb, present, Affine.translation(-box.col, -box.row) @ to_level)


def _steps(to_source: Affine) -> tuple[float, float]:
    """How many of the source's columns, and of its rows, one pixel of the block spans."""
    return math.hypot(to_source.a, to_source.b), math.hypot(to_source.d, to_source.e)


def _without_slight_shear(to_source: Affine, shape: Shape) -> Affine:
    a, b, c, d, e, f = to_source[:6]
    across, down = b * shape[0] / 2, d * shape[1] / 2
    if abs(across) <= _NEGLIGIBLE_SHEAR * a and abs(down) <= _NEGLIGIBLE_SHEAR * e:
        return Affine(a, 0, c + across, 0, e, f + down)
    return to_source


def _is_upright(to_source: Affine) -> bool:
    return to_source.b == to_source.d == 0 and to_source.a > 0 and to_source.e > 0


def _reach(to_source: Affine, shape: Shape) -> Box:
    """The source pixels that the cubic kernel touches."""
    corners = [to_source @ (col, row) for row in (0, shape[0]) for col in (0, shape[1])]
    cols, rows = zip(*corners, strict=True)
    across, down = (2 * max(step, 1) + 2 for step in _steps(to_source))
    left, right = math.floor(min(cols) - across), math.ceil(max(cols) + across)
    top, bottom = math.floor(min(rows) - down), math.ceil(max(rows) + down)
    return Box(top, left, bottom - top, right - left)


def _touched(part: _Part) -> Box:
    """The block's pixels whose kernel touches a part, so that a small sheet costs little."""
    return _reach(~part.to_part, (part.present.shape[0], part.present.shape[1]))


def _fills_block(part: _Part, shape: Shape) -> bool:
    height, width = part.present.shape
    (left, top), (right, bottom) = part.to_part @ (0, 0), part.to_part @ shape[::-1]
    inside = min(left, top, width - right, height - bottom) > -_SLACK
    return _is_upright(part.to_part) and inside and bool(part.present.all())


def _resample_weighted(part: _Part, shape: Shape) -> Floats:
    """Red, green and blue times their weight, then the weight: absent pixels add nothing."""
    reach, held = _reach(part.to_part, shape), Box(0, 0, *part.present.shape)
    shared = reach.intersection(held) or held
    planes = np.zeros((4, reach.height, reach.width), np.float32)
    target, present = planes[:, *shared.within(reach).slices], part.present[shared.slices]
    np.multiply(part.rgb[shared.slices].transpose(2, 0, 1), present, out=target[:3])
    target[3] = present
    to_planes = Affine.translation(-reach.col, -reach.row) @ part.to_part
    if _is_upright(to_planes):
        return np.stack([_resize(plane, to_planes, shape) for plane in planes])
    return _rotate(planes, to_planes, shape)


def _resize(values: Values, to_source: Affine, shape: Shape) -> Values:
    col, row = round(to_source.c), round(to_source.f)
    if to_source.almost_equals(Affine.translation(col, row), _SLACK):
        return values[Box(row, col, *shape).slices].copy()
    corners = np.array([to_source @ (0, 0), to_source @ shape[::-1]])
    left, top, right, bottom = np.clip(corners, 0, values.shape[1::-1]).ravel().tolist()
    image = Image.fromarray(values)
    return np.array(image.resize(shape[::-1], Image.Resampling.BICUBIC, (left, top, right, bottom)))


def _rotate(planes: Floats, to_source: Affine, shape: Shape) -> Floats:
    """GDAL's cubic kernel is Pillow's, and widens in the same way when told the scale."""
    # GDAL needs a CRS, and takes an identity transform for a missing one.
    crs, frame = "EPSG:3857", Affine(1, 0, 1e4, 0, -1, 1e4)
    across, down = _steps(to_source)
    rotated = np.zeros((len(planes), *shape), np.float32)
    with ignoring_warnings():
        reproject(
            planes,
            rotated,
            src_transform=frame,
            dst_transform=frame @ to_source,
            src_crs=crs,
            dst_crs=crs,
            resampling=Resampling.cubic,
            XSCALE=1 / across,
            YSCALE=1 / down,
        )
    return rotated
