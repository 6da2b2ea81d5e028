import pytest
from PIL import Image

from terradiff.geo.box import Box
from terradiff.imagery.doubts import notices_of
from terradiff.imagery.scene import open_scene
from terradiff.options import Options
from tests.imagery.made import NORTH, WEST, north_up, town, unaligned, write_raster
from tests.survey.fakes import compare

PHOTO = town(200, 200)
LATER = PHOTO.copy()
LATER[90:102, 90:102] = 245


def causes(before, after, **options):
    scene = open_scene(before, after, 1.0, Options(gsd=1, **options))
    return [
        each.topic for each in notices_of(scene, options.get("dates")) if each.weight == "doubt"
    ]


def test_one_new_house_raises_no_doubt():
    assert causes(PHOTO, LATER) == []


def test_one_image_is_known_in_another_format(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "a.jpg", quality=85)
    assert causes(PHOTO, tmp_path / "a.jpg") == ["same_image"]


@pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")
def test_a_doubt_comes_first_in_the_account_and_the_warnings():
    summary = compare(PHOTO, town(200, 200, seed=1), align=True).summary
    (doubt,) = summary["doubts"]
    assert doubt["cause"] == "other_place"
    assert summary["account"].startswith(doubt["message"])
    assert summary["warnings"][0] == doubt["message"]


@pytest.mark.parametrize(
    ("first", "second", "dates", "is_reversed"),
    [
        ("ortho_2020.tif", "ortho_2016.tif", None, True),
        ("ortho_2016.tif", "ortho_2020.tif", None, False),
        ("2020/x.tif", "2016/x.tif", None, True),
        ("m_1987_20200612.tif", "m_1987_20200301.tif", None, True),
        ("620000_3350000.tif", "619500_3350000.tif", None, False),
        ("site-After.tif", "site-Before.tif", None, True),
        ("2020.tif", "2016.tif", ("2016", "2020"), False),
        ("2020.tif", "2016.tif", ("old", "new"), True),
    ],
)
def test_reversed_dates_are_told_by_names_unless_the_user_gives_dates(
    tmp_path, first, second, dates, is_reversed
):
    for name, image in ((first, PHOTO), (second, LATER)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_raster(tmp_path / name, image)
    found = causes(tmp_path / first, tmp_path / second, dates=dates, align=False)
    assert found == ["reversed"] * is_reversed


def test_a_scene_that_one_building_site_could_cover_is_not_doubted():
    assert causes(town(128, 128), town(128, 128, seed=1)) == []


def test_ground_between_sheets_is_known_to_be_uncovered_without_reading(tmp_path):
    write_raster(tmp_path / "a.tif", PHOTO)
    write_raster(tmp_path / "b.tif", PHOTO, transform=north_up(1, WEST + 2000, NORTH))
    scene = unaligned(tmp_path)
    for path in tmp_path.iterdir():
        path.unlink()
    assert [scene.covers(Box(0, col, 200, 200)) for col in (100, 1000, 1900)] == [True, False, True]
