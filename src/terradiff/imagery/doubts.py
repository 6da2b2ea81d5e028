"""Reasons to think that two images are not an earlier and a later view of one place."""

import random
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from affine import Affine
from PIL import Image

from terradiff.arrays import Floats, Rgb
from terradiff.geo.box import Box
from terradiff.imagery.placing.correlation import resemblance
from terradiff.imagery.placing.registration import MOST_OFFSET_M
from terradiff.imagery.scene import BLOCK, Scene
from terradiff.imagery.sources.source import Source
from terradiff.notices import Notice
from terradiff.tabular.dates import find_dates

_COMPRESSION_NOISE = 5
"""Grey levels by which two copies of one picture may differ, in means of 8 × 8 pixels."""
_ALIKE = 2.5
"""The resemblance that most views of different places stay below, and few of one place."""
_LEAST_AREA_KM2 = 0.04
"""One building site can cover all of a smaller scene."""
_SAMPLED_BLOCKS = 64
_COMPARED_PIXEL_M, _COMPARED_SIDE = 2, 512
_STAGES = {"before": 0, "pre": 0, "earlier": 0, "t1": 0, "after": 1, "post": 1, "later": 1, "t2": 1}


def notices_of(scene: Scene, dates: Sequence[object] | None = None) -> list[Notice]:
    """The doubts about each step, then the scene's own. ``dates`` are those that the user gave."""
    is_dated = dates is not None and all(find_dates(str(date)) for date in dates)
    doubts = (
        scene.about(step, doubt)
        for step in scene.steps
        if not step.is_one_image
        for doubt in _doubts(step, is_dated)
    )
    return [*doubts, *scene.notices]


def _doubts(scene: Scene, is_dated: bool) -> Iterator[Notice]:
    doubt, blocks = partial(Notice, weight="doubt"), _sampled_blocks(scene)
    if _is_same_image(scene, blocks):
        yield doubt("same_image", "The two dates are the same image, so no change can be found.")
    elif _is_another_place(scene, blocks):
        yield doubt(
            "other_place",
            "The two images may not be one place: nothing on the ground is recognisable in both. "
            f"They may also lie over {MOST_OFFSET_M:g} m apart, or all of it may have changed.",
        )
    is_dated = is_dated or all(source.date for source in scene.sources)
    if not is_dated and _are_names_reversed(scene.sources[0], scene.sources[-1]):
        yield doubt(
            "reversed",
            "The dates look reversed, to judge by their names. If so, built and removed are "
            "swapped: give the earlier image first.",
        )


def _sampled_blocks(scene: Scene) -> list[Box]:
    """All the covered blocks of a small scene, and the same few each time of a large one."""
    rows, cols = (range(0, side, BLOCK) for side in scene.grid.shape)
    count = len(rows) * len(cols)
    drawn = random.Random(0).sample(range(count), min(count, 100 * _SAMPLED_BLOCKS))
    blocks = (Box(rows[at // len(cols)], cols[at % len(cols)], BLOCK, BLOCK) for at in drawn)
    inside = filter(None, map(scene.grid.box.intersection, blocks))
    return list(islice(filter(scene.covers, inside), _SAMPLED_BLOCKS))


def _is_same_image(scene: Scene, blocks: list[Box]) -> bool:
    before, after = scene.sources
    if before.path is not None and before.path == after.path:
        return True
    windows = (scene.read(*block) for block in blocks)
    alike = (
        np.abs(_means(window.before) - _means(window.after)).max() <= _COMPRESSION_NOISE
        for window in windows
    )
    return bool(blocks) and all(alike) and scene.shows_photographs


def _means(rgb: Rgb) -> Floats:
    return np.array(Image.fromarray(rgb).convert("L").reduce(8), np.float32)


def _is_another_place(scene: Scene, blocks: list[Box]) -> bool:
    registration, grid = scene.registration, scene.grid
    is_small = scene.overlap.area_km2 < _LEAST_AREA_KM2
    if is_small or registration.found or not registration.patches or not scene.shows_photographs:
        return False
    step = _COMPARED_PIXEL_M / grid.resolution
    middle = next(iter(blocks), grid.box)
    box = grid.box.around(middle.row, middle.col, round(_COMPARED_SIDE * step))
    to_grid = Affine.translation(box.col, box.row) @ Affine.scale(step)
    window = scene.view(to_grid, (int(box.height / step), int(box.width / step)))
    return resemblance(*window, reach=3) < _ALIKE


def _are_names_reversed(before: Source, after: Source) -> bool:
    """By the first date in which they differ, or else by words such as "after"."""
    paths = [Path(source.name).parts[-3:] for source in (before, after)]
    shared = set(paths[0]) & set(paths[1])
    names = ["/".join(part for part in parts if part not in shared) for parts in paths]
    for one, other in zip(*map(find_dates, names), strict=False):
        if one.last < other.first or other.last < one.first:
            return other.last < one.first
    stages = [
        {_STAGES[word] for word in re.findall(r"t\d\b|[a-z]+", name.lower()) if word in _STAGES}
        for name in names
    ]
    return stages == [{1}, {0}]
