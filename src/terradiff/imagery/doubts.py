"""Reasons to think that two images are not an earlier and a later view of one place."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from affine import Affine
from PIL import Image

from terradiff.arrays import Floats, Rgb
from terradiff.imagery.placing.correlation import resemblance
from terradiff.imagery.placing.registration import MOST_OFFSET_M
from terradiff.imagery.scene import Scene
from terradiff.imagery.series import about
from terradiff.imagery.sources.source import Source
from terradiff.notices import Notice

_COMPRESSION_NOISE = 5
"""Grey levels by which two copies of one picture may differ, in means of 8 × 8 pixels."""
_ALIKE = 4.5
"""The resemblance that views of different places stay below."""
_COMPARED_PIXEL_M, _COMPARED_SIDE = 2, 512

_DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[-_/.:]?(0[1-9]|1[0-2])(?:[-_/.:]?([0-3]\d))?)?(?!\d)"
)
_STAGES = {"before": 0, "pre": 0, "earlier": 0, "t1": 0, "after": 1, "post": 1, "later": 1, "t2": 1}


def notices_of(scene: Scene, dates: Sequence[object] | None = None) -> list[Notice]:
    """The doubts about each step, then the scene's own. ``dates`` are those that the user gave."""
    if len(scene.steps) == 1:
        return [*_doubts(scene, dates), *scene.notices]
    doubts = (about(step, doubt) for step in scene.steps for doubt in _doubts(step, None))
    return [*(each for each in doubts if not (dates and each.topic == "reversed")), *scene.notices]


def _doubts(scene: Scene, dates: Sequence[object] | None) -> Iterator[Notice]:
    doubt = partial(Notice, weight="doubt")
    if _is_one_image(scene):
        yield doubt("same_image", "The two dates are the same image, so no change can be found.")
    elif _is_another_place(scene):
        yield doubt(
            "other_place",
            "The two images may not be one place: nothing on the ground is recognisable in both. "
            f"They may also lie over {MOST_OFFSET_M:g} m apart, or all of it may have changed.",
        )
    if evidence := _reversal(scene.sources[0], scene.sources[-1], dates):
        yield doubt(
            "reversed",
            f"The dates look reversed, to judge by {evidence}. If so, built and removed are "
            "swapped: give the earlier image first.",
        )


def _is_one_image(scene: Scene) -> bool:
    before, after = scene.sources
    if before.path is not None and before.path == after.path:
        return True
    windows = (scene.read(*block) for block in scene.sampled_blocks)
    alike = (
        np.abs(_means(window.before) - _means(window.after)).max() <= _COMPRESSION_NOISE
        for window in windows
    )
    return bool(scene.sampled_blocks) and all(alike) and scene.shows_photographs


def _means(rgb: Rgb) -> Floats:
    return np.array(Image.fromarray(rgb).convert("L").reduce(8), np.float32)


def _is_another_place(scene: Scene) -> bool:
    registration, grid = scene.registration, scene.grid
    if registration.found or not registration.patches or not scene.shows_photographs:
        return False
    step = _COMPARED_PIXEL_M / grid.resolution
    middle = next(iter(scene.sampled_blocks), grid.box)
    box = grid.box.around(middle.row, middle.col, round(_COMPARED_SIDE * step))
    to_grid = Affine.translation(box.col, box.row) @ Affine.scale(step)
    window = scene.view(to_grid, (int(box.height / step), int(box.width / step)))
    return resemblance(*window, reach=3) < _ALIKE


def _reversal(before: Source, after: Source, dates: Sequence[object] | None) -> str | None:
    """What says that the first image is the later one. The user's dates overrule the rest."""
    if dates is not None:
        return "the dates that were given" if _is_later(str(dates[0]), str(dates[-1])) else None
    if _is_later(before.date or "", after.date or ""):
        return f"their tags ({before.date} and {after.date})"
    paths = [Path(source.name).parts[-3:] for source in (before, after)]
    shared = set(paths[0]) & set(paths[1])
    names = ["/".join(part for part in parts if part not in shared) for parts in paths]
    stages = [
        {_STAGES[word] for word in re.findall(r"t\d\b|[a-z]+", name.lower()) if word in _STAGES}
        for name in names
    ]
    return "their names" if _is_later(*names) or stages == [{1}, {0}] else None


def _is_later(first: str, second: str) -> bool:
    """By the first date in which two texts differ, as far as both spell it out."""
    for one, other in zip(_DATE.findall(first), _DATE.findall(second), strict=False):
        for part, other_part in zip(one, other, strict=True):
            if part and other_part and part != other_part:
                return bool(part > other_part)
    return False
