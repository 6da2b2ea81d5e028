"""Measuring how the earlier date is shifted and turned against the later one.

Points and offsets are complex numbers, in metres from the grid's corner: east + south × 1j.
Patches are read at 1 m, so that every model's grid is aligned alike.
"""

import cmath
import math
from dataclasses import dataclass
from itertools import combinations
from statistics import median
from typing import Any, Literal, NamedTuple

import numpy as np
from affine import Affine

from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.imagery.placing.correlation import match_patches
from terradiff.imagery.placing.patches import patch_stages
from terradiff.imagery.placing.placement import Placement
from terradiff.notices import Notice

MOST_OFFSET_M = 20.0
MOST_ROTATION_DEG = 2.0

_FIGURES = ("offset_m", "east_m", "north_m", "residual_m", "rotation_deg")
_HARMFUL = 4.0
"""Metres of misalignment that deserve a warning."""
_TIES_FOR_ROTATION = 3
_AGREEMENT = 2.0
"""Metres within which a patch's offset agrees with a fit."""
_NEGLIGIBLE = 2.0
"""Metres of misalignment common in training pairs, and not worth a blur and a lost border."""
_PLAUSIBLE = 1.15
"""The distinctness at which a patch may vote."""
_CERTAIN, _CERTAIN_IF_SMALL = 1.6, 2.0
"""The distinctness above which a patch is trusted. Patches of unrelated ground stay below it."""
_SMALL_PATCH = 100
_SECONDED = 0.5
"""The support that a fit needs from patches other than its best."""
_REACH = math.ceil(MOST_OFFSET_M) + 8
"""A rotation adds to the offset of patches away from the centre."""


@dataclass(frozen=True)
class Motion:
    """The earlier date shows at ``turn × z + shift`` what the later one shows at ``z``."""

    turn: complex = 1
    shift: complex = 0

    def offset_at(self, point: complex) -> complex:
        return (self.turn - 1) * point + self.shift

    @property
    def degrees(self) -> float:
        """Clockwise, as seen on a north-up map."""
        return math.degrees(cmath.phase(self.turn))

    @property
    def affine(self) -> Affine:
        cos, sin = self.turn.real, self.turn.imag
        return Affine(cos, -sin, self.shift.real, sin, cos, self.shift.imag)


@dataclass(frozen=True)
class Registration:
    """What was measured, and what is done about it."""

    status: Literal["corrected", "aligned", "unmeasured", "off"]
    found: Motion | None = None
    """If the status is ``unmeasured``, this is a match that was too weak to act on."""
    residuals: tuple[float, ...] = ()
    """The offset that remains in each patch whose match is trusted."""
    patches: int = 0

    def correction(self, grid: Grid) -> Affine:
        """From a pixel of the grid to where the earlier date is read for it."""
        if self.found is None or self.status != "corrected":
            return Affine.identity()
        return grid.from_metres @ self.found.affine @ ~grid.from_metres

    def report(self, grid: Grid) -> dict[str, Any]:
        """For JSON. The offset is the earlier date's, at the centre; None where unmeasured."""
        figures: dict[str, float | None] = dict.fromkeys(_FIGURES)
        if self.found is not None and self.status != "unmeasured":
            offset = self.found.offset_at(_extent(grid) / 2)
            metres = (abs(offset), offset.real, -offset.imag, median(self.residuals))
            # Adding zero turns -0.0 into 0.0.
            figures.update(zip(_FIGURES, (round(each, 2) + 0 for each in metres), strict=False))
            if len(self.residuals) >= _TIES_FOR_ROTATION:
                figures["rotation_deg"] = round(self.found.degrees, 3) + 0
        counts = {"patches": self.patches, "patches_matched": len(self.residuals)}
        return {"status": self.status, **figures, **counts}

    def notices(self) -> list[Notice]:
        astray = [residual for residual in self.residuals if residual > _HARMFUL]
        if self.status == "unmeasured" and self.found:
            finding = (
                f"The dates were not aligned: too few of the {self.patches} places that were "
                "measured agree on an offset."
            )
        elif self.status == "unmeasured":
            finding = (
                "The dates were not aligned, as their offset could not be measured: too "
                "little is recognisable in both, or they are more than "
                f"{MOST_OFFSET_M:g} m or {MOST_ROTATION_DEG:g}° apart."
            )
        elif self.found and len(self.residuals) < _TIES_FOR_ROTATION <= self.patches:
            finding = (
                f"The offset between the dates could be measured in only {len(self.residuals)} of "
                f"{self.patches} places, which is too few to show a rotation."
            )
        elif len(astray) > 1:
            finding = (
                f"One shift and rotation do not fit the whole scene: {len(astray)} of "
                f"{len(self.residuals)} measured places remain up to "
                f"{max(astray):.0f} m apart, and may show false changes."
            )
        else:
            return []
        return [Notice("alignment", finding)]


class _Tie(NamedTuple):
    """The offset that was measured in one patch."""

    centre: complex
    offset: complex
    distinctness: float
    certain: bool


def register(placement: Placement) -> Registration:
    """Fit one shift and rotation to patches across the scene.

    Two degrees is hundreds of metres at a district's edge, so the patches spread from the centre
    in stages, each searching around what the stages before it predict.
    """
    extent = _extent(placement.grid)
    motion: Motion | None = None
    boxes: list[Box] = []
    ties: list[_Tie] = []
    for stage in patch_stages(placement):
        boxes += stage
        ties += _measure(placement, stage, motion or Motion())
        motion = _consensus(ties, extent)
    if motion is None:
        return Registration("unmeasured", patches=len(boxes))
    if motion.turn != 1:  # Patches match more sharply once most of the rotation is undone.
        again = _measure(placement, boxes, motion)
        if (refined := _consensus(again, extent)) is not None:
            motion, ties = refined, again
    agreeing = _agreeing(ties, motion)
    # One patch may have matched a look-alike, unless the scene has no room for others.
    seconders = sorted(agreeing, key=lambda tie: tie.distinctness)[:-1]
    if not agreeing or (len(boxes) > 2 and _support(seconders) < _SECONDED):
        return Registration("unmeasured", motion, tuple(_misfits(agreeing, motion)), len(boxes))
    corners = [0, extent.real, extent.imag * 1j, extent]
    worthwhile = max(abs(motion.offset_at(corner)) for corner in corners) >= _NEGLIGIBLE
    trusted = [tie for tie in ties if tie in agreeing or tie.certain]
    return Registration(
        "corrected" if worthwhile else "aligned",
        motion,
        tuple(_misfits(trusted, motion if worthwhile else Motion())),
        len(boxes),
    )


def _extent(grid: Grid) -> complex:
    return complex(grid.width, grid.height) * grid.resolution


def _measure(placement: Placement, boxes: list[Box], guess: Motion) -> list[_Tie]:
    to_grid = placement.grid.from_metres
    ties = []
    for box in boxes:
        corner, shape = Affine.translation(box.col, box.row), (box.height, box.width)
        before = placement.before.render(to_grid @ guess.affine @ corner, shape)
        after = placement.after.render(to_grid @ corner, shape)
        match = match_patches(before, after, min(_REACH, min(shape) // 2))
        if match is not None and match.distinctness >= _PLAUSIBLE:
            centre = complex(box.col + box.width / 2, box.row + box.height / 2)
            offset = guess.offset_at(centre) + guess.turn * match.offset
            needed = _CERTAIN_IF_SMALL if min(shape) < _SMALL_PATCH else _CERTAIN
            ties.append(_Tie(centre, offset, match.distinctness, match.distinctness >= needed))
    return ties


def _consensus(ties: list[_Tie], extent: complex) -> Motion | None:
    """The motion that most ties agree on, if chance would hardly have made them agree."""
    groups = [[tie] for tie in ties] + [list(pair) for pair in combinations(ties, 2)]
    candidates = [fit for fit in map(_fit, groups) if abs(fit.degrees) <= 1.5 * MOST_ROTATION_DEG]
    agreeing = max((_agreeing(ties, motion) for motion in candidates), key=_support, default=[])
    certain = any(tie.certain for tie in agreeing)
    if not (certain or len(agreeing) >= max(4, len(ties) / 3)):
        return None
    shifted = Motion(shift=complex(np.mean([tie.offset for tie in agreeing])))
    turned = _fit(agreeing)
    # A rotation fitted to a few close patches is mostly noise, which grows with distance.
    explains = sum(_misfits(agreeing, turned)) < 0.6 * sum(_misfits(agreeing, shifted))
    matters = abs(turned.turn - 1) * abs(extent) > _NEGLIGIBLE
    return turned if len(agreeing) >= _TIES_FOR_ROTATION and explains and matters else shifted


def _fit(ties: list[_Tie]) -> Motion:
    """The least-squares shift and rotation."""
    centres = np.array([tie.centre for tie in ties])
    seen = centres + [tie.offset for tie in ties]
    turn = cmath.rect(1, cmath.phase(np.vdot(centres - centres.mean(), seen - seen.mean())))
    return Motion(turn, complex(seen.mean() - turn * centres.mean()))


def _agreeing(ties: list[_Tie], motion: Motion) -> list[_Tie]:
    return [tie for tie in ties if abs(tie.offset - motion.offset_at(tie.centre)) <= _AGREEMENT]


def _support(ties: list[_Tie]) -> float:
    return sum(min(tie.distinctness, 2) - 1 for tie in ties)


def _misfits(ties: list[_Tie], motion: Motion) -> list[float]:
    return [abs(tie.offset - motion.offset_at(tie.centre)) for tie in ties]
