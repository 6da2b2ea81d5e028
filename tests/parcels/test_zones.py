import numpy as np
import pytest

from terradiff import ImageError, SettingsError
from tests.survey.fakes import compare, map_box, picture, write_pair, write_polygons

SHAPE = (100, 120)
HALVES = [map_box(0, 0, 100, 60), map_box(0, 60, 100, 60)]


@pytest.fixture
def pair(tmp_path):
    """One building is built in the west and one mostly in the east, where another is removed."""
    after = picture(SHAPE, (10, 10, 10, 10), (10, 55, 10, 20))
    return write_pair(tmp_path, picture(SHAPE, (40, 100, 6, 6)), after)


def test_each_change_counts_once_in_the_zone_that_holds_most_of_it(pair, tmp_path):
    zones = write_polygons(tmp_path / "wards.gpkg", HALVES, code=["a", "b"], NAME=["West", "Øst"])
    result = compare(*pair, zones=zones)
    assert [change.zone for change in result.changes] == ["West", "Øst", "Øst"]
    assert result.zones[0].account == "1 building was built (100 m²)."
    assert result.summary["zones"][1] == {
        "name": "Øst",
        "account": "1 building was built (200 m²) and 1 removed (36 m²).",
        "built": 1,
        "removed": 1,
        "built_m2": 200,
        "removed_m2": 36,
        "observed_fraction": 1,
    }


def test_nested_zones_each_count_what_they_hold(pair, tmp_path):
    zones = write_polygons(tmp_path / "z.gpkg", [map_box(0, 0, 100, 120), HALVES[0]])
    assert [zone.built for zone in compare(*pair, zones=zones).zones] == [2, 1]


def test_a_zone_says_how_much_of_it_was_not_observed(pair, tmp_path, small_windows):
    boxes = [(70, 0, 30, 30), (70, 30, 30, 60), (70, 110, 30, 40), (500, 500, 9, 9)]
    zones = write_polygons(tmp_path / "z.gpkg", [map_box(*box) for box in boxes])
    clouds = write_polygons(tmp_path / "clouds.gpkg", [map_box(70, 0, 30, 60)])
    assert [zone.account for zone in compare(*pair, zones=zones, ignore=clouds).zones] == [
        "Not observed.",
        "50% of the area was not observed. No change was seen in the rest.",
        "75% of the area was not observed. No change was seen in the rest.",
    ]


@pytest.mark.parametrize(
    ("columns", "field", "names"),
    [
        ({}, None, ["Zone 1", "Zone 2"]),
        ({"use": ["farm", "farm"], "parcel": [17, 18]}, None, ["17", "18"]),
        ({"name": ["a", "b"], "APN": [1200345.0, np.nan]}, "apn", ["1200345", "Zone 2"]),
    ],
)
def test_names(pair, tmp_path, columns, field, names):
    zones = write_polygons(tmp_path / "z.gpkg", HALVES, **columns)
    assert [zone.name for zone in compare(*pair, zones=zones, zone_field=field).zones] == names


def test_an_unknown_field_is_refused_with_the_choices(pair, tmp_path):
    zones = write_polygons(tmp_path / "z.gpkg", HALVES, ward=["a", "b"])
    with pytest.raises(SettingsError, match=r"no field named parcel\. Choose one of ward"):
        compare(*pair, zones=zones, zone_field="parcel")


def test_zones_that_miss_the_scene_are_refused(pair, tmp_path):
    zones = write_polygons(tmp_path / "z.gpkg", [map_box(500, 500, 9, 9)])
    with pytest.raises(ImageError, match="none of its polygons lies in the scene"):
        compare(*pair, zones=zones)


def test_zone_layer_chooses_among_layers(pair, tmp_path):
    (zones := tmp_path / "county").mkdir()
    write_polygons(zones / "limits.gpkg", HALVES[:1], name=["City"])
    write_polygons(zones / "parcels.gpkg", HALVES, APN=["01", "02"])
    with pytest.raises(ImageError, match="Choose one with --zone-layer"):
        compare(*pair, zones=zones)
    result = compare(*pair, zones=zones, zone_layer="parcels")
    assert [zone.name for zone in result.zones] == ["01", "02"]


def test_a_guessed_field_and_an_idle_ignore_file_are_warned_of(pair, tmp_path):
    zones = write_polygons(tmp_path / "z.gpkg", HALVES, OWNER_NAME=["A", "B"], APN=["01", "02"])
    clouds = write_polygons(tmp_path / "clouds.gpkg", [map_box(500, 500, 9, 9)])
    summary = compare(*pair, zones=zones, ignore=clouds).summary
    assert {"ignore", "zone_layer", "zone_field"} <= {each["topic"] for each in summary["guesses"]}
    assert "so nothing is ignored" in summary["warnings"][-2]
    assert summary["warnings"][-1].startswith("The zones are named by the field APN.")
