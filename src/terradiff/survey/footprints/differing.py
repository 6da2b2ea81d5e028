"""Where one image's buildings differ from a layer's. With no layer, every building does."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import shapely
from shapely.affinity import translate

from terradiff.arrays import BUILDING, CORE, Flags, PairWindow, Rgb, label_objects
from terradiff.geo.box import Box
from terradiff.imagery.scene import Scene
from terradiff.inference.results import Detection
from terradiff.options import Options
from terradiff.survey.footprints.registering import shifts_onto, stencil
from terradiff.survey.windows import Window

SURE, ROOF, OPEN = 0.9, 0.5, 0.02
"""The probabilities of a building at which there surely is a roof, likely is, and surely is not."""

LEAST_SURE = 0.6
"""The mean probability from which an object is mapped."""

STANDING_SHARE, GONE_SHARE = 0.3, 0.8
"""So much roof confirms a footprint, and so much open ground shows that it is gone."""

CLEAR_SHARE = 0.5
"""So much of that ground must be free of trees and shadow."""

LEAST_PART_M = 5
"""A narrower difference along a wall is eaves, lean, or a loosely drawn outline."""

LEAST_M2, LEAST_PIXELS = 30, 30
"""The pixels are the image's own. A smaller building may stand there and not show."""

SHADE, LEAVES = 0.5, 0.12
"""Shadow has under this share of a window's median brightness. Unlike a meadow's, a crown's green
varies by this share of its own within `CROWN_M`."""
CROWN_M = 4


Verdict = Literal["standing", "gone"] | None


class Sighting(NamedTuple):
    """What the image shows of one feature of the layer."""

    feature: int
    """Its place in the layer."""
    shift: tuple[int, int]
    """The columns and rows from it to its roof."""
    verdict: Verdict


def against_layer(
    found: Detection, pair: PairWindow, window: Window, scene: Scene, options: Options, label: int
) -> tuple[Detection, tuple[Sighting, ...]]:
    """``found`` compares the image with itself, and ``label`` is the class of buildings.

    Gives what a comparison with an image of the layer would, and the features in the core.
    """
    from scipy import ndimage

    assert found.cover is not None
    cover, (frame, core), gsd = found.cover[1], window, scene.grid.resolution
    chance = cover[BUILDING] * pair.observed
    roofs, earlier = chance > ROOF, np.zeros_like(cover)
    near = np.sort(scene.footprints.query(frame.outline, "intersects"))
    outlines, sightings = list(scene.footprints.geometries[near]), []
    built, removed = roofs, np.zeros_like(roofs)
    if outlines:
        shifts = np.zeros((len(near), 2), int)
        if options.align:
            shifts = shifts_onto(chance, frame, outlines, gsd)
        clear = pair.observed & ~_veiled(pair.after, pair.observed, gsd)
        least = max(options.min_area, LEAST_M2, LEAST_PIXELS * scene.grid.gsd**2) / gsd**2
        missing = np.zeros_like(roofs)
        for index, outline, (cols, rows) in zip(near, outlines, shifts.tolist(), strict=True):
            box, inside = stencil(translate(outline, cols, rows), frame)
            at, pixels = box.within(frame).slices, max(inside.sum(), 1)
            earlier[BUILDING][at] += inside
            earlier[CORE][at] += ndimage.binary_erosion(inside, iterations=round(1 / gsd) or 1)
            roofless = inside & (chance[at] < OPEN) & pair.observed[at]
            bare = roofless & clear[at]
            is_open = roofless.sum() >= GONE_SHARE * pixels and bare.sum() >= CLEAR_SHARE * pixels
            verdict: Verdict = None
            is_whole = (outline & scene.grid.box.outline).area > GONE_SHARE * outline.area
            if (inside & roofs[at]).sum() >= STANDING_SHARE * pixels:
                verdict = "standing"
                missing[at] |= bare
            elif is_whole and pixels >= least and is_open:
                verdict = "gone"
                removed[at] |= inside & ~roofs[at]
            if _is_home(outline, core, scene.grid.box):
                sightings.append(Sighting(int(index), (cols, rows), verdict))
        drawn = earlier[BUILDING] > 0
        numbers, _ = label_objects(roofs)
        apart = roofs & ~np.isin(numbers, numbers[drawn])
        wide = _wide(roofs & ~drawn, gsd)
        parts, _ = label_objects(wide)
        built = apart | (wide & np.isin(parts, parts[_wide(wide & (chance > SURE), gsd)]))
        removed |= _wide(missing, gsd)
    return replace(
        found,
        labels=((built | removed) * label).astype(np.uint8),
        probability=np.where(removed, 1 - chance, chance * (built | ~roofs)),
        built=(~removed).astype(np.float32),
        tile_change=np.zeros_like(found.tile_change),
        cover=np.stack([earlier.clip(max=1), cover]),
    ), tuple(sightings)


def _is_home(outline: shapely.Geometry, core: Box, grid: Box) -> bool:
    """Of all the windows that see a feature, one reports it."""
    point = (outline & grid.outline).point_on_surface()
    return not point.is_empty and bool(core.intersection(Box(int(point.y), int(point.x), 1, 1)))


def _wide(region: Flags, gsd: float) -> Flags:
    """Without its narrow strips. The corners of what is left are kept."""
    from scipy import ndimage

    radius = LEAST_PART_M / gsd / 2
    middles = ndimage.distance_transform_edt(region) > radius
    if not middles.any():
        return middles
    return region & (ndimage.distance_transform_edt(~middles) <= 1.5 * radius)


def _veiled(image: Rgb, observed: Flags, gsd: float) -> Flags:
    """Shadow and trees' crowns, under which a roof may lie."""
    from scipy import ndimage

    red, green, blue = np.moveaxis(image.astype(np.float32), -1, 0)
    grey, side = (red + green + blue) / 3, max(round(CROWN_M / gsd), 3)
    is_green = ndimage.uniform_filter(green - np.maximum(red, blue), 3) > 0.03 * grey
    # Only green ground counts, or the edge of every lawn would vary as a crown does.
    inner = ndimage.minimum_filter(is_green, 3).astype(np.float32)
    share, mean, square = (ndimage.uniform_filter(inner * grey**power, side) for power in range(3))
    is_crown = is_green & (square * share - mean**2 > (LEAVES * mean) ** 2)
    typical = np.median(grey[observed]) if observed.any() else 0
    return (grey < SHADE * typical) | is_crown
