import json
from collections import Counter

import numpy as np
import pytest

import terradiff
from terradiff import SettingsError, api
from terradiff.imagery.placing.warped import WarpedMosaic
from terradiff.review.session import Session
from tests.imagery.made import town
from tests.survey.fakes import (
    ROOF,
    WEST,
    FakeBackend,
    contents,
    map_box,
    picture,
    read_layer,
    write_geotiff,
    write_polygons,
)

SHAPE = (150, 150)
YEARS = ["2016", "2018", "2020", "2022"]
EARLY, LATE, SHED = (10, 10, 10, 10), (75, 75, 10, 12), (120, 30, 6, 6)


def flights(folder, *images, **place):
    return [
        write_geotiff(folder / f"{year}.tif", image, **place)
        for year, image in zip(YEARS, images, strict=False)
    ]


def timeline(images, backend=None, **options):
    options = {"gsd": 1, "align": False, "dates": YEARS[: len(images)]} | options
    return api.Comparer((backend or FakeBackend()).model()).timeline(images, **options)


def story(result):
    return [
        (c.area_m2, c.direction, c.last_before, c.first_after, c.doubtful) for c in result.changes
    ]


@pytest.fixture
def growing(tmp_path):
    return flights(tmp_path, picture(SHAPE), picture(SHAPE, EARLY), picture(SHAPE, EARLY, LATE))


def test_each_change_comes_out_once_with_its_dates(growing, tmp_path, small_windows):
    halves = [map_box(0, 0, 150, 60), map_box(0, 60, 150, 90)]
    zones = write_polygons(tmp_path / "z.gpkg", halves, name=["West", "East"])
    result = timeline(growing, zones=zones, out=tmp_path / "out")
    assert story(result) == [
        (100, "built", "2016", "2018", False),
        (120, "built", "2018", "2020", False),
    ]
    assert [(site.id, site.caption, site.first_after) for site in result.sites] == [
        (1, "120 pixels change", "2020"),
        (2, "100 pixels change", "2018"),
    ]
    assert result.mask.sum() == 220
    assert "2016 to 2018: 1 built (100 m²). 2018 to 2020: 1 built (120 m²)." in result.account
    assert result.zones[1].account.endswith("2018 to 2020: 1 built (120 m²).")
    assert [each["area_m2"]["built"] for each in result.summary["periods"]] == [100, 120]
    rows = read_layer(tmp_path / "out" / "changes.gpkg", "zone_periods")
    assert [(row["name"], row["first_after"], row["built_m2"]) for row in rows] == [
        ("West", "2018", 100),
        ("East", "2020", 120),
    ]
    assert "<td>2018 and 2020</td>" in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("0110", [("built", "2016", "2018", False), ("removed", "2020", "2022", False)]),
        ("0100", [("built", "2016", "2018", True), ("removed", "2018", "2020", True)]),
        ("1101", [("removed", "2018", "2020", True), ("built", "2020", "2022", True)]),
        ("0011", [("built", "2018", "2020", False)]),
    ],
)
def test_a_building_that_comes_and_goes(shown, expected):
    result = timeline([picture(SHAPE, *[EARLY] * int(each)) for each in shown])
    assert [each[1:] for each in story(result)] == expected
    assert len({change.id for change in result.changes}) == len(expected)
    assert ("2 changes are doubtful" in result.account) == expected[0][-1]


def test_a_building_that_takes_two_periods_is_one_change():
    begun = picture(SHAPE, EARLY, colour=(170, 170, 170))
    result = timeline([picture(SHAPE), begun, picture(SHAPE, EARLY, colour=(250, 250, 250))])
    assert story(result) == [(100, "built", "2016", "2020", False)]
    assert [site.built for site in result.sites] == [1]


def test_a_date_that_did_not_see_the_ground_widens_the_span(tmp_path):
    second = picture(SHAPE, EARLY, LATE)
    second[50:] = 0
    images = flights(tmp_path, picture(SHAPE, SHED), second, picture(SHAPE, EARLY, LATE), nodata=0)
    result = timeline(images)
    assert story(result) == [
        (100, "built", "2016", "2018", False),
        (120, "built", "2016", "2020", False),
        (36, "removed", "2016", "2020", False),
    ]
    assert result.observed_fraction == 1
    assert sum(each["counts"]["built"] for each in result.summary["periods"]) == 2


def test_ground_that_only_two_of_the_dates_cover_is_compared(growing):
    write_geotiff(growing[2], picture(SHAPE, EARLY, LATE)[:, 50:], west=WEST + 50)
    assert [change.first_after for change in timeline(growing).changes] == ["2018", "2020"]


def test_each_date_is_read_once_and_each_period_costs_one_pass(monkeypatch, small_windows):
    renders, render = Counter(), WarpedMosaic.render

    def counting(self, to_grid, shape):
        renders[self.mosaic.source.name, to_grid, shape] += 1
        return render(self, to_grid, shape)

    monkeypatch.setattr(WarpedMosaic, "render", counting)
    timeline([picture(SHAPE)] * 4, backend := FakeBackend())
    assert (len({key[0] for key in renders}), set(renders.values())) == (4, {1})
    assert len(backend.seen) == 3 * 4


def test_every_date_is_moved_onto_the_last(tmp_path):
    ground = town(260, 260) // 2
    later = ground.copy()
    later[100:110, 100:112] = ROOF
    images = flights(tmp_path, np.roll(ground, 9, axis=1) + 15, np.roll(ground, 5, axis=1), later)
    result = timeline(images, align=True)
    assert [round(each["east_m"]) for each in result.summary["alignment"]["dates"]] == [9, 5]
    assert story(result) == [(120, "built", "2018", "2020", False)]


def test_a_stopped_run_resumes_to_the_same_files(growing, tmp_path, small_windows):
    def stop(task, done, total):
        if (task, done) == ("Finding changes", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        timeline(growing, out=tmp_path / "out", progress=stop)
    timeline(growing, resumed := FakeBackend(), out=tmp_path / "out")
    timeline(growing, unbroken := FakeBackend(), out=tmp_path / "unbroken")
    assert resumed.seen == unbroken.seen[3 * 2 :]
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")
    with pytest.raises(terradiff.OutputError, match="holds another comparison"):
        api.Comparer(FakeBackend().model()).compare(
            *growing[::2], out=tmp_path / "out", align=False
        )


def test_open_review_and_export_take_the_result(growing, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(api, "load_model", lambda name, device: FakeBackend().model())
    out = tmp_path / "out"
    done = cli("timeline", "--no-align", "--out", out, "--json", "--dates", *YEARS[:3], *growing)
    assert terradiff.open(out).summary == json.loads(done.stdout)
    session = Session(out)
    session.judge("reject", [session.result.changes[0].id])
    session.close()
    assert "2016 to 2018: no change. 2018 to 2020: 1 built" in session.reviewed().account
    assert cli("export", out, "--out", tmp_path / "kept.gpkg").status == 0
    (row,) = read_layer(tmp_path / "kept.gpkg", "changes")
    assert (row["last_before"], row["first_after"], row["doubtful"]) == ("2018", "2020", False)
    assert cli("export", out, "--out", tmp_path / "visits.html", "--sheets", "sites").status == 0
    assert "Before: 2018" in (tmp_path / "visits.html").read_text("utf-8")


def test_without_dates_the_files_name_the_periods(growing):
    assert [each[2:4] for each in story(timeline(growing, dates=None))] == [
        ("2016", "2018"),
        ("2018", "2020"),
    ]


@pytest.mark.parametrize(
    ("count", "dates", "cause"),
    [
        (2, None, "three or more"),
        (3, YEARS[:2], "2 dates were given for 3 images"),
        (3, ["2016", "2020", "2018"], "2018 does not follow 2020"),
        (3, ["June 2016", "March 2016", "2018"], "March 2016 does not follow June 2016"),
        (3, ["2016", "2016", "2018"], "2016 does not follow 2016"),
    ],
)
def test_bad_dates_are_refused_before_any_work(growing, tmp_path, count, dates, cause):
    with pytest.raises(SettingsError, match=cause):
        timeline(growing[:count], dates=dates, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_each_date_is_encoded_once(growing):
    backend = FakeBackend()
    timeline(growing, backend)
    assert backend.dates_encoded == len(growing)


def test_each_period_says_how_much_it_observed(tmp_path):
    whole = picture(SHAPE)
    images = flights(tmp_path, whole, whole, picture(SHAPE, EARLY)[:, :75])
    timeline(images, out=tmp_path / "out")
    result = terradiff.open(tmp_path / "out")
    assert [period["observed_fraction"] for period in result.summary["periods"]] == [1, 0.5]
    assert "2016 to 2018: no change. " in result.account
    assert "2018 to 2020: 1 built (100 m²), in the 50% observed." in result.account
