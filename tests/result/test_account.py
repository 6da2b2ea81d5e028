import pytest

from terradiff.language.phrases import count, format_area
from terradiff.result.account import kinds_phrase
from terradiff.result.features import Change
from tests.survey.fakes import compare, picture, write_pair

SHAPE = (90, 90)


def squares(*corners):
    return picture(SHAPE, *((row, col, 5, 5) for row, col in corners))


def test_the_numbers_come_from_the_polygons(tmp_path):
    after = picture(SHAPE, (2, 62, 10, 10), (15, 70, 10, 15), (80, 5, 5, 5))
    result = compare(*write_pair(tmp_path, picture(SHAPE, (2, 80, 6, 6)), after))
    assert result.account == (
        "3 buildings were built (275 m²) and 1 removed (36 m²), most in the north-east. "
        "The largest covers 150 m²."
    )
    assert result.summary["counts"] == {"built": 3, "removed": 1}
    assert result.summary["area_m2"] == {"built": 275, "removed": 36}


def test_a_demolition_alone():
    account = compare(squares((80, 2)), squares()).account
    assert account == "1 building was removed (25 m²), at the bottom left."


@pytest.mark.parametrize(
    ("kinds", "phrase"),
    [
        (["demolition", None], "2 buildings"),
        (["reduction", None, "demolition"], "2 buildings and 1 building section"),
        (["extension", None], "1 building and 1 extension"),
        (["extension", None, "new", "new"], "2 new buildings, 1 other building and 1 extension"),
    ],
)
def test_a_change_of_unknown_kind_is_counted_with_the_plain_buildings(kinds, phrase):
    facts = {"id": "", "direction": "built", "area_m2": 1, "confidence": 1, "site": 1}
    changes = [Change(geometry=None, class_name="building", kind=kind, **facts) for kind in kinds]
    assert kinds_phrase(changes) == phrase


@pytest.mark.parametrize(
    ("corners", "place"),
    [
        ([(40, 40)], "in the centre"),
        ([(2, 2), (35, 35)], "at the top left"),
        ([(2, 2), (2, 80)], "at the top"),
        ([(2, 80), (80, 80)], "on the right"),
        ([(2, 2), (10, 2), (80, 80)], "most at the top left"),
        ([(2, 2), (80, 80)], "spread across the scene"),
    ],
)
def test_images_with_no_georeference_have_no_north(corners, place):
    assert f"m²), {place}." in compare(squares(), squares(*corners)).account


@pytest.mark.parametrize(
    ("area", "text"),
    [
        (0, "0 m²"),
        (36.4, "36 m²"),
        (9312.5, "9,310 m²"),
        (999_800, "1 km²"),
        (12_345_678, "12.3 km²"),
    ],
)
def test_areas_are_rounded(area, text):
    assert format_area(area) == text


@pytest.mark.parametrize(
    ("number", "noun", "text"),
    [(1, "road", "1 road"), (1200, "road", "1,200 roads"), (2, "quarry", "2 quarries")],
)
def test_counts(number, noun, text):
    assert count(number, noun) == text
