"""Choosing, among the decoder's sentences about a tile, one that the map bears out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.geo.outlines import paint
from terradiff.inference.card import ModelCard
from terradiff.inference.results import Caption
from terradiff.language.claims import names_buildings, read_claims
from terradiff.language.contradictions import MaskFacts, contradictions, is_true, read_mask_facts
from terradiff.survey.describing import Description
from terradiff.survey.objects.kinds import kind_of
from terradiff.survey.objects.segments import Segment

MOST_ASIDE = 1 / 8
"""The share of its side by which another tile may lie aside, for its "left" to be this one's."""


def agreeing_caption(
    said: Description, tile: Box, objects: Sequence[Segment], card: ModelCard, grid: Grid
) -> Caption:
    """The likeliest sentence that is true of the ``objects`` in ``tile``.

    Failing that, it is the least wrong one, marked so.
    """
    captions, facts = said.captions, _facts(tile, objects, card, grid)
    claims = {each: read_claims(tuple(each.text.split()), each.changed) for each in captions}
    aside = max(abs(said.tile.row - tile.row), abs(said.tile.col - tile.col))
    for caption, own in claims.items():
        # A lesser sentence that names nothing is only true for saying nothing.
        is_vacuous = caption is not captions[0] and not own.objects
        is_misplaced = own.places and aside > MOST_ASIDE * card.tile
        if is_true(own, facts) and not (is_vacuous or is_misplaced):
            return caption
    if not objects and card.no_change_caption:
        # Every sentence was about buildings, and the map has none.
        return Caption(card.no_change_caption, changed=False)
    best = min(captions, key=lambda each: bool(contradictions(claims[each], facts)))
    return replace(best, contradicts=True)


def _facts(tile: Box, objects: Sequence[Segment], card: ModelCard, grid: Grid) -> MaskFacts:
    numbers = paint([each.outline for each in objects], tile)
    labels = np.array([0, *(each.label for each in objects)], np.uint8)[numbers]
    buildings = [each for each in objects if names_buildings(card.classes[each.label - 1])]
    kinds = {kind_of(each, grid) for each in buildings if "building" in card.cover}
    directions = {each.direction for each in buildings}
    return read_mask_facts(labels, card.classes, directions, numbers, kinds)
