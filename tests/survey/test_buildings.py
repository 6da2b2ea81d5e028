"""What a model that maps each date's buildings adds: houses apart, their kinds, and roads."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import terradiff
from terradiff.api import Comparer
from terradiff.survey import windows
from tests.survey.covers import DARK_ROOF, WALL, CoverBackend
from tests.survey.fakes import (
    ROAD,
    FakeBackend,
    compare,
    map_box,
    picture,
    read_layer,
    roofs,
    write_geotiff,
    write_pair,
    write_polygons,
)

SHAPE = (110, 110)
BARE = picture(SHAPE)


def found(before, after, **options):
    changes = compare(before, after, CoverBackend(), **options).changes
    return [(change.kind, change.area_m2) for change in changes]


@pytest.mark.parametrize("corner", [10, 62, 69, 70, 75])
def test_a_terrace_is_its_houses_wherever_a_seam_falls(small_windows, corner):
    after = picture(SHAPE, (corner, corner, 12, 34))
    after[corner : corner + 12, [corner + 10, corner + 11, corner + 22, corner + 23]] = WALL
    assert found(BARE, after) == [("new", 132), ("new", 144), ("new", 132)]


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_splitting_is_exact_at_seams_and_leaves_the_mask_alone(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(3, 50, 50)), (0, 2, 2))
    before, after = (roofs(np.pad(each > 0, (55, 5))) for each in noise[:2])
    after[55:105, 55:105][(noise[1] > 0) & (np.abs(noise[2]) < 0.02)] = WALL
    whole = compare(before, after, CoverBackend())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "WINDOW_SIDE", 96)
        cut = compare(before, after, CoverBackend())
    assert cut.changes == whole.changes
    assert np.array_equal(cut.mask, compare(before, after).mask)
    assert sum(change.area_m2 for change in cut.changes) == cut.mask.sum()


def test_a_building_removed_beside_one_built_is_two_objects():
    before, after = picture(SHAPE, (10, 10, 10, 10)), picture(SHAPE, (10, 20, 10, 15))
    assert found(before, after) == [("demolition", 100), ("new", 150)]


def test_a_model_with_no_maps_keeps_its_objects_and_tells_no_kind():
    result = compare(picture(SHAPE, (10, 10, 10, 10)), picture(SHAPE, (10, 20, 10, 15)))
    assert [(change.kind, change.area_m2) for change in result.changes] == [(None, 250)]
    assert not any(result.summary["kinds"].values())


def test_a_house_that_touches_an_old_one_is_new():
    after = picture(SHAPE, (10, 10, 10, 21))
    after[10:20, 20] = WALL
    assert found(picture(SHAPE, (10, 10, 10, 10)), after) == [("new", 110)]


def test_a_large_building_against_an_old_one_has_no_kind():
    before, after = picture(SHAPE, (10, 10, 20, 10)), picture(SHAPE, (10, 10, 20, 25))
    assert found(before, after) == [(None, 300)]


def test_every_kind_is_counted_told_and_stored(tmp_path, small_windows):
    before = picture(SHAPE, (70, 70, 10, 10), (5, 5, 10, 16), (30, 5, 10, 10))
    before[50:60, 5:15] = DARK_ROOF
    news = (5, 40, 10, 10), (5, 60, 10, 10)
    after = picture(SHAPE, (70, 70, 15, 10), (5, 5, 10, 10), (50, 5, 10, 14), *news)
    result = compare(*write_pair(tmp_path, before, after), CoverBackend(), out=tmp_path / "out")
    kinds = {"new": 2, "extension": 1, "replacement": 1, "demolition": 1, "reduction": 1}
    assert result.summary["kinds"] == kinds
    assert result.account.startswith(
        "2 new buildings, 1 extension and 1 replacement were built (390 m²) "
        "and 1 building and 1 building section were removed (160 m²)"
    )
    assert terradiff.open(tmp_path / "out").changes == result.changes


def test_a_model_with_no_decoder_describes_sites_from_the_map():
    silent = CoverBackend(words=(), no_change_caption="")
    after = picture(SHAPE, (5, 5, 8, 8), (5, 20, 8, 8))
    result = compare(picture(SHAPE, (20, 5, 6, 6), (90, 90, 6, 6)), after, silent)
    assert [site.caption for site in result.sites] == [
        "2 new buildings are built and 1 building is removed",
        "1 building is removed",
    ]
    assert not any(site.disagrees for site in result.sites)
    assert compare(BARE, BARE, silent).caption == "no buildings were built or removed"


def streets(*boxes):
    return picture(SHAPE, *boxes, colour=ROAD)


def test_roads_are_where_the_dates_maps_differ(tmp_path, small_windows):
    # A road that lies 2 m aside on the later date is no change, and nor is a drive.
    before = streets((5, 0, 6, 110), (20, 5, 50, 5))
    after = streets((7, 0, 6, 110), (78, 10, 6, 100), (40, 40, 4, 15))
    images, out = write_pair(tmp_path, before, after), tmp_path / "out"
    result = compare(*images, CoverBackend(), roads=True, out=out, csv=True)
    assert [(road.direction, road.length_m, road.area_m2) for road in result.roads] == [
        ("removed", 50, 250),
        ("built", 100, 600),
    ]
    assert result.summary["roads"]["length_m"] == {"built": 100, "removed": 50}
    assert "Roads: 100 m built and 50 m removed." in result.account
    assert not result.changes
    assert not result.mask.any()
    assert terradiff.open(out).roads == result.roads
    assert out / "roads.csv" in result.files
    assert "roads" not in compare(*images, CoverBackend()).summary


def test_a_class_for_roads_fills_the_layer_and_not_the_changes(tmp_path):
    after = streets((50, 0, 5, 100))
    after[10:20, 10:20] = 240
    backend, out = FakeBackend(classes=("building", "road")), tmp_path / "out"
    result = compare(*write_pair(tmp_path, BARE, after), backend, out=out)
    assert [change.class_name for change in result.changes] == ["building"]
    assert [row["length_m"] for row in read_layer(out / "changes.gpkg", "roads")] == [100]
    assert result.summary["classes"]["road"]["area_m2"]["built"] == 500


def test_roads_are_refused_from_a_model_that_knows_none():
    with pytest.raises(terradiff.SettingsError, match=r"--roads.*knows no roads"):
        compare(BARE, BARE, roads=True)


def test_nothing_is_called_built_or_removed(cli, tmp_path):
    house, out = (10, 10, 12, 14), tmp_path / "out"
    image = write_geotiff(tmp_path / "image.tif", picture((60, 60), house))
    outlines = write_polygons(tmp_path / "house.gpkg", [map_box(*house)], name=["a"])
    Comparer(CoverBackend().model()).buildings(image, zones=outlines, out=out)
    said = cli("assess", out, "--truth", outlines).stdout
    assert "in truth 1 building stands there" in said
    cli("export", out, "--out", out / "sheets.html", "--sheets", "sites")
    for page in ("report.html", "sheets.html"):
        said += re.sub("<[^>]*>", " ", (out / page).read_text("utf-8").partition("<body>")[2])
    assert not re.findall(r"(?i).*\b(?:built|removed)\b.*", said)


@pytest.mark.parametrize(
    ("later", "kinds"),
    [((30, 36, 20, 30), []), ((30, 30, 20, 36), ["extension"]), ((30, 48, 20, 30), [None, None])],
    ids=["leaned", "extended", "rebuilt aside"],
)
def test_a_roof_that_only_leaned_is_no_change(later, kinds):
    pair = picture(SHAPE, (30, 30, 20, 30)), picture(SHAPE, later)
    assert [
        each.kind for each in compare(*pair, CoverBackend(network={"gated": True})).changes
    ] == kinds
