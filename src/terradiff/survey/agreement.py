"""Choosing, among the decoder's sentences about a tile, one that the map bears out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from terradiff.geo.box import Box
from terradiff.geo.outlines import paint
from terradiff.inference.model import Model
from terradiff.inference.results import Caption, Detection
from terradiff.language.claims import names_buildings, read_claims
from terradiff.language.contradictions import contradictions, read_mask_facts
from terradiff.survey.objects.segments import Segment

UNDENIABLE_SHARE = 0.02
"""Mapped change on this share of a tile, two houses or so, settles that something changed. Where
the decoder denies less, it is more often right than the map."""


@dataclass(frozen=True)
class Subject:
    """What one caption is about. The journal knows it by its ``repr``."""

    tile: Box
    objects: Sequence[Segment] = field(default=(), repr=False)
    period: int = 0


def agreeing_caption(model: Model, found: Detection, subject: Subject) -> Caption:
    """The likeliest sentence that does not contradict the map; failing that, one marked so."""
    classes, objects = model.card.classes, subject.objects
    numbers = paint([each.outline for each in objects], subject.tile)
    labels = np.array([0, *(each.label for each in objects)], np.uint8)[numbers]
    directions = {each.direction for each in objects if names_buildings(classes[each.label - 1])}
    facts = read_mask_facts(labels, classes, directions, numbers)
    is_undeniable = np.count_nonzero(labels) >= UNDENIABLE_SHARE * labels.size
    captions = model.describe(found, changed=True if is_undeniable else None)
    for caption in captions:
        if not contradictions(read_claims(tuple(caption.text.split()), caption.changed), facts):
            return caption
    if not objects and model.card.no_change_caption:
        # Every sentence was about buildings, and the map has none.
        return Caption(model.card.no_change_caption, changed=False)
    return replace(captions[0], contradicts=True)
