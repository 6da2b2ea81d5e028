import numpy as np
import pytest

from terradiff.datasets.layouts import open_dataset
from terradiff.language.claims import read_claims
from terradiff.language.contradictions import contradictions, is_true, read_mask_facts
from terradiff.language.words import claims_change
from terradiff.metrics.facts import check_facts, fact_tally

REFERENCES = (
    "two houses are built at the top left",
    "two villas and a road appear at the top",
    "some buildings appear beside the woods",
)
HOUSE, SLIVER, ROAD = (np.zeros((64, 64), np.uint8) for _ in range(3))
HOUSE[2:12, 2:12] = SLIVER[0, :8] = 1
ROAD[30:34] = 2
ESTATE = np.tile(HOUSE[:16, :16], (4, 4))


def claims(text):
    words = tuple(text.split()) if isinstance(text, str) else text
    return read_claims(words, claims_change(words))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("two houses appear on the left", (True, True, True, True, True)),
        ("houses and a road appear", (True, True, True, None, None)),
        ("a road appears at the top right", (True, False, True, None, False)),
        ("many houses and a lake appear at the bottom", (True, False, True, False, False)),
        ("two houses are removed", (True, True, False, True, None)),
        ("nothing has changed", (False, False, None, None, None)),
    ],
)
def test_facts_of_a_changed_pair(text, expected):
    verdicts = check_facts(claims(text), [claims(each) for each in REFERENCES], changed=True)
    facts = ("change", "objects", "direction", "count", "place")
    assert verdicts == dict(zip(facts, expected, strict=True))


def test_an_unchanged_pair_has_one_fact():
    verdicts = check_facts(claims("a house appears"), [claims("no change")], changed=False)
    assert {fact: right for fact, right in verdicts.items() if right is not None} == {
        "change": False
    }


def test_shares_leave_out_what_could_not_be_checked():
    verdicts = [{"count": right, "place": None} for right in (True, False, None)]
    assert fact_tally(verdicts).scores() == pytest.approx(
        {"count": 50, "place": np.nan}, nan_ok=True
    )


@pytest.mark.parametrize(
    ("text", "mask", "fault"),
    [
        ("nothing has changed", HOUSE, "says that nothing changed"),
        ("nothing has changed", ROAD, "says that nothing changed"),
        ("a house appears", ROAD, "the mask shows none"),
        ("a house disappears", HOUSE, "were removed"),
        ("many houses appear", HOUSE, "of which the mask shows 1"),
        ("a house appears", ESTATE, "of which the mask shows 16"),
        ("a house appears at the bottom left", HOUSE, "at the bottom, where"),
    ],
)
def test_contradictions(text, mask, fault):
    (found,) = contradictions(claims(text), read_mask_facts(mask, ["building", "road"], ["built"]))
    assert fault in found


@pytest.mark.parametrize(
    ("text", "mask"),
    [
        ("nothing has changed", SLIVER),
        ("a house appears at the top", SLIVER),
        ("two houses appear at the top left", HOUSE),
        ("trees are removed at the bottom", HOUSE),
        ("a road appears beside the houses", 0 * HOUSE),
    ],
)
def test_loose_wording_is_no_contradiction(text, mask):
    assert contradictions(claims(text), read_mask_facts(mask, ["building"], ["built"])) == []


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("a house appears at the top left", "new", True),
        ("a house is extended", "extension", True),
        ("a house is extended", None, True),
        ("a house is extended", "new", False),
        ("a house appears", "extension", False),
        ("two houses appear", "new", False),
        ("a house appears on the right", "new", False),
        ("a house is replaced by a villa", "new", False),
        ("a parking lot is built", "new", False),
        ("nothing has changed", "new", False),
    ],
)
def test_a_true_caption_has_the_direction_count_kind_and_place_right(text, kind, expected):
    facts = read_mask_facts(HOUSE, ["building"], ["built"], kinds=[kind])
    assert is_true(claims(text), facts) == expected


def test_a_mask_with_no_building_class_says_nothing_of_buildings():
    assert contradictions(claims("a house appears"), read_mask_facts(0 * HOUSE, ["flood"])) == []


@pytest.mark.real_data
def test_true_captions_rarely_contradict_their_own_mask_and_often_another(levir_pairs):
    dataset = open_dataset(levir_pairs)
    pairs = dataset.pairs("val")
    masks = [read_mask_facts(dataset.read_mask(pair), dataset.classes) for pair in pairs]

    def share(shown):
        cases = zip(pairs, shown, strict=True)
        return np.mean([bool(contradictions(claims(c), e)) for p, e in cases for c in p.captions])

    assert share(masks) < 0.025
    assert share(masks[::-1]) > 0.35
