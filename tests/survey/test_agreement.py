import pytest

from terradiff.evaluation.predictor import Predictor
from terradiff.imagery.series import open_dates
from terradiff.options import Options
from tests.survey.fakes import UNCHANGED, FakeBackend, compare, picture

WRONG_PLACE = "a house appears at the bottom right corner"
WRONG_COUNT = "many houses are built"
WRONG_WAY = "a house is removed"
RIGHT = "a house appears at the top left corner"


def suggesting(*sentences, sees_change=True):
    return FakeBackend(sentences=sentences, sees_change=sees_change)


@pytest.fixture(params=[(32, 32), (100, 100)], ids=["one tile", "a scene"])
def one_house(request):
    return picture(request.param), picture(request.param, (1, 1, 6, 6))


def test_the_first_beam_that_the_map_bears_out_is_the_caption(one_house):
    model = suggesting(WRONG_PLACE, WRONG_COUNT, WRONG_WAY, "a", RIGHT)
    result = compare(*one_house, model)
    assert (result.caption, result.summary["warnings"]) == (RIGHT, [])


def test_a_mapped_building_overrules_a_verdict_of_no_change(one_house):
    assert compare(*one_house, suggesting(RIGHT, sees_change=False)).caption == RIGHT


def test_no_file_shows_a_caption_that_the_map_contradicts(one_house, tmp_path):
    result = compare(*one_house, suggesting(WRONG_PLACE, WRONG_COUNT), out=tmp_path)
    assert result.caption == "1 building is built"
    assert not any(b"house" in file.read_bytes() for file in result.files)


def test_the_report_heads_a_site_by_the_map_and_quotes_the_decoder(one_house, tmp_path):
    compare(*one_house, suggesting(RIGHT), out=tmp_path)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "1 building is built</h3>" in report
    assert f"<q>{RIGHT.capitalize()}</q>" in report


def test_predict_keeps_the_decoders_own_words(one_house):
    options = Options(gsd=1)
    with open_dates(one_house, 1, options) as scene:
        result = Predictor(suggesting(WRONG_PLACE, WRONG_COUNT).model(), options).survey(scene)
    assert result.caption == WRONG_PLACE


def test_an_object_below_the_least_area_is_no_evidence(one_house):
    model = suggesting(RIGHT, sees_change=False)
    assert compare(*one_house, model, min_area=50).caption == UNCHANGED


def test_a_road_needs_no_mapped_object():
    bare = picture((32, 32))
    assert compare(bare, bare, suggesting(RIGHT, "a road appears")).caption == "a road appears"


def test_houses_that_the_map_lacks_are_not_reported():
    bare = picture((32, 32))
    result = compare(bare, bare, suggesting(RIGHT, WRONG_COUNT))
    assert (result.caption, result.sites) == (UNCHANGED, ())
