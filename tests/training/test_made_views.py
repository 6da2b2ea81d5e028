import numpy as np
import pytest

from terradiff.arrays import BUILDING
from terradiff.language.claims import read_claims
from terradiff.language.composing import WORDS, ChangedBuilding, composed
from terradiff.language.contradictions import is_true, read_mask_facts
from terradiff.training.data.examples import YES, Crop
from terradiff.training.stages.made_views import changed_buildings


def changed(*boxes, standing=()):
    """A tile of 128 m in which each (row, col, height, width) was built."""
    labels, before = np.zeros((256, 256), np.uint8), np.zeros((256, 256, 3), np.uint8)
    for planes, own in ((labels, boxes), (before[..., BUILDING], standing)):
        for row, col, height, width in own:
            planes[row : row + height, col : col + width] = 1
    after = before.copy()
    after[..., BUILDING] |= labels
    return Crop(before, after, labels, np.full_like(labels, YES), YES * before, YES * after)


HOUSE, WING, HALL = (20, 20, 24, 24), (20, 44, 12, 16), (170, 20, 80, 200)


@pytest.mark.parametrize(
    ("crop", "caption"),
    [
        (changed(HOUSE), "a house is built at the top left"),
        (changed(HOUSE, (20, 200, 24, 24)), "two houses are built at the top"),
        (changed(HOUSE, (200, 200, 24, 24), (0, 100, 4, 4)), "two houses are built"),
        (changed((120, 120, 12, 12)), "a small building is built in the middle"),
        (changed(HALL).swapped(), "a large building is demolished at the bottom"),
        (changed(WING, standing=[HOUSE]).swapped(), "a building is reduced at the top left"),
        (
            changed(WING, HALL, standing=[HOUSE]),
            "a large building is built at the bottom and a building is extended at the top left",
        ),
    ],
)
def test_a_composed_caption_tells_how_many_which_kind_how_large_and_where(crop, caption):
    buildings = changed_buildings(crop, 0.5)
    wordings, kinds = composed(buildings), {each.kind for each in buildings}
    assert " ".join(wordings[0]) == caption
    direction = "built" if crop.built.any() else "removed"
    facts = read_mask_facts(crop.labels, ["building"], [direction], kinds=kinds)
    assert all(is_true(read_claims(words, changed=True), facts) for words in wordings)


def test_the_vocabulary_has_every_word():
    random = np.random.default_rng(0)
    kinds = "new", "demolition", "extension", "reduction"
    for _ in range(200):
        buildings = [
            ChangedBuilding(
                random.choice(kinds), 2 ** random.uniform(4, 12), *random.random(2) - 0.5
            )
            for _ in range(random.geometric(0.15))
        ]
        assert {word for words in composed(buildings) for word in words} <= set(WORDS)
