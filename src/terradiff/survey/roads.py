"""New and removed roads: a model's own class for them, or where its dates' road maps differ."""

import math
from collections.abc import Sequence

from terradiff.errors import SettingsError
from terradiff.inference.card import ModelCard
from terradiff.language.claims import road_labels
from terradiff.result.features import Road
from terradiff.sequences import Mapper
from terradiff.survey.objects.segments import Segment, areas_of
from terradiff.survey.objects.squaring import Squarer
from terradiff.survey.objects.stitch import stitch
from terradiff.survey.scan import Scan, Scanner

LEAST_LENGTH_M = 30
"""Anything shorter is a drive, or a stretch that trees hid on one date."""


def require_roads(card: ModelCard) -> None:
    if "road" not in card.cover and not road_labels(card.classes):
        raise SettingsError("--roads", f"the model {card.name} knows no roads", "leave it out")


def take_roads(
    objects: Sequence[Segment], scans: Sequence[Scan], scanner: Scanner, mapper: Mapper
) -> tuple[list[Segment], tuple[Road, ...]]:
    """The whole ``objects`` that are not roads, and the roads from either source."""
    card, grid = scanner.model.card, scanner.scene.grid
    labels = road_labels(card.classes)
    classified = [each for each in objects if each.label in labels]
    parts = [each for scan in scans for each in scan.roads]
    differing = stitch(parts, scanner.splitter, Squarer((), card.gsd), mapper)
    differing = [
        each
        for each, area in zip(differing, areas_of(differing, grid), strict=True)
        if area >= scanner.options.min_area and _length(each) * grid.resolution >= LEAST_LENGTH_M
    ]
    segments = [*classified, *differing]
    confidences = scanner.confidences(classified).tolist()
    confidences += [round(each.probability, 3) for each in differing]
    areas, outlines = areas_of(segments, grid), grid.to_map([each.outline for each in segments])
    return [each for each in objects if each.label not in labels], tuple(
        Road(
            direction=segment.direction,
            length_m=round(_length(segment) * math.sqrt(area / segment.pixels), 1),
            area_m2=area,
            confidence=confidence,
            geometry=outline,
        )
        for segment, area, confidence, outline in zip(
            segments, areas, confidences, outlines, strict=True
        )
    )


def _length(segment: Segment) -> float:
    """In pixels: that of a strip with the same area and perimeter, however it bends or forks."""
    perimeter = segment.outline.simplify(1).length
    return (perimeter + math.sqrt(max(perimeter**2 - 16 * segment.pixels, 0))) / 4
