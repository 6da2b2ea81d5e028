"""From an open scene to its changes, sites and account. A small pair is a scene of one window."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from terradiff.imagery.raster import Box
from terradiff.inference.results import Caption
from terradiff.progress import Progress, silent
from terradiff.survey.account import nothing_mapped, scene_account
from terradiff.survey.crews.crew import Crew
from terradiff.survey.features import Change, Evidence, Layers, Site, Zone, totals
from terradiff.survey.ground import Ground
from terradiff.survey.mask import PackedMask, assemble_mask
from terradiff.survey.scan import Hint, Scan, Scanner
from terradiff.survey.sites import Cluster, cluster_hints, cluster_objects, subjects_of
from terradiff.survey.stitch import Patch, stitch
from terradiff.survey.windows import WINDOW_SIDE, batched, plan_windows
from terradiff.survey.zones import Outline, observed_fractions, tally_zones

SITES_PER_BATCH = 8
"""One caption is too little work to be worth sending to a worker and recording by itself."""


@dataclass(frozen=True)
class Findings(Layers):
    caption: str
    account: str
    mask: PackedMask
    observed_fraction: float
    misdescribed: tuple[int, ...]
    """The sites whose captions have the change, but a wrong count, place or kind of object."""


class Survey:
    """One model over one scene. ``crew`` does all of the network's work."""

    def __init__(self, scanner: Scanner, crew: Crew, min_area: float) -> None:
        self._card, self._crew, self._min_area = scanner.model.card, crew, min_area
        self.ground = Ground.of(scanner.scene)
        self._windows = plan_windows(self.ground.shape, self._card.tile)
        self._batches = batched(self._windows, scanner.model.batch)

    def scans(self, progress: Progress = silent) -> Iterator[Scan]:
        progress("Finding changes", 0, len(self._windows))
        for done, scan in enumerate(
            chain.from_iterable(self._crew(Scanner.scan, self._batches)), 1
        ):
            progress("Finding changes", done, len(self._windows))
            yield scan

    def run(self, outlines: Sequence[Outline] = (), progress: Progress = silent) -> Findings:
        ground, classes = self.ground, self._card.classes
        # Confidence is most of a scan's size. Its writer reads it from the journal instead.
        scans = [replace(scan, confidence=b"") for scan in self.scans(progress)]
        progress("Joining objects", 0, 1)
        kept, areas, dropped = self._objects(scans)
        clusters = self._clusters(scans, kept)
        changes = self._changes(kept, areas, clusters)
        mask = assemble_mask(ground.shape, scans, dropped)
        observed = sum(scan.observed for scan in scans) / (ground.shape[0] * ground.shape[1])
        zones: list[Zone] = []
        if outlines:
            fractions = observed_fractions(outlines, mask, ground)
            zones, changes = tally_zones(outlines, changes, fractions, classes)
        progress("Joining objects", 1, 1)

        captions = self._captions(clusters, kept, scans[0].caption, progress)
        sites = self._sites(clusters, captions, changes)
        sentences = [] if changes else [nothing_mapped(classes)]
        return Findings(
            caption=self._headline(sites, scans[0].caption),
            account=" ".join(sentences + scene_account(changes, sites, ground, observed)),
            changes=tuple(changes),
            sites=tuple(sites),
            zones=tuple(zones),
            mask=mask,
            observed_fraction=observed,
            ground=ground,
            misdescribed=tuple(
                site.id
                # Sites with objects come first, and none of them is left out.
                for site, caption in zip(sites, captions, strict=False)
                if site.evidence == "both" and caption.contradicts and not site.opposed
            ),
        )

    def _objects(self, scans: Sequence[Scan]) -> tuple[list[Patch], list[float], list[Patch]]:
        """The objects that are large enough, their areas in m², and the objects that are not."""
        patches = stitch([fragment for scan in scans for fragment in scan.fragments])
        rows, cols = np.reshape([patch.anchors[0] for patch in patches], (-1, 2)).T
        pixels = [patch.pixels for patch in patches]
        areas = np.round(self.ground.pixel_areas(rows, cols) * pixels, 1)
        large, objects = areas >= self._min_area, np.array(patches, object)
        return list(objects[large]), areas[large].tolist(), list(objects[~large])

    def _clusters(self, scans: Sequence[Scan], patches: Sequence[Patch]) -> list[Cluster]:
        tile, shape = self._card.tile, self.ground.shape
        hints = [hint for scan in scans for hint in scan.hints]
        if scans[0].caption is not None:
            # The caption itself is at hand, so the estimate of it has no say.
            hints = [Hint(Box(0, 0, *shape), 1.0)]
        return cluster_objects(patches, tile, shape) + cluster_hints(hints, patches, tile, shape)

    def _captions(
        self,
        clusters: Sequence[Cluster],
        patches: Sequence[Patch],
        known: Caption | None,
        progress: Progress,
    ) -> list[Caption]:
        if not self._card.words:
            return [Caption("", changed=False)] * len(clusters)
        if known is not None:
            return [known] * len(clusters)
        # Band by band, so that neighbours are cut from imagery that has just been read.
        tiles = sorted({cluster.tile for cluster in clusters}, key=_band_and_column)
        described = self._crew(
            Scanner.describe, batched(subjects_of(tiles, patches), SITES_PER_BATCH)
        )
        captions = {}
        for tile, caption in zip(tiles, chain.from_iterable(described), strict=True):
            captions[tile] = caption
            progress("Describing sites", len(captions), len(tiles))
        return [captions[cluster.tile] for cluster in clusters]

    def _changes(
        self, patches: Sequence[Patch], areas: Sequence[float], clusters: Sequence[Cluster]
    ) -> list[Change]:
        sites = {index: rank for rank, each in enumerate(clusters, 1) for index in each.members}
        outlines = self.ground.to_map([patch.outline for patch in patches])
        confidences = self._card.calibration.confidences(
            [patch.probability for patch in patches], [patch.pixels for patch in patches]
        )
        return [
            Change(
                id=self._identify(patch),
                class_name=self._card.classes[patch.label - 1],
                direction=patch.direction,
                area_m2=areas[index],
                confidence=round(float(confidences[index]), 3),
                site=sites[index],
                geometry=outlines[index],
            )
            for index, patch in enumerate(patches)
        ]

    def _identify(self, patch: Patch) -> str:
        row, col = patch.anchors[0]
        x, y = self.ground.transform @ (col, row)
        place = f"{self._card.classes[patch.label - 1]} {x:.2f} {y:.2f}"
        digest = base64.b32encode(hashlib.sha256(place.encode()).digest())
        # The letter keeps a spreadsheet from reading an id as a number.
        return f"c{digest[:10].decode().lower()}"

    def _sites(
        self, clusters: Sequence[Cluster], captions: Sequence[Caption], changes: Sequence[Change]
    ) -> list[Site]:
        outlines = self.ground.to_map([cluster.outline for cluster in clusters])
        sites: list[Site] = []
        for cluster, caption, outline in zip(clusters, captions, outlines, strict=True):
            if cluster.members or caption.changed:
                site = Site(
                    id=len(sites) + 1,
                    caption=caption.text,
                    evidence=_evidence(bool(cluster.members), caption.changed),
                    geometry=outline,
                    **totals(changes[index] for index in cluster.members),
                )
                sites.append(site)
        return sites

    def _headline(self, sites: Sequence[Site], known: Caption | None) -> str:
        if known is not None:
            return known.text
        return sites[0].caption if sites else self._card.no_change_caption


def _band_and_column(tile: Box) -> tuple[int, int, int]:
    return tile.row // WINDOW_SIDE, tile.col, tile.row


def _evidence(mapped: bool, described: bool) -> Evidence:
    if mapped:
        return "both" if described else "mask"
    return "caption"
