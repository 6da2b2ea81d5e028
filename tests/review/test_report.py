import re

import numpy as np
from PIL import Image

from terradiff.review import report
from terradiff.survey.outputs.pictures import data_uri
from tests.survey.fakes import compare, map_box, picture, write_pair, write_polygons

SHAPE = (100, 200)
AFTER = picture(SHAPE, (10, 10, 10, 10), (60, 100, 20, 20), (10, 170, 6, 6))


def page_of(folder, names, **options):
    polygons = [map_box(0, 50 * index, 100, 50) for index in range(len(names))]
    zones = write_polygons(folder / "zones.gpkg", polygons, name=names)
    result = compare(*write_pair(folder, picture(SHAPE), AFTER), zones=zones, out=folder, **options)
    return result, (folder / "report.html").read_text()


def test_the_page_holds_the_findings_and_the_record_and_needs_no_other_file(tmp_path):
    result, page = page_of(tmp_path, ["West"], dates=("2016", "2020"))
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


def test_markup_stays_text(tmp_path):
    _, page = page_of(tmp_path, ["<script>alert(1)</script>"], dates=('"><b>', "2020"))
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


def test_the_limits_keep_a_page_of_pure_noise_under_10_mb():
    def size_of_noise(side):
        noise = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
        return len(data_uri(Image.fromarray(noise)))

    cards = report.MOST_MAPPED_SITES + report.MOST_UNMAPPED_SITES
    pictures = size_of_noise(report.MAP_SIDE) + 3 * cards * size_of_noise(report.CARD_SIDE)
    text = report.MOST_ZONES * (5 * report.MOST_CHARACTERS + 200) + 100_000
    assert pictures + text < 10_000_000
