"""The work of one window: a pure function whose result is small enough to store or to send."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from terradiff.arrays import Doubles, Flags, PairWindow
from terradiff.geo.box import Box
from terradiff.imagery.scene import Scene
from terradiff.inference.model import Model
from terradiff.inference.results import Caption, Detection
from terradiff.inference.sampling import Sampling
from terradiff.language.claims import building_labels, road_labels
from terradiff.notices import Notice
from terradiff.options import Options
from terradiff.result.band import NOT_OBSERVED, Bytes, Packed, blank, pack
from terradiff.survey.agreement import Subject, agreeing_caption
from terradiff.survey.detector import Detector
from terradiff.survey.footprints.differing import LEAST_SURE, Sighting, against_layer
from terradiff.survey.objects.blank_roofs import with_blank_roofs
from terradiff.survey.objects.planes import CHANGE, planes_of, road_changes
from terradiff.survey.objects.segments import Segment, areas_of, find_segments
from terradiff.survey.objects.splitting import Splitter
from terradiff.survey.objects.squaring import square
from terradiff.survey.sight import Sight
from terradiff.survey.windows import Window, overlap_of, trim

LIKELY = 0.5
"""The estimate of change from which a tile is worth a caption."""

LEAST_OBSERVED = 0.25
"""The share of a tile that must be observed for its estimate to count."""


class LikelyTile(NamedTuple):
    """A tile whose caption would probably report a change."""

    tile: Box
    probability: float


@dataclass(frozen=True)
class Scan:
    """What one window found in its core."""

    core: Box
    observed: int
    """Pixels that both dates show."""
    labels: Packed
    confidence: Packed
    """The probability of change in percent."""
    fragments: tuple[Segment, ...] = ()
    """The objects, and the parts of objects, that lie in the core."""
    hints: tuple[LikelyTile, ...] = ()
    caption: Caption | None = None
    """Set when the whole scene is one tile, which then needs no second pass to be described."""
    roads: tuple[Segment, ...] = ()
    """Like the fragments, where the dates' road maps differ."""
    gaps: Packed | None = None
    """`Sight.gaps`, if any date was passed over."""
    hidden: tuple[int, int] = (0, 0)
    """The pixels on which each of the two dates shows no ground."""
    notices: tuple[Notice, ...] = ()
    """On the fill that had been met by then."""
    sightings: tuple[Sighting, ...] = ()


@dataclass(frozen=True)
class Scanner:
    """Runs a model over parts of a scene. Each answer depends on nothing but its argument."""

    model: Model
    scene: Scene
    options: Options

    @property
    def splitter(self) -> Splitter:
        return Splitter(self.scene.grid, self.options.min_area)

    @property
    def describes(self) -> bool:
        """Whether captions come from the decoder, which needs two images, or from the map."""
        return bool(self.model.card.words) and not self.scene.is_one_image

    def scan(self, windows: Sequence[Window]) -> tuple[tuple[Scan, ...], ...]:
        """For each window, its scan in each period."""
        detector = Detector(self.model, sampling_of(self.options))
        by_period, sights = [], dict[Window, Sight]()
        for period in self.scene.periods:
            sights = {each: self._sight(period, each.frame, sights.get(each)) for each in windows}
            by_period.append(self._scan_period(period, sights, detector))
        return tuple(zip(*by_period, strict=True))

    def describe(self, subjects: Sequence[Subject]) -> tuple[Caption, ...]:
        """Subjects of one period. Each tile is seen as the scan saw it."""
        detector = Detector(self.model, sampling_of(self.options))
        tiles, sights = [each.tile for each in subjects], dict[Box, Sight]()
        since = min(each.since for each in subjects)
        for period in self.scene.periods[since : subjects[0].period + 1]:
            sights = {tile: self._sight(period, tile, sights.get(tile)) for tile in tiles}
            found = self._detect(sights, detector)
        grid = self.scene.grid
        return tuple(agreeing_caption(self.model, found[one.tile], one, grid) for one in subjects)

    def confidences(self, segments: Sequence[Segment]) -> Doubles:
        means, pixels = [each.probability for each in segments], [each.pixels for each in segments]
        if self.scene.is_one_image:  # The calibration is of changes between two images.
            return np.round(means, 3)
        return self.model.card.calibration.confidences(means, pixels).round(3)

    def are_mapped(self, segments: Sequence[Segment]) -> Flags:
        """Which whole objects are large enough, and likely enough to be real."""
        is_large = np.array(areas_of(segments, self.scene.grid)) >= self.options.min_area
        least = LEAST_SURE if self.scene.is_one_image else self.model.card.least_confidence
        return is_large & (self.confidences(segments) >= least)

    def squared(self, segments: Sequence[Segment]) -> list[Segment]:
        """With a squared outline for each whole building that lacks one, if those are wanted."""
        card, done = self.model.card, list(segments)
        labels = building_labels(card.classes) if self.options.outlines == "squared" else []
        wanted = {
            index: each.outline
            for index, each in enumerate(segments)
            if each.label in labels and not each.on_seam and each.squared is None
        }
        for index, outline in zip(wanted, square(list(wanted.values()), card.gsd), strict=True):
            done[index] = done[index]._replace(squared=outline)
        return done

    def _sight(self, period: Scene, frame: Box, last: Sight | None) -> Sight:
        sight = Sight.of(period, frame, last)
        if self.options.cloud_mask and "hidden" not in self.model.card.cover:
            sight.hide_plain_cloud(period)
        return sight

    def _detect(self, sights: Mapping[Box, Sight], detector: Detector) -> dict[Box, Detection]:
        """Map a box of each sight, which then knows the ground that the model found hidden."""
        card, pairs = self.model.card, {box: sight.within(box) for box, sight in sights.items()}
        if self.scene.is_one_image:
            pairs = {box: pair._replace(before=pair.after) for box, pair in pairs.items()}
        found = detector(pairs)
        for box, sight in sights.items():
            found[box] = own = with_blank_roofs(found[box], pairs[box], card.gsd)
            if self.options.cloud_mask and "hidden" in card.cover and own.cover is not None:
                sight.hide_as_mapped(box, own.cover, card.gsd)
        return found

    def _scan_period(
        self, period: Scene, sights: Mapping[Window, Sight], detector: Detector
    ) -> list[Scan]:
        card = self.model.card
        parts = {window: trim(window, each.observed, card.tile) for window, each in sights.items()}
        seen = {part.frame: sights[whole] for whole, part in parts.items() if part}
        found, scans = self._detect(seen, detector), []
        for window, sight in sights.items():
            scan, inner = unobserved(window.core), window.core.within(window.frame).slices
            if part := parts[window]:
                own, kept = found[part.frame], part.frame.within(window.frame).slices
                sightings: tuple[Sighting, ...] = ()
                if period.is_one_image:
                    image, label = sight.pair.after[kept], building_labels(card.classes)[0]
                    pair = PairWindow(image, image, sight.observed[kept])
                    own, sightings = against_layer(own, pair, part, period, self.options, label)
                scan = self._scan(window.core, part, own, sight.observed[kept])
                scan = replace(scan, sightings=sightings)
            before, after = sight.hidden[:, *inner].sum(axis=(1, 2)).tolist()
            gaps = pack(sight.gaps[inner]) if sight.gaps[inner].any() else None
            notices = tuple(self.scene.fill_notices())
            scans.append(replace(scan, gaps=gaps, hidden=(before, after), notices=notices))
        return scans

    def _scan(self, whole: Box, window: Window, found: Detection, observed_in_frame: Flags) -> Scan:
        """``whole`` is the core as it was before the window was trimmed."""
        card, (frame, core) = self.model.card, window
        inner = core.within(frame).slices
        observed = observed_in_frame[inner]
        labels = found.labels[inner] * observed
        planes = planes_of(found, card)[:, *inner]
        segments, labels = find_segments(labels, planes, core, self.splitter)
        roads: list[Segment] = []
        if self.options.roads and not road_labels(card.classes):
            differing, own = road_changes(found, card)
            roads, _ = find_segments(
                differing[inner] * observed, own[:, *inner], core, self.splitter
            )
        caption = None
        if self.describes and max(self.scene.grid.shape) <= card.tile:
            mapped = list(compress(segments, self.are_mapped(segments)))
            caption = agreeing_caption(self.model, found, Subject(core, mapped), self.scene.grid)

        def packed(values: Bytes) -> bytes:
            band = np.full((whole.height, whole.width), NOT_OBSERVED, np.uint8)
            np.copyto(band[core.within(whole).slices], values, where=observed)
            return pack(band)

        return Scan(
            whole,
            observed=int(observed.sum()),
            labels=packed(labels),
            confidence=packed(planes[CHANGE]),
            fragments=tuple(self.squared(segments)),
            hints=self._likely_tiles(found, observed_in_frame, window),
            caption=caption,
            roads=tuple(roads),
        )

    def _likely_tiles(
        self, found: Detection, observed: Flags, window: Window
    ) -> tuple[LikelyTile, ...]:
        side, (frame, core) = self.model.card.tile, window
        enough = LEAST_OBSERVED * np.minimum(side, self.scene.grid.shape).prod()
        inset = side - overlap_of(self.model.card)
        likely = []
        for down, across in np.argwhere(found.tile_change >= LIKELY).tolist():
            seen = observed[Box(down * side, across * side, side, side).slices]
            tile = Box(frame.row + down * side, frame.col + across * side, *seen.shape)
            # Two windows see a tile in their overlap. The one that holds this point reports it.
            row, col = tile.row + min(inset, tile.height - 1), tile.col + min(inset, tile.width - 1)
            if core.intersection(Box(row, col, 1, 1)) and seen.sum() >= enough:
                likely.append(LikelyTile(tile, float(found.tile_change[down, across])))
        return tuple(likely)


def unobserved(core: Box) -> Scan:
    nothing = blank(core.height, core.width)
    return Scan(core, 0, labels=nothing, confidence=nothing)


def sampling_of(options: Options) -> Sampling:
    return Sampling(options.steps, options.samples, options.seed)
