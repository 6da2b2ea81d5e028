"""From the results of a timeline's periods to one result, in which each change stands once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeVar

import numpy as np
import shapely

from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.result.band import NOT_OBSERVED, Band, Bytes, PackedBand, pack, unpack
from terradiff.result.features import Change, Road, Site, tally_sites
from terradiff.result.result import Result
from terradiff.survey.scan import Scan

MOST = 0.5
"""The share of an outline that two changes must have in common to be of one building."""

Dated = TypeVar("Dated", Change, Road, Site)


def join_periods(periods: Sequence[Result], scans: Sequence[Sequence[Scan]]) -> Result:
    """``periods[n]`` compares date n + 1 with the latest date before it that saw the ground."""
    first, names = periods[0], periods[0].provenance.date_names
    if len(periods) == 1:
        return first
    changes: list[Change] = []
    sites: list[Site] = []
    roads: list[Road] = []
    for later, (period, own) in enumerate(zip(periods, scans, strict=True), start=1):
        gaps = {scan.core: scan.gaps for scan in own if scan.gaps}
        dated = _dater(gaps, first.grid, names[: later + 1])
        changes += dated(
            [replace(c, id=f"{c.id}-{later}", site=c.site + len(sites)) for c in period.changes]
        )
        sites += dated([replace(site, id=site.id + len(sites)) for site in period.sites])
        roads += dated(period.roads)
    changes = _mark_flickers(_merge_repeats(changes, first.grid))
    sites, changes = _rank_sites(tally_sites(sites, changes, first.classes), changes)
    confidence = _union([period.confidence_band for period in periods])
    observed = sum(
        np.count_nonzero(piece != NOT_OBSERVED) for _, piece in confidence.observed_pieces()
    )
    return replace(
        first,
        caption=sites[0].caption if sites else first.caption,
        changes=tuple(changes),
        sites=tuple(sites),
        roads=tuple(roads),
        observed_fraction=round(observed / (first.grid.height * first.grid.width), 6),
        observed_by_period=tuple(period.observed_fraction for period in periods),
        mask_band=_union([period.mask_band for period in periods]),
        confidence_band=confidence,
    )


def _dater(
    gaps: dict[Box, bytes], grid: Grid, names: Sequence[str]
) -> Callable[[Sequence[Dated]], list[Dated]]:
    """Gives features of the period that ends with the last of ``names`` their two dates."""

    def dated(features: Sequence[Dated]) -> list[Dated]:
        inside = shapely.point_on_surface(grid.to_pixels([each.geometry for each in features]))
        points = shapely.get_coordinates(inside)[:, ::-1].astype(int)
        places = points.clip(0, np.subtract(grid.shape, 1))
        skipped = np.zeros(len(features), int)
        for core, packed in gaps.items():
            rows, cols = places[:, 0] - core.row, places[:, 1] - core.col
            own = (rows >= 0) & (rows < core.height) & (cols >= 0) & (cols < core.width)
            if own.any():
                skipped[own] = unpack(packed, core)[rows[own], cols[own]]
        return [
            replace(feature, last_before=names[-2 - gap], first_after=names[-1])
            for feature, gap in zip(features, skipped.tolist(), strict=True)
        ]

    return dated


def _successions(changes: Sequence[Change]) -> list[tuple[int, int, float]]:
    """Each change, the next one of the same building, and their common share of the larger."""
    outlines = np.array([change.geometry for change in changes], object)
    ones, others = shapely.STRtree(outlines).query(outlines, "intersects")
    ones, others = ones[ones < others], others[ones < others]
    common = shapely.area(shapely.intersection(outlines[ones], outlines[others]))
    areas = shapely.area(outlines[[ones, others]])
    following: dict[int, tuple[int, int, float]] = {}
    for link in np.lexsort((others, ones)):
        one, other = int(ones[link]), int(others[link])
        alike = changes[one].class_name == changes[other].class_name
        if alike and common[link] > MOST * areas[:, link].min():
            following.setdefault(one, (one, other, common[link] / areas[:, link].max()))
    return list(following.values())


def _merge_repeats(changes: Sequence[Change], grid: Grid) -> list[Change]:
    """A building that is half done in one flight is found twice. It took both periods."""
    merged = dict(enumerate(changes))
    for one, other, _ in _successions(changes):
        earlier, later = merged[one], merged[other]
        rebuilt = later.kind == "replacement" and earlier.first_after != later.last_before
        if earlier.direction == later.direction and not rebuilt:
            outline = shapely.orient_polygons(earlier.geometry | later.geometry)
            merged[other] = replace(
                later,
                kind=earlier.kind,
                area_m2=grid.area_of(outline),
                confidence=max(earlier.confidence, later.confidence),
                last_before=earlier.last_before,
                geometry=outline,
            )
            del merged[one]
    return list(merged.values())


def _mark_flickers(changes: Sequence[Change]) -> list[Change]:
    """A building that only one date shows, or only one lacks, gives two doubtful changes."""
    doubtful = {
        index
        for one, other, share in _successions(changes)
        if changes[one].first_after == changes[other].last_before and share > MOST
        for index in (one, other)
    }
    return [replace(change, doubtful=index in doubtful) for index, change in enumerate(changes)]


def _rank_sites(
    sites: Sequence[Site], changes: Sequence[Change]
) -> tuple[list[Site], list[Change]]:
    """Number the sites of all periods by changed area, less those that merging has emptied."""
    used = {change.site for change in changes}
    kept = [site for site in sites if site.id in used or site.evidence == "caption"]
    kept.sort(key=lambda site: (site.id not in used, -(site.built_m2 + site.removed_m2)))
    ranks = {site.id: rank for rank, site in enumerate(kept, 1)}
    return (
        [replace(site, id=ranks[site.id]) for site in kept],
        [replace(change, site=ranks[change.site]) for change in changes],
    )


def _union(bands: Sequence[Band]) -> PackedBand:
    """The highest value that any period observed."""

    def highest(one: Bytes, other: Bytes) -> Bytes:
        # Adding 1 wraps NOT_OBSERVED round to 0, below every value.
        return np.maximum(one + np.uint8(1), other + np.uint8(1)) - np.uint8(1)

    boxes = {
        pieces[0][0]: pack(reduce(highest, (values for _, values in pieces)))
        for pieces in zip(*(band.pieces() for band in bands), strict=True)
    }
    return PackedBand(bands[0].shape, boxes)
