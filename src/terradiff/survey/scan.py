"""The work of one window: a pure function whose result is small enough to store or to send."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import shapes
from skimage.measure import label as label_regions

from terradiff.arrays import Flags, Floats, Labels
from terradiff.imagery.raster import Box
from terradiff.imagery.scene import Scene
from terradiff.inference.model import Model
from terradiff.inference.results import Caption, Detection
from terradiff.inference.sampling import Sampling
from terradiff.survey.windows import Window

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

    def scan(self, window: Window) -> Scan:
        frame, core = window
        pair = self.scene.read(*frame)
        inner = core.within(frame).slices
        observed = pair.observed[inner]
        if not observed.any():
            nothing = pack(np.full(observed.shape, NOT_OBSERVED, np.uint8))
            return Scan(core, 0, labels=nothing, confidence=nothing)

        found = self.model.detect(pair.before, pair.after, self.sampling, (frame.row, frame.col))
        labels = self._without_specks(found.labels[inner] * observed, core)
        change, built = _percent(found.probability[inner]), _percent(found.built[inner])
        whole_scene = max(self.scene.grid.shape) <= self.model.card.tile
        return Scan(
            core,
            observed=int(observed.sum()),
            labels=pack(np.where(observed, labels, NOT_OBSERVED)),
            confidence=pack(np.where(observed, change, NOT_OBSERVED)),
            fragments=self._fragments(labels, change, built, core),
            hints=self._hints(found, pair.observed, window),
            caption=self.model.describe(found) if whole_scene else None,
        )

    def describe(self, tile: Box) -> Caption:
        pair = self.scene.read(*tile)
        found = self.model.detect(pair.before, pair.after, self.sampling, (tile.row, tile.col))
        return self.model.describe(found)

    def _on_seam(self, regions: NDArray[np.int32], core: Box) -> Flags:
        """For each region number, whether it touches a side of the core that has a neighbour."""
        height, width = self.scene.grid.shape
        touching = np.zeros(regions.max() + 1, bool)
        touching[regions[0]] |= core.row > 0
        touching[regions[-1]] |= core.row + core.height < height
        touching[regions[:, 0]] |= core.col > 0
        touching[regions[:, -1]] |= core.col + core.width < width
        return touching

    def _without_specks(self, labels: Labels, core: Box) -> Labels:
        if not labels.any():
            return labels
        regions = number_regions(labels)
        large = np.bincount(regions.ravel()) >= self.fewest_pixels
        return labels * (large | self._on_seam(regions, core))[regions]

    def _fragments(
        self, labels: Labels, change: Labels, built: Labels, core: Box
    ) -> tuple[Fragment, ...]:
        rows, cols = np.nonzero(labels)
        if not rows.size:
            return ()
        regions = number_regions(labels)
        members = regions[rows, cols]
        numbers, firsts, sizes = np.unique(members, return_index=True, return_counts=True)
        changes, builts = (np.bincount(members, values[rows, cols]) for values in (change, built))
        on_seam, outlines = self._on_seam(regions, core), dict(trace(regions, core))
        return tuple(
            Fragment(
                label=int(labels[row, col]),
                anchor=(core.row + int(row), core.col + int(col)),
                pixels=int(size),
                change=int(changes[number]),
                built=int(builts[number]),
                on_seam=bool(on_seam[number]),
                outline=outlines[number].wkb,
            )
            for number, row, col, size in zip(
                numbers, rows[firsts], cols[firsts], sizes, strict=True
            )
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


def number_regions(labels: Labels) -> NDArray[np.int32]:
    """Number the runs of one label from 1. Pixels that meet only at a corner are not joined."""
    return label_regions(labels, connectivity=1).astype(np.int32, copy=False)


def trace(regions: NDArray[np.int32], box: Box) -> Iterator[tuple[int, shapely.Polygon]]:
    """The number of each region but 0, and its outline in the scene's pixels."""
    for rings, number in shapes(
        regions, regions > 0, transform=Affine.translation(box.col, box.row)
    ):
        shell, *holes = map(np.array, rings["coordinates"])
        yield int(number), shapely.Polygon(shell, holes)


def pack(raster: NDArray[np.uint8]) -> bytes:
    return zlib.compress(raster.tobytes(), level=3)


def unpack(packed: bytes, box: Box) -> NDArray[np.uint8]:
    raster = np.frombuffer(bytearray(zlib.decompress(packed)), np.uint8)
    return raster.reshape(box.height, box.width)


def _percent(probability: Floats) -> NDArray[np.uint8]:
    return np.rint(probability * 100).astype(np.uint8)
