"""A result against the whole truth: its figures, overall and by size, and its mistakes."""

from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from terradiff.arrays import Doubles
from terradiff.assessment.buildings import (
    MATCHED,
    SHARED_M2,
    Buildings,
    agreement,
    estimate_of,
    figures,
)
from terradiff.assessment.truth import read_truth
from terradiff.errors import ImageError
from terradiff.formats.assessment import write_assessment
from terradiff.formats.vectors import write_geopackage
from terradiff.geo.outlines import polygons_in, trace
from terradiff.geo.vectors import read_polygons
from terradiff.language.kinds import Direction
from terradiff.notices import Notice, warn_of
from terradiff.render.layers import Layer
from terradiff.result.assessment import Assessment
from terradiff.result.band import NOT_OBSERVED
from terradiff.result.features import Feature
from terradiff.result.result import Result
from terradiff.storage.folders import claim_folder, unused_path

MISSES = "misses.gpkg"
SIZES_M2 = (0, 50, 100, 250, 1000)


@dataclass(frozen=True, slots=True, kw_only=True)
class Mistake(Feature):
    """A building that only the truth has, or only the map."""

    direction: Direction
    area_m2: float
    shared_fraction: float
    """How much of it the other has. Near 1, the other joins it to a neighbour or splits it."""


class SizeClass(NamedTuple):
    """Precision is of the mapped buildings of this size, and recall of the true ones."""

    from_m2: int
    to_m2: int | None
    mapped: int
    true: int
    precision: float | None
    area_precision: float | None
    recall: float | None
    area_recall: float | None


class Census(NamedTuple):
    assessment: Assessment
    sizes: list[SizeClass]
    layers: list[Layer]
    """``missed`` and ``false``."""

    def save(self, folder: Path, overwrite: bool) -> Path:
        """Returns where the mistakes are. An earlier file of them may hold the user's edits."""
        with claim_folder(folder):
            path = folder / MISSES if overwrite else unused_path(folder / MISSES)
            write_geopackage(path, self.layers)
            write_assessment(folder, self.layers[0].result, self.assessment)
        return path


def check_against(
    result: Result, path: Path, layer: str | None = None, aoi: Path | None = None
) -> Census:
    """Only ground counts that both dates observed, that the file covers, and that is in ``aoi``."""
    grid, mapped = result.grid, Buildings.mapped_in(result)
    truth = read_truth(path, result, layer)
    extent = truth.extent.intersection(grid.box.outline)
    if aoi is not None:
        checked = grid.to_pixels(list(read_polygons(aoi, grid.crs).geometries))
        extent = extent.intersection(shapely.union_all(checked))
    true, mapped = _visible(result, extent, truth.buildings(mapped), mapped)
    if not extent.area or (truth.outlines and not true):
        cause = "has nothing on the ground that was observed" + (f" within {aoi}" if aoi else "")
        raise ImageError(path, cause, "check that it is of this place, and the CRS that it names")
    # Where nobody looked, every mapped change would pass for a false one.
    span = shapely.GeometryCollection(list(true.outlines)).envelope
    if is_partial := aoi is None and 2 * len(mapped.tree.query(span)) < len(mapped):
        finding = f"{path} shows no change {'near most of the mapped ones' if true else 'at all'}."
        advice = "If it is of only part of the scene, give the ground that was checked with --aoi."
        warn_of([Notice("truth", finding, advice)])

    of_true, of_mapped = true.tallies(mapped), mapped.tallies(true)
    found = figures(of_true.sum(axis=0), of_mapped.sum(axis=0))
    name = path.name if aoi is None else f"{path.name} within {aoi.name}"
    estimates = {figure: estimate_of(value) for figure, value in found.items()}
    assessment = Assessment.of(
        result.provenance, {"truth": name, "is_partial": is_partial} | estimates
    )
    sizes = []
    for least, most in zip_longest(SIZES_M2, SIZES_M2[1:]):
        ours, theirs = (
            tallies[(least <= each.areas.round(1)) & (each.areas.round(1) < (most or np.inf))]
            for each, tallies in ((mapped, of_mapped), (true, of_true))
        )
        sizes.append(
            SizeClass(least, most, len(ours), len(theirs), *_shares(ours), *_shares(theirs))
        )
    layers = [
        Layer("missed", Mistake, _mistakes(true, of_true), result),
        Layer("false", Mistake, _mistakes(mapped, of_mapped), result),
    ]
    return Census(assessment, sizes, layers)


def _visible(result: Result, extent: Geometry, *layers: Buildings) -> list[Buildings]:
    """Each cut to the observed ground in ``extent``, without remnants too small to be mapped."""
    hidden = shapely.STRtree(
        [
            outline
            for box, percents in result.confidence_band.pieces()
            for _, outline in trace((percents == NOT_OBSERVED).view(np.uint8), box)
        ]
    )
    least = float(result.provenance.settings["min_area"]) / result.grid.resolution**2
    shapely.prepare(extent)
    visible = []
    for whole in layers:
        outlines = whole.outlines.copy()
        outside = ~shapely.covers(extent, outlines)
        outlines[outside] = shapely.intersection(outlines[outside], extent)
        for index, gap in hidden.query(outlines, predicate="intersects").T:
            outlines[index] = outlines[index].difference(hidden.geometries[gap])
        cut = replace(whole, outlines=outlines)
        visible.append(cut[cut.pixels > np.minimum(whole.pixels / 2, least)])
    return visible


def _shares(tallies: Doubles) -> tuple[float | None, float | None]:
    if not len(tallies):
        return None, None
    by_object, by_area = agreement(tallies.sum(axis=0), tallies.sum(axis=0))
    return round(float(by_object), 4), round(float(by_area), 4)


def _mistakes(buildings: Buildings, tallies: Doubles) -> list[Mistake]:
    """One that unobserved ground cuts in two is shown by its larger part."""
    unmatched = tallies[:, MATCHED] == 0
    wrong = buildings[unmatched]
    outlines = [max(polygons_in(each), key=shapely.area) for each in wrong.outlines]
    return [
        Mistake(
            geometry=outline,
            direction="built" if built else "removed",
            area_m2=round(area, 1),
            shared_fraction=round(shared / area, 2),
        )
        for outline, built, area, shared in zip(
            wrong.grid.to_map(outlines),
            wrong.built,
            wrong.areas,
            tallies[unmatched, SHARED_M2],
            strict=True,
        )
    ]
