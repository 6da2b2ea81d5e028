"""The work of one window: a pure function whose result is small enough to store or to send."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from terradiff.arrays import Doubles, Flags, PairWindow
from terradiff.geo.box import Box
from terradiff.imagery.scene import Scene
from terradiff.inference.model import Model
from terradiff.inference.results import Detection
from terradiff.inference.sampling import Sampling
from terradiff.language.claims import building_labels, road_labels
from terradiff.notices import Notice
from terradiff.options import Options
from terradiff.result.band import NOT_OBSERVED, Bytes, Packed, blank, pack
from terradiff.survey.describing import Description, describe
from terradiff.survey.detector import Detector
from terradiff.survey.footprints.differing import LEAST_SURE, Sighting, against_layer
from terradiff.survey.glimpses import Glimpse, glimpse_of
from terradiff.survey.objects.blank_roofs import with_blank_roofs
from terradiff.survey.objects.leaning import without_rims
from terradiff.survey.objects.planes import CHANGE, planes_of, road_changes
from terradiff.survey.objects.segments import Segment, areas_of, find_segments
from terradiff.survey.objects.splitting import Splitter
from terradiff.survey.objects.squaring import Squarer
from terradiff.survey.sight import Sight
from terradiff.survey.windows import Window, trim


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
    descriptions: tuple[Description, ...] = ()
    roads: tuple[Segment, ...] = ()
    """Like the fragments, where the dates' road maps differ."""
    gaps: Packed | None = None
    """`Sight.gaps`, if any date was passed over."""
    hidden: tuple[int, int] = (0, 0)
    """The pixels on which each of the two dates shows no ground."""
    notices: tuple[Notice, ...] = ()
    """On the fill that had been met by then."""
    sightings: tuple[Sighting, ...] = ()
    checksum: int = 0
    """`Sight.checksum`."""
    glimpse: Glimpse | None = None
    """Of a large scene, in its first period."""


Scans = tuple[tuple[Scan, ...], ...]
"""For each of some windows, its scan in each period."""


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
    def squarer(self) -> Squarer:
        card, is_wanted = self.model.card, self.options.outlines == "squared"
        return Squarer(building_labels(card.classes) if is_wanted else [], card.gsd)

    @property
    def describes(self) -> bool:
        """Whether captions come from the decoder, which needs two images, or from the map."""
        return bool(self.model.card.words) and not self.scene.is_one_image

    def scan(self, windows: Sequence[Window]) -> Scans:
        detector = Detector(self.model, sampling_of(self.options))
        by_period, sights = [], dict[Window, Sight]()
        for period in self.scene.periods:
            sights = {each: self._sight(period, each.frame, sights.get(each)) for each in windows}
            by_period.append(self._scan_period(sights, detector))
        if self.scene.is_large:
            by_period[0] = [
                replace(scan, glimpse=glimpse_of(self.scene, window))
                for scan, window in zip(by_period[0], windows, strict=True)
            ]
        return tuple(zip(*by_period, strict=True))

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

    def _sight(self, period: Scene, frame: Box, last: Sight | None) -> Sight:
        sight = Sight.of(period, frame, last)
        if self.options.cloud_mask and "hidden" not in self.model.card.cover:
            sight.hide_plain_cloud(period)
        return sight

    def _scan_period(self, sights: Mapping[Window, Sight], detector: Detector) -> list[Scan]:
        tile = self.model.card.tile
        parts = {window: trim(window, sight.observed, tile) for window, sight in sights.items()}
        pairs = {part.frame: sights[own].within(part.frame) for own, part in parts.items() if part}
        if self.scene.is_one_image:
            pairs = {box: pair._replace(before=pair.after) for box, pair in pairs.items()}
        found, scans = detector(pairs), []
        for (window, sight), part in zip(sights.items(), parts.values(), strict=True):
            scan = unobserved(window.core)
            if part:
                scan = self._scan(window.core, part, found[part.frame], pairs[part.frame], sight)
            inner = window.core.within(window.frame).slices
            before, after = sight.hidden[:, *inner].sum(axis=(1, 2)).tolist()
            gaps = pack(sight.gaps[inner]) if sight.gaps[inner].any() else None
            notices = tuple(self.scene.fill_notices())
            scans.append(
                replace(
                    scan,
                    gaps=gaps,
                    hidden=(before, after),
                    notices=notices,
                    checksum=sight.checksum,
                )
            )
        return scans

    def _scan(
        self, whole: Box, window: Window, found: Detection, pair: PairWindow, sight: Sight
    ) -> Scan:
        """``whole`` is the core before the window was trimmed. ``sight`` learns what is hidden."""
        card, (frame, core), options = self.model.card, window, self.options
        found = with_blank_roofs(found, pair, card.gsd)
        if options.cloud_mask and "hidden" in card.cover and found.cover is not None:
            sight.hide_as_mapped(frame, found.cover, card.gsd)
        pair = pair._replace(observed=sight.observed[frame.within(sight.frame).slices])
        sightings: tuple[Sighting, ...] = ()
        if self.scene.is_one_image:
            label = building_labels(card.classes)[0]
            found, sightings = against_layer(found, pair, window, self.scene, options, label)
        elif card.is_gated:  # Other networks' building maps are too poor for this.
            found = without_rims(found, card.gsd)

        inner = core.within(frame).slices
        observed = pair.observed[inner]
        labels = found.labels[inner] * observed
        planes = planes_of(found, card)[:, *inner]
        segments, labels = find_segments(labels, planes, core, self.splitter)
        roads: list[Segment] = []
        if options.roads and not road_labels(card.classes):
            differing, own = road_changes(found, card)
            roads, _ = find_segments(
                differing[inner] * observed, own[:, *inner], core, self.splitter
            )
        said: Iterable[Description] = ()
        if self.describes:
            # A piece on a seam may prove to be of an object that is mapped.
            kept = zip(segments, self.are_mapped(segments), strict=True)
            objects = [each for each, is_mapped in kept if is_mapped or each.on_seam]
            said = describe(self.model, found, window, objects, pair.observed, self.scene.grid.box)

        def packed(values: Bytes) -> bytes:
            band = np.full((whole.height, whole.width), NOT_OBSERVED, np.uint8)
            np.copyto(band[core.within(whole).slices], values, where=observed)
            return pack(band)

        return Scan(
            whole,
            observed=int(observed.sum()),
            labels=packed(labels),
            confidence=packed(planes[CHANGE]),
            fragments=tuple(self.squarer(segments)),
            descriptions=tuple(said),
            roads=tuple(roads),
            sightings=sightings,
        )


def unobserved(core: Box) -> Scan:
    nothing = blank(core.height, core.width)
    return Scan(core, 0, labels=nothing, confidence=nothing)


def sampling_of(options: Options) -> Sampling:
    return Sampling(options.steps, options.samples, options.seed)
