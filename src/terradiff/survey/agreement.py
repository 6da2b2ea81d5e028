"""Choosing, among the decoder's sentences about a tile, one that the map bears out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from terradiff.imagery.raster import Box
from terradiff.inference.model import Model
from terradiff.inference.results import Caption, Detection
from terradiff.metrics.claims import KIND_OF, read_claims
from terradiff.metrics.facts import Evidence, contradictions, read_evidence
from terradiff.survey.outlines import paint
from terradiff.survey.windows import outline_of

UNDENIABLE_SHARE = 0.02
"""Mapped change on this share of a tile, two houses or so, settles that something changed. Where
the decoder denies less, it is more often right than the map."""


class Mapped(NamedTuple):
    """An object on the map, in the scene's pixels."""

    label: int
    direction: str
    outline: Polygon


@dataclass(frozen=True)
class Subject:
    """What one caption is about. The journal knows it by its ``repr``."""

    tile: Box
    objects: Sequence[Mapped] = field(default=(), repr=False)

    @property
    def mapped_share(self) -> float:
        tile = outline_of(self.tile)
        return (
            shapely.area(shapely.intersection([each.outline for each in self.objects], tile)).sum()
            / tile.area
        )

    def evidence(self, classes: Sequence[str]) -> Evidence:
        regions = paint([each.outline for each in self.objects], self.tile)
        labels = np.array([0, *(each.label for each in self.objects)], np.uint8)[regions]
        directions = {
            each.direction
            for each in self.objects
            if KIND_OF.get(classes[each.label - 1]) == "building"
        }
        return read_evidence(labels, classes, directions, regions)


def agreeing_caption(model: Model, found: Detection, subject: Subject) -> Caption:
    """The likeliest sentence that does not contradict the map; failing that, one marked so."""
    evidence = subject.evidence(model.card.classes)
    captions = model.describe(
        found, changed=True if subject.mapped_share >= UNDENIABLE_SHARE else None
    )
    for caption in captions:
        if not contradictions(read_claims(tuple(caption.text.split()), caption.changed), evidence):
            return caption
    if not subject.objects and model.card.no_change_caption:
        # Every sentence was about buildings, and the map has none.
        return Caption(model.card.no_change_caption, changed=False)
    return replace(captions[0], contradicts=True)
