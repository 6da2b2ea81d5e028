"""Measuring how the earlier date is shifted and turned against the later one.

Points and offsets are complex numbers in the grid's pixels: columns + rows × 1j.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np
from affine import Affine

from terradiff.imagery.correlation import match_patches
from terradiff.imagery.grid import Grid, Placement
from terradiff.imagery.raster import Box

MOST_OFFSET_M = 20.0
MOST_ROTATION_DEG = 2.0

_PATCH = 128
_SMALLEST_PATCH = 48
_PER_SIDE = 4
_AGREEMENT = 2.0
"""Pixels within which a patch's offset agrees with a fit."""
_NEGLIGIBLE = 1.0
"""Pixels of misalignment that are not worth blurring an image for."""
_PLAUSIBLE, _CERTAIN = 1.15, 1.6
"""The distinctness at which a patch may vote, and at which it needs no other's support."""


@dataclass(frozen=True)
class Motion:
    """The earlier date shows at ``turn × z + shift`` what the later one shows at ``z``."""

    turn: complex = 1
    shift: complex = 0

    def offset_at(self, points: Any) -> Any:
        return (self.turn - 1) * points + self.shift

    @property
    def affine(self) -> Affine:
        cos, sin = self.turn.real, self.turn.imag
        return Affine(cos, -sin, self.shift.real, sin, cos, self.shift.imag)


@dataclass(frozen=True)
class Registration:
    """What was measured, and what is done about it."""

    status: Literal["corrected", "aligned", "unmeasured", "off"]
    found: Motion | None = None
    residual: float = 0.0
    """The median offset that remains in the agreeing patches, in pixels."""
    patches: int = 0
    agreeing: int = 0

    @property
    def correction(self) -> Affine:
        """From a pixel of the grid to where the earlier date is read for it."""
        return self.found.affine if self.found and self.status == "corrected" else Affine.identity()

    def report(self, grid: Grid) -> dict[str, Any]:
        """For JSON. Figures are None where nothing was measured."""
        figures = dict.fromkeys(("offset_m", "east_m", "north_m", "rotation_deg", "residual_m"))
        if self.found is not None:
            offset = self.found.offset_at(complex(grid.width, grid.height) / 2) * grid.resolution
            figures = {
                "offset_m": round(abs(offset), 2),
                "east_m": round(offset.real, 2) + 0,
                "north_m": round(-offset.imag, 2) + 0,
                "rotation_deg": round(math.degrees(cmath.phase(self.found.turn)), 3) + 0,
                "residual_m": round(self.residual * grid.resolution, 2),
            }
        counts = {"patches": self.patches, "patches_agreeing": self.agreeing}
        return {"status": self.status, **figures, **counts}


class _Tie(NamedTuple):
    """The offset that was measured in one patch."""

    centre: complex
    offset: complex
    distinctness: float


def register(placement: Placement) -> Registration:
    """Fit one shift and rotation to patches across the scene.

    Two degrees is hundreds of metres at a district's edge, so the patches spread from the centre
    in stages, each searching around what the stages before it predict.
    """
    grid = placement.grid
    motion, ties, tried = None, [], 0
    for boxes in _stages(grid):
        ties += _measure(placement, boxes, motion or Motion())
        tried += len(boxes)
        motion = _consensus(ties, grid)
    if motion is None:
        return Registration("unmeasured", patches=tried)
    corners = np.array([0, grid.width, grid.height * 1j, complex(grid.width, grid.height)])
    if np.abs(motion.offset_at(corners)).max() < _NEGLIGIBLE:
        agreeing = _agreeing(ties, motion)
        return Registration("aligned", motion, _residual(agreeing, Motion()), tried, len(agreeing))
    # Measured again through the correction, rotated patches are sharp, and a false fit fails.
    again = _measure(placement, boxes, motion)
    if (refined := _consensus(again, grid)) is not None:
        motion, ties, tried = refined, again, len(boxes)
    agreeing = _agreeing(ties, motion)
    return Registration("corrected", motion, _residual(agreeing, motion), tried, len(agreeing))


def _stages(grid: Grid) -> Iterator[list[Box]]:
    """Lattices of patches about the centre, each three times as wide as the last."""
    span = _PER_SIDE * _PATCH
    while True:
        last = span * 1.5 >= max(grid.shape)
        rows, cols = (_spans(side, side if last else min(span, side)) for side in grid.shape)
        boxes = [Box(row, col, height, width) for row, height in rows for col, width in cols]
        yield boxes if min(grid.shape) >= _SMALLEST_PATCH else []
        if last:
            return
        span *= 3


def _spans(side: int, span: int) -> list[tuple[int, int]]:
    """The starts and lengths of patches over the middle ``span`` of one side."""
    if span < 1.5 * _PATCH:
        return [(0, side)]
    count = min(_PER_SIDE, round(span / _PATCH))
    length = min(_PATCH, span // count)
    centres = (side - span) / 2 + (np.arange(count) + 0.5) * span / count
    return [(int(centre - length / 2), length) for centre in centres]


def _measure(placement: Placement, boxes: list[Box], guess: Motion) -> list[_Tie]:
    # A rotation adds to the offset of patches away from the centre.
    reach = max(8, math.ceil(MOST_OFFSET_M / placement.grid.resolution) + 8)
    ties = []
    for box in boxes:
        to_grid, shape = Affine.translation(box.col, box.row), (box.height, box.width)
        before = placement.before.render(guess.affine @ to_grid, shape)
        after = placement.after.render(to_grid, shape)
        match = match_patches(before, after, min(reach, min(shape) // 2))
        if match is not None and match.distinctness >= _PLAUSIBLE:
            centre = complex(box.col + box.width / 2, box.row + box.height / 2)
            offset = guess.offset_at(centre) + guess.turn * match.offset
            ties.append(_Tie(centre, offset, match.distinctness))
    return ties


def _consensus(ties: list[_Tie], grid: Grid) -> Motion | None:
    """The motion that most ties agree on, if chance would hardly have made them agree."""
    groups = [[tie] for tie in ties] + [list(pair) for pair in combinations(ties, 2)]
    candidates = [motion for group in groups if _is_in_range(motion := _fit(group))]
    agreeing = max((_agreeing(ties, motion) for motion in candidates), key=_support, default=[])
    certain = any(tie.distinctness >= _CERTAIN for tie in agreeing)
    if not (certain or len(agreeing) >= max(4, len(ties) / 3)):
        return None
    shifted = Motion(shift=complex(np.mean([tie.offset for tie in agreeing])))
    turned = _fit(agreeing)
    # A rotation fitted to a few close patches is mostly noise, which grows with distance.
    explains = _residual(agreeing, turned) < 0.7 * _residual(agreeing, shifted)
    matters = abs(turned.turn - 1) * math.hypot(*grid.shape) / 2 > _NEGLIGIBLE
    return turned if len(agreeing) >= 3 and explains and matters else shifted


def _fit(ties: list[_Tie]) -> Motion:
    """The least-squares shift and rotation."""
    centres = np.array([tie.centre for tie in ties])
    seen = centres + [tie.offset for tie in ties]
    turn = cmath.rect(1, cmath.phase(np.vdot(centres - centres.mean(), seen - seen.mean())))
    return Motion(turn, complex(seen.mean() - turn * centres.mean()))


def _is_in_range(motion: Motion) -> bool:
    return abs(math.degrees(cmath.phase(motion.turn))) <= 1.5 * MOST_ROTATION_DEG


def _agreeing(ties: list[_Tie], motion: Motion) -> list[_Tie]:
    return [tie for tie in ties if abs(tie.offset - motion.offset_at(tie.centre)) <= _AGREEMENT]


def _support(ties: list[_Tie]) -> float:
    return sum(min(tie.distinctness, 2) - 1 for tie in ties)


def _residual(ties: list[_Tie], motion: Motion) -> float:
    return float(np.median([abs(tie.offset - motion.offset_at(tie.centre)) for tie in ties]))
