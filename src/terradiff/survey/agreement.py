"""Choosing, among the decoder's sentences about a tile, one that the map bears out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.geo.outlines import paint
from terradiff.inference.model import Model
from terradiff.inference.results import Caption, Detection
from terradiff.language.claims import names_buildings, read_claims
from terradiff.language.contradictions import contradictions, is_true, read_mask_facts
from terradiff.survey.objects.kinds import kind_of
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
    since: int = 0
    """The period from which the tile must be followed, to know which dates hid its ground."""


def agreeing_caption(model: Model, found: Detection, subject: Subject, grid: Grid) -> Caption:
    """The likeliest sentence that is true of the map; failing that, the least wrong, marked so."""
    classes, objects = model.card.classes, subject.objects
    numbers = paint([each.outline for each in objects], subject.tile)
    labels = np.array([0, *(each.label for each in objects)], np.uint8)[numbers]
    buildings = [each for each in objects if names_buildings(classes[each.label - 1])]
    kinds = {kind_of(each, grid) for each in buildings if "building" in model.card.cover}
    facts = read_mask_facts(labels, classes, {each.direction for each in buildings}, numbers, kinds)
    is_undeniable = np.count_nonzero(labels) >= UNDENIABLE_SHARE * labels.size
    captions = model.describe(found, changed=True if is_undeniable else None)
    claims = {each: read_claims(tuple(each.text.split()), each.changed) for each in captions}
    for caption in captions:
        # A lesser sentence that names nothing is only true for saying nothing.
        if is_true(claims[caption], facts) and (caption is captions[0] or claims[caption].objects):
            return caption
    if not objects and model.card.no_change_caption:
        # Every sentence was about buildings, and the map has none.
        return Caption(model.card.no_change_caption, changed=False)
    best = min(captions, key=lambda each: bool(contradictions(claims[each], facts)))
    return replace(best, contradicts=True)
