"""When the images were flown: their order, and folders that mix flights."""

import numpy as np
import pytest
import rasterio

import terradiff
from terradiff.api import Comparer
from terradiff.errors import ImageError, SettingsError
from terradiff.formats.images import reopen_scene
from tests.imagery.made import WEST, north_up, town, unaligned, whole, write_raster
from tests.survey.fakes import FakeBackend, compare

pytestmark = pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")

PHOTO, LATER = town(32, 32), town(32, 32, seed=1)


def tagged(path, **tags):
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(**tags)
    return path


def write_pair(folder, tag, *dates):
    files = write_raster(folder / "a.tif", PHOTO), write_raster(folder / "b.tif", LATER)
    return [tagged(file, **{tag: date}) for file, date in zip(files, dates, strict=True)]


def write_sheets(folder, names, west=WEST):
    for index, name in enumerate(names):
        (folder / name).parent.mkdir(exist_ok=True)
        write_raster(folder / name, PHOTO, transform=north_up(1, west + 32 * index))
    return folder


def dates_in(result):
    return [each.date for each in result.provenance.inputs.values()]


def test_the_day_on_which_a_file_was_saved_is_no_date(tmp_path):
    pair = write_pair(tmp_path, "TIFFTAG_DATETIME", "2025:03:02 10:00:00", "2025:03:01 10:00:00")
    result = compare(*pair)
    assert dates_in(result) == [None, None]
    assert "reversed" not in {notice.topic for notice in result.provenance.notices}


def test_tags_in_the_wrong_order_are_refused_unless_the_user_corrects_them(tmp_path):
    pair = write_pair(tmp_path, "ACQUISITION_DATE", "2021-03-01", "20190301")
    model = Comparer(FakeBackend().model())
    for run in (model.compare, model.estimate):
        with pytest.raises(SettingsError, match="2019-03-01 does not follow 2021-03-01"):
            run(*pair)
    assert dates_in(compare(*pair, dates=("2018", ""))) == ["2018", "2019-03-01"]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        ((2022, 2016), "2016 does not follow 2022"),
        (("May 2021", "2021-04-30"), "does not follow"),
        (("spring 2021", "autumn 2016"), "does not follow"),
        (("2022", "the flood", "2016"), "2016 does not follow 2022"),
        (("03/04/2020", "02/04/2020", "01/04/2020"), "day first or month first"),
        (("03/04/2020", "04/03/2020"), "day first or month first"),
    ],
)
def test_reversed_and_ambiguous_dates_are_refused(dates, cause):
    model, images = Comparer(FakeBackend().model()), [PHOTO] * len(dates)
    run = model.timeline if len(dates) > 2 else lambda pair, **more: model.compare(*pair, **more)
    with pytest.raises(SettingsError, match=cause):
        run(images, dates=dates, gsd=1)


@pytest.mark.parametrize(
    "dates", [("2021-05", "2021"), ("2020", "2020"), ("old", "new"), ("03/04/2020", "13/04/2020")]
)
def test_dates_that_may_be_in_order_are_kept_as_given(dates):
    assert dates_in(compare(PHOTO, LATER, dates=dates)) == list(dates)


@pytest.mark.parametrize(
    "names",
    [
        ("2016-05-02_west.tif", "2022-06-11_east.tif"),
        ("2016/a.tif", "2022/b.tif"),
        ("m_1987_20161231_20230101.tif", "m_1988_20220101_20230101.tif"),
    ],
)
def test_sheets_named_for_two_years_are_refused(tmp_path, names):
    with pytest.raises(ImageError, match=rf"of 2016 \({names[0]}\) and 2022 \({names[1]}\)"):
        unaligned(write_sheets(tmp_path, names))


def test_tags_go_before_names(tmp_path):
    write_sheets(tmp_path, ["2016.tif", "2022.tif", "c.tif"])
    tagged(tmp_path / "2016.tif", ACQUISITION_DATE="2021-06-01")
    tagged(tmp_path / "2022.tif", ACQUISITION_DATE="2021-07-01")
    assert unaligned(tmp_path).sources[0].date == "2021-06-01/2021-07-01"
    tagged(tmp_path / "c.tif", ACQUISITION_DATE="2022-06-01")
    with pytest.raises(ImageError, match=r"2021 \(2016.tif, 2022.tif\) and 2022 \(c.tif\)"):
        unaligned(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ("20211120.tif", "20220214.tif"),
        ("ortho_2022_01.tif", "ortho_2022_12.tif"),
        ("1999.tif", "2000.tif", "2001.tif", "2002.tif"),
        ("1898.tif", "1950.tif", "2010.tif"),
    ],
)
def test_one_campaign_and_numbered_sheets_are_one_flight(tmp_path, names):
    assert unaligned(write_sheets(tmp_path, names)).grid.width == 32 * len(names)


def test_a_sheets_coordinates_are_no_year(tmp_path):
    write_sheets(tmp_path, ["2015_3350.tif", "2016_3350.tif"], west=201_600 - 32)
    assert unaligned(tmp_path).grid.width == 64


def test_a_stored_result_of_mixed_flights_in_the_wrong_order_reopens(tmp_path, monkeypatch):
    (folder := tmp_path / "sheets").mkdir()
    write_sheets(folder, ["2016.tif", "2022.tif"])
    with monkeypatch.context() as as_released:
        as_released.setattr("terradiff.imagery.sources.flights._dates", lambda _: {})
        as_released.setattr("terradiff.imagery.dates.combinations", lambda *_: ())
        compare(folder, folder, dates=(2022, 2016), out=tmp_path / "out")
    scene = reopen_scene(terradiff.open(tmp_path / "out"))
    np.testing.assert_array_equal(whole(scene).after, np.hstack([PHOTO, PHOTO]))
