import html
import re
from dataclasses import replace

import numpy as np

from terradiff.api import Comparer
from terradiff.metrics.significance import Estimate
from terradiff.render import report
from terradiff.result.assessment import Assessment
from tests.survey.covers import CoverBackend
from tests.survey.fakes import (
    CLEARING,
    GROUND,
    ROOF,
    FakeBackend,
    compare,
    map_box,
    picture,
    write_geotiff,
    write_pair,
    write_polygons,
)

SHAPE = (100, 200)
AFTER = picture(SHAPE, (10, 10, 10, 10), (60, 100, 20, 20), (10, 170, 6, 6))


def page_of(folder, names, **options):
    polygons = [map_box(0, 50 * index, 100, 50) for index in range(len(names))]
    zones = write_polygons(folder / "zones.gpkg", polygons, name=names)
    result = compare(*write_pair(folder, picture(SHAPE), AFTER), zones=zones, out=folder, **options)
    return result, (folder / "report.html").read_text()


def test_the_page_holds_the_findings_and_the_record_and_needs_no_other_file(tmp_path):
    result, page = page_of(tmp_path, ["West"], dates=("2016", "2020"), title="Ward 7")
    opening = ["<h1>Ward 7", "200 m by 100 m around 33.98", "2016 to 2020", result.account]
    trust = ["Nothing has been reviewed", "Accuracy was not assessed"]
    order = [*opening, *trust, 'class="map"', "Largest sites", "Method and settings"]
    assert sorted(order, key=page.index) == order
    hashes = [source["sha256"] for source in result.summary["inputs"].values()]
    for text in (result.account, "400 pixels change", "West", "2016 to 2020", "for tests", *hashes):
        assert text in page
    links = re.findall(r'(?:src|href)="([^",]*)', page)
    assert links.count("data:image/jpeg;base64") == 1 + 3 * 3
    assert {link for link in links if not link.startswith("data:")} == {
        "#site-1",
        "#site-2",
        "#site-3",
    }
    assert "Left out" not in page


def test_it_counts_each_kind_and_quotes_the_assessment(tmp_path):
    result, _ = page_of(tmp_path, ["West"])
    kinds = zip(result.changes, ("new", "extension", "extension"), strict=True)
    exact = Estimate(value=1, low=1, high=1)
    figures = {name: exact for name, each in Assessment.model_fields.items() if each.is_required()}
    assessment = Assessment(truth="survey.gpkg", **figures)
    changes = tuple(replace(change, kind=kind) for change, kind in kinds)
    replace(result, changes=changes, assessment=assessment).save(tmp_path / "again")
    page = html.unescape((tmp_path / "again" / "report.html").read_text("utf-8"))
    assert re.findall(r"<dd>(\d [a-z ]+)</dd>", page) == ["1 new building", "2 extensions"]
    assert assessment.sentence in page


def test_the_sheets_of_one_image_show_no_earlier_date(tmp_path, cli):
    image = write_geotiff(tmp_path / "image.tif", AFTER)
    Comparer(CoverBackend().model()).buildings(image, out=tmp_path / "out")
    cli("export", tmp_path / "out", "--out", tmp_path / "sheets.html", "--sheets", "sites")
    page = (tmp_path / "sheets.html").read_text("utf-8")
    assert set(re.findall(r"<figcaption>(\w+)", page)) == {"Image", "Buildings"}


def test_markup_stays_text(tmp_path):
    _, page = page_of(
        tmp_path, ["<script>alert(1)</script>"], dates=('"><b>', "2020"), title="</title><b>"
    )
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert "<b>" not in page


def test_it_keeps_what_changed_most_and_says_what_it_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_MAPPED_SITES", 1)
    monkeypatch.setattr(report, "MOST_ZONES", 1)
    _, page = page_of(tmp_path, ["first", "second", "third", "fourth"])
    assert re.findall(r"<td>([a-z]+)</td>", page) == ["third"]
    assert re.findall(r"\d+ pixels change", page) == ["400 pixels change"]
    assert "Left out: 3 zones" in page
    assert "Left out: 2 smaller" in page


def test_zones_with_no_change_fill_only_a_short_table(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "FEW_ZONES", 2)
    _, page = page_of(tmp_path, ["first", "second", "third", "fourth"])
    assert re.findall(r"<td>([a-z]+)</td>", page) == ["third", "first", "fourth"]


def test_a_page_of_pure_noise_that_passes_every_limit_stays_under_10_mb(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "FEW_ZONES", 1000)
    before = np.random.default_rng(0).integers(1, 256, (1280, 1280, 3), np.uint8)
    after = before.copy()
    for number, (down, across) in enumerate(np.ndindex(5, 5)):
        # A wall as long as a card is wide, so that the card's noise is not smoothed by enlarging.
        wall = np.s_[256 * down + 126 : 256 * down + 130, 256 * across + 16 : 256 * across + 240]
        before[wall], after[wall] = GROUND, ROOF if number < 20 else CLEARING
    strips = [map_box(0, 5 * index, 1280, 5) for index in range(256)]
    zones = write_polygons(tmp_path / "zones.gpkg", strips, name=['"' * 5000] * len(strips))
    compare(*write_pair(tmp_path, before, after), FakeBackend(tile=256), zones=zones, out=tmp_path)
    page = (tmp_path / "report.html").read_bytes()
    assert page.count(b"data:image/jpeg") == 1 + 3 * 20
    assert b"Left out: 56 zones" in page
    assert len(page) < 10_000_000
