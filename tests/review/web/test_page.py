"""The pages in real Chromium. Any console error or outside request fails a test."""

import csv

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from terradiff.api import Comparer
from terradiff.render.palette import DIRECTION_COLOURS, rgb
from terradiff.review.web.app import review_app, start_app
from tests.review.results import HALL, HOUSE, RUIN, SHAPE, ZONES, by_area, make_timeline
from tests.review.web.driving import (
    drop,
    expect_colour,
    export,
    opened,
    point,
    press,
    shows,
    with_outlines,
    write,
)
from tests.review.web.home.sending import encoded
from tests.survey.fakes import (
    GROUND,
    ROAD,
    ROOF,
    FakeBackend,
    compare,
    map_box,
    picture,
    read_layer,
    write_pair,
    write_polygons,
)

MARKUP = "=1+1 <img src=x onerror=alert(1)>"


@pytest.mark.filterwarnings("ignore:The offset between the dates")
def test_from_two_dropped_images_to_the_export(visit, tmp_path):
    page = visit(start_app(Comparer(FakeBackend().model()), tmp_path))
    dates = {"2020.png": picture(SHAPE, HALL, HOUSE), "2016.png": picture(SHAPE, RUIN)}
    expect(page.get_by_label("Model")).not_to_be_empty()
    drop(page, {name: encoded(pixels) for name, pixels in dates.items()})
    page.get_by_label("Metres per pixel").fill("1")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#totals")).to_have_text("2 built (520 m²) · 1 removed (100 m²)")

    hall = point(page, 30, 30)
    expect_colour(page, hall, GROUND)
    page.get_by_role("slider").drag_to(page.locator("#map"), target_position={"x": 20, "y": 300})
    expect_colour(page, hall, ROOF)

    press(page, "r", "e")
    page.keyboard.type(MARKUP)
    press(page, "Enter")
    expect(page.locator("#site-2 .meta")).to_contain_text(MARKUP)
    shows(page, saved="Saved")
    page.reload()
    expect(page.locator("#site-1")).to_have_attribute("data-status", "rejected")
    expect(page.locator("#caption")).to_have_value(MARKUP)

    page.get_by_role("button", name="Export").click()
    rows = csv.DictReader(export(page, "CSV").read_text("utf-8-sig").splitlines())
    assert by_area(rows, "caption") == {"120.0": f"'{MARKUP}", "100.0": "100 pixels change"}
    layer = export(page, "GeoPackage").rename(tmp_path / "reviewed.gpkg")
    assert by_area(read_layer(layer, "rejected"), "status") == {400: "rejected"}
    with page.expect_popup() as report:
        page.get_by_role("link", name="Report").click()
    expect(report.value.locator("#site-2 q")).to_contain_text(MARKUP)


def test_the_keyboard_decides_and_undoes_and_another_tab_follows(visit, folder):
    page = opened(visit(review_app(folder)))
    other = page.context.new_page()
    other.goto(page.url)
    press(page, "a", "l", "l", "r", "k", "a", "r", "r")
    expect(page.locator(".mark")).to_have_text(["✓", "✓", "✕", "✕"])
    expect(other.locator("#totals")).to_have_text("2 built (520 m²)")
    press(page, "u", "Control+z")
    expect(page.locator(".mark")).to_have_text(["✓", "✓", "", ""])
    expect(page.locator("#site-name")).to_have_text("Site 3")
    shows(other, reviewed="2 reviewed")
    press(opened(other), "j", "j", "a")
    expect(page.locator(".mark")).to_have_text(["✓", "✓", "✓", ""])


def test_drawing_and_checking_make_training_data(visit, folder):
    page = with_outlines(visit(review_app(folder)))
    page.mouse.click(*point(page, 221, 103))
    expect(page.locator("#facts")).to_contain_text(f"built (36 m²) · 90% sure · {ZONES[1]}")
    press(page, "d")
    for corner in [(60, 70), (90, 70), (90, 90), (60, 90)]:
        page.mouse.click(*point(page, *corner))
    press(page, "Enter")
    expect(page.locator("#shown")).to_have_text("5 sites")
    press(page, "c", "Enter")
    expect(page.locator("#reviewed")).to_have_text("4 reviewed")
    page.get_by_role("button", name="Export").click()
    layer = export(page, "GeoPackage").rename(folder / "reviewed.gpkg")
    drawn = read_layer(layer, "changes")[-1]["geometry"]
    assert np.subtract(drawn.bounds, (500_000, 3_760_000) * 2) == pytest.approx(
        (60, -90, 90, -70), abs=1
    )
    page.get_by_role("button", name="Training data").click()
    expect(page.locator("#export-outcome")).to_contain_text("corrections. Its README")
    assert (folder / "corrections" / "dataset.toml").is_file()


def test_filters_and_sorting(visit, folder):
    page = opened(visit(review_app(folder)))
    page.get_by_text("Filters", exact=True).click()
    for name, value, sites in [
        ("words", "CLEARED trees", [4]),
        ("direction", "removed", [3]),
        ("leastArea", "110", [1, 2]),
        ("mostArea", "50", [2, 4]),
        ("leastConfidence", "95", []),
        ("zone", ZONES[1], [2, 3]),
        ("sort", "smallest", [3, 2, 1, 4]),
    ]:
        field = page.locator(f"[name={name}]")
        (field.select_option if name in ("direction", "zone", "sort") else field.fill)(value)
        expect(page.locator(".row")).to_have_count(len(sites))
        rows = page.locator(".row").evaluate_all("all => all.map(r => [r.offsetTop, r.id])")
        assert [row for _, row in sorted(rows)] == [f"site-{site}" for site in sites]
        page.get_by_role("button", name="Clear filters").click()
        expect(page.locator("#shown")).to_have_text("4 sites")


def test_a_long_list_makes_only_the_rows_in_view(visit, tmp_path):
    shape = (40, 40 * 60)
    after = picture(shape, *((10, col, 6, 6) for col in range(10, shape[1], 40)))
    compare(*write_pair(tmp_path, picture(shape), after), out=tmp_path / "out")
    page = opened(visit(review_app(tmp_path / "out")))
    page.locator("#list").evaluate("list => list.scrollTo(0, list.scrollHeight)")
    expect(page.locator("#site-60")).to_be_in_viewport()
    assert page.locator(".row").count() < 20


def test_a_verdict_on_a_site_does_what_the_page_says_and_no_more(visit, tmp_path):
    after = picture((40, 60), *((10, 10 + 7 * n, side, 5) for n, side in enumerate((5, 9, 10, 11))))
    compare(*write_pair(tmp_path, picture((40, 60)), after), out=tmp_path / "out")
    page = opened(visit(review_app(tmp_path / "out")))
    shows(page, plan="A accepts and R rejects the 4 objects to review.")
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Least area").fill("30")
    press(page, "Escape", "l", "r", "Escape")
    spared = "Not touched: 1 rejected, 1 hidden by a filter."
    shows(page, plan=f"A accepts and R rejects the 2 objects to review. {spared}")
    press(page, "a", "a")
    shows(page, objects="2 accepted · 1 rejected · 1 to review")
    shows(page, plan=f"R rejects the 2 objects that you accepted or drew. {spared}")
    totals = page.locator("#totals").inner_text()
    expect(page.locator("#site-1 .caption")).to_have_text(totals)
    report = page.request.get(f"{page.url.partition('#')[0]}report.html").text()
    assert totals.replace("built", "buildings were built") in report


def test_parcels_are_searched_and_those_with_no_permit_are_gone_through(visit, tmp_path):
    after = picture((40, 120), (10, 10, 10, 10), (10, 40, 10, 12), (10, 70, 10, 14))
    parcels = write_polygons(
        tmp_path / "parcels.gpkg",
        [map_box(0, col, 40, 30) for col in (0, 30, 60, 90)],
        APN=[f"012-003-0{number}" for number in range(1, 5)],
        SITUS=["1 Elm St", "2 Elm St", "<b>3</b> Oak Rd", "4 Cañon Way"],
    )
    (permits := tmp_path / "permits.csv").write_text("APN,What\n012-003-02,house\n")
    options = {"zones": parcels, "zone_field": "APN", "zone_keep": "SITUS", "permits": permits}
    compare(*write_pair(tmp_path, picture((40, 120)), after), **options, out=tmp_path / "out")
    page = visit(review_app(tmp_path / "out"))
    with page.expect_response("**/api/shapes/zones/**") as lines:
        page.reload()
    assert len(lines.value.json()) == 4
    expect(page.locator("#facts")).to_contain_text("<b>3</b> Oak Rd · 140 m² with no permit")

    page.get_by_label("List", exact=True).select_option("Leads")
    shows(page, shown="2 parcels", details="<b>3</b> Oak Rd")
    press(page, "r")
    shows(page, details="1 Elm St", reviewed="1 reviewed", totals="2 built (220 m²)")
    press(page, "k")
    shows(page, facts="nothing counted · 90% sure · no permit · rejected")

    page.get_by_label("List", exact=True).select_option("Sites")
    write(page, "/", "01200302")
    expect(page.locator("#facts")).to_contain_text("012-003-02 · 2 Elm St · 1 permit")
    write(page, "/", "canon way")
    shows(page, details="4 Cañon Way", facts="no change · no permit")


def test_a_timeline_is_stepped_through(visit, tmp_path):
    page = opened(visit(review_app(make_timeline(tmp_path))))
    press(page, "o", "b")  # The earlier date alone, and no outlines.
    for earlier, sites, colour in [("2016", 1, GROUND), ("2018", 2, ROOF)]:
        press(page, ".", "0")
        shows(page, shown=f"{sites} of 3 sites", **{"before-label": f"Before · {earlier}"})
        expect_colour(page, point(page, 30, 30), colour)


def test_roads_are_drawn_and_can_be_hidden(visit, tmp_path):
    after, backend = picture(SHAPE, HALL), FakeBackend(classes=("building", "road"))
    after[120:130, :200] = ROAD
    compare(*write_pair(tmp_path, picture(SHAPE), after), backend, out=tmp_path / "out")
    page = opened(visit(review_app(tmp_path / "out")))
    tinted = 0.82 * np.array(GROUND) + 0.18 * np.array(rgb(DIRECTION_COLOURS["built"]))
    expect_colour(page, point(page, 60, 125), tuple(tinted))
    press(page, "w")
    expect_colour(page, point(page, 60, 125), GROUND)


def test_every_control_is_in_view_on_a_laptop_and_a_tablet(visit, folder):
    def outlines(selector):
        boxes = page.locator(selector).evaluate_all(
            "all => all.map(e => e.getBoundingClientRect())"
        )
        return [shapely.box(box["left"], box["top"], box["right"], box["bottom"]) for box in boxes]

    page = opened(visit(review_app(folder)))
    for width, height in [(1366, 660), (1024, 700), (768, 950)]:
        page.set_viewport_size({"width": width, "height": height})
        controls = outlines(":is(header, #inspector) :is(a, button, input):visible")
        assert len(controls) > 15
        assert shapely.box(0, 0, width, height).covers(controls).all()
        header = outlines("header > :visible")
        assert shapely.union_all(header).area == pytest.approx(sum(each.area for each in header))
        expect(page.locator("#site-1")).to_be_in_viewport(ratio=1)
        assert page.locator("#map").bounding_box()["height"] > height / 3


def test_a_scene_with_no_change_opens_and_can_be_checked(visit, tmp_path):
    compare(*write_pair(tmp_path, picture(SHAPE), picture(SHAPE)), out=tmp_path / "out")
    page = visit(review_app(tmp_path / "out"))
    expect(page.locator("#empty")).to_have_text("No change was found.")
    press(page, "j", "l", "a", "e", "u", "p", "c", "Enter")
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
