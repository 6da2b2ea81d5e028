"""The work of one window: a pure function whose result is small enough to store or to send."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from terradiff.arrays import Flags, Floats
from terradiff.imagery.raster import Box
from terradiff.imagery.scene import PairWindow, Scene
from terradiff.inference.model import Model
from terradiff.inference.results import Caption, Detection
from terradiff.inference.sampling import Sampling
from terradiff.survey.agreement import Mapped, Subject, agreeing_caption
from terradiff.survey.features import direction_of
from terradiff.survey.ground import Ground
from terradiff.survey.outlines import paint, trace
from terradiff.survey.settings import Settings
from terradiff.survey.windows import Window, batched

NOT_OBSERVED = 255
"""The value, in labels and in confidence, of ground that either date lacks."""

LIKELY = 0.5
"""The estimate of change from which a tile is worth a caption."""

LEAST_OBSERVED = 0.25
"""The share of a tile that must be observed for its estimate to count."""


class Fragment(NamedTuple):
    """The part of one changed object that lies in one window's core."""

    label: int
    anchor: tuple[int, int]
    """The (row, col) in the scene of its first pixel in reading order."""
    pixels: int
    change: int
    """Its pixels' probabilities of change in percent, summed. Integers add alike in any order."""
    built: int
    """Likewise, their probabilities of having been built rather than removed."""
    on_seam: bool
    outline: bytes
    """A polygon in the scene's pixels, as WKB."""


class Hint(NamedTuple):
    """A tile whose caption would probably report a change."""

    tile: Box
    probability: float


@dataclass(frozen=True)
class Scan:
    """What one window found in its core."""

    core: Box
    observed: int
    """Pixels that both dates show."""
    labels: bytes
    """The mask, packed."""
    confidence: bytes
    """The probability of change in percent, packed."""
    fragments: tuple[Fragment, ...] = ()
    hints: tuple[Hint, ...] = ()
    caption: Caption | None = None
    """Set when the whole scene is one tile, which then needs no second pass to be described."""


@dataclass(frozen=True)
class Scanner:
    """Runs a model over parts of a scene. Each answer depends on nothing but its argument."""

    model: Model
    scene: Scene
    sampling: Sampling
    fewest_pixels: float
    """Smaller objects are dropped at once, unless they may continue in the next window."""

    @classmethod
    def of(cls, model: Model, scene: Scene, settings: Settings) -> Self:
        # A window drops only what is too small by any rounding. True areas decide the rest.
        fewest_pixels = 0.99 * (settings.min_area - 0.05) / Ground.of(scene).lattice.max()
        return cls(model, scene, settings.sampling, fewest_pixels)

    def scan(self, windows: Sequence[Window]) -> tuple[Scan, ...]:
        pairs = {frame: self.scene.read(*frame) for frame, _ in windows}
        observed = {
            frame: pairs[frame]
            for frame, core in windows
            if pairs[frame].observed[core.within(frame).slices].any()
        }
        found = self._detect(observed)
        return tuple(
            self._scan(window, found[window.frame], pairs[window.frame].observed)
            if window.frame in found
            else _unobserved(window.core)
            for window in windows
        )

    def describe(self, subjects: Sequence[Subject]) -> tuple[Caption, ...]:
        found = self._detect({each.tile: self.scene.read(*each.tile) for each in subjects})
        return tuple(agreeing_caption(self.model, found[each.tile], each) for each in subjects)

    def _detect(self, pairs: Mapping[Box, PairWindow]) -> dict[Box, Detection]:
        """Boxes of one size go through the network together."""
        found: dict[Box, Detection] = {}
        for size in {(box.height, box.width) for box in pairs}:
            alike = (box for box in pairs if (box.height, box.width) == size)
            for boxes in batched(alike, self.model.batch):
                befores, afters, _ = zip(*(pairs[box] for box in boxes), strict=True)
                origins = [(box.row, box.col) for box in boxes]
                detections = self.model.detect_batch(befores, afters, self.sampling, origins)
                found.update(zip(boxes, detections, strict=True))
        return found

    def _scan(self, window: Window, found: Detection, observed_in_frame: Flags) -> Scan:
        frame, core = window
        inner = core.within(frame).slices
        observed = observed_in_frame[inner]
        labels = found.labels[inner] * observed
        outlines = [
            outline
            for outline in trace(labels, core)
            if outline.area >= self.fewest_pixels or self._on_seam(outline, core)
        ]
        regions = paint(outlines, core)
        change, built = _percent(found.probability[inner]), _percent(found.built[inner])

        rows, cols = np.nonzero(regions)
        members = regions[rows, cols] - 1
        _, firsts = np.unique(members, return_index=True)
        changes, builts = (np.bincount(members, values[rows, cols]) for values in (change, built))
        fragments = tuple(
            Fragment(
                label=int(labels[row, col]),
                anchor=(core.row + int(row), core.col + int(col)),
                pixels=round(outline.area),
                change=int(changes[index]),
                built=int(builts[index]),
                on_seam=self._on_seam(outline, core),
                outline=outline.wkb,
            )
            for index, (outline, row, col) in enumerate(
                zip(outlines, rows[firsts], cols[firsts], strict=True)
            )
        )
        caption = None
        if max(self.scene.grid.shape) <= self.model.card.tile:
            objects = [
                Mapped(each.label, direction_of(each.built / (100 * each.pixels)), outline)
                for each, outline in zip(fragments, outlines, strict=True)
            ]
            caption = agreeing_caption(self.model, found, Subject(core, objects))
        return Scan(
            core,
            observed=int(observed.sum()),
            labels=pack(np.where(observed, labels * (regions > 0), NOT_OBSERVED)),
            confidence=pack(np.where(observed, change, NOT_OBSERVED)),
            fragments=fragments,
            hints=self._hints(found, observed_in_frame, window),
            caption=caption,
        )

    def _on_seam(self, outline: shapely.Polygon, core: Box) -> bool:
        """Whether it touches a side of the core that has a neighbour."""
        height, width = self.scene.grid.shape
        left, top, right, bottom = outline.bounds
        return (
            0 < top == core.row
            or 0 < left == core.col
            or height > bottom == core.row + core.height
            or width > right == core.col + core.width
        )

    def _hints(self, found: Detection, observed: Flags, window: Window) -> tuple[Hint, ...]:
        side, (frame, core) = self.model.card.tile, window
        enough = LEAST_OBSERVED * min(side, frame.height) * min(side, frame.width)
        hints = []
        for down, across in np.argwhere(found.tile_change >= LIKELY).tolist():
            seen = observed[Box(down * side, across * side, side, side).slices]
            tile = Box(frame.row + down * side, frame.col + across * side, *seen.shape)
            # Two windows see a tile in their overlap. The one that holds its corner reports it.
            if core.intersection(Box(tile.row, tile.col, 1, 1)) and seen.sum() >= enough:
                hints.append(Hint(tile, float(found.tile_change[down, across])))
        return tuple(hints)


def _unobserved(core: Box) -> Scan:
    nothing = pack(np.full((core.height, core.width), NOT_OBSERVED, np.uint8))
    return Scan(core, 0, labels=nothing, confidence=nothing)


def pack(raster: NDArray[np.uint8]) -> bytes:
    return zlib.compress(raster.tobytes(), level=3)


def unpack(packed: bytes, box: Box) -> NDArray[np.uint8]:
    raster = np.frombuffer(bytearray(zlib.decompress(packed)), np.uint8)
    return raster.reshape(box.height, box.width)


def _percent(probability: Floats) -> NDArray[np.uint8]:
    return np.rint(probability * 100).astype(np.uint8)
