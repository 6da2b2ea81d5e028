"""The pages in real Chromium. Any console error or outside request fails a test."""

import csv
import io
import os
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from terradiff.api import Comparer
from terradiff.review.web.app import review_app, start_app
from tests.review.results import HALL, HOUSE, RUIN, SHAPE, ZONES, by_area
from tests.review.web.browser import CHROMIUM, chromium, serving
from tests.survey.fakes import GROUND, ROOF, FakeModel, compare, picture, read_layer, write_pair

pytestmark = pytest.mark.skipif(not (CHROMIUM or os.environ.get("CI")), reason="needs Chromium")
expect.set_options(timeout=30_000)

MARKUP = "=1+1 <img src=x onerror=alert(1)>"
LOSE_DECISIONS = """() => {
    const send = fetch;
    fetch = (url, options) => (url.includes("actions") ? Promise.reject() : send(url, options));
}"""
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files)
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Serve an application, and open it in a tab."""
    faults = []

    def open_tab(app):
        address = stack.enter_context(serving(app))
        context = stack.enter_context(browser.new_context(viewport={"width": 1200, "height": 700}))
        context.on("console", lambda line: line.type == "error" and faults.append(line.text))
        context.on("weberror", lambda failure: faults.append(failure.error))
        context.on("request", lambda sent: address not in sent.url and faults.append(sent.url))
        page = context.new_page()
        page.goto(address)
        return page

    with ExitStack() as stack:
        yield open_tab
    assert faults == []


def opened(page):
    expect(page.locator("#site-name")).to_have_text("Site 1")
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def png(pixels):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG")
    return list(content.getvalue())


def point(page, col, row):
    """Where a pixel of the grid is on the screen, while the map shows the whole scene."""
    box = page.locator("#map").bounding_box()
    scale = (box["width"] - 24) / SHAPE[1]
    return box["x"] + 12 + col * scale, box["y"] + box["height"] / 2 + (row - SHAPE[0] / 2) * scale


def expect_colour(page, place, colour):
    clip = {"x": place[0], "y": place[1], "width": 1, "height": 1}
    for _ in range(50):
        found = Image.open(io.BytesIO(page.screenshot(clip=clip))).getpixel((0, 0))[:3]
        if found == pytest.approx(colour, abs=8):
            return
    pytest.fail(f"{place} stays {found}, not {colour}")


def export(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name, exact=True).click()
    return download.value.path()


@pytest.mark.filterwarnings("ignore:The offset between the dates")
def test_from_two_dropped_images_to_the_export(visit, tmp_path):
    page = visit(start_app(Comparer(FakeModel()), tmp_path))
    dates = {"2020.png": picture(SHAPE, HALL, HOUSE), "2016.png": picture(SHAPE, RUIN)}
    page.evaluate(DROP, [(name, png(pixels)) for name, pixels in dates.items()])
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
    expect(page.locator("#site-2 .caption")).to_have_text(MARKUP)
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
    expect(report.value.locator("#site-2 h3")).to_contain_text(MARKUP)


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
    press(opened(other), "j", "j", "a")
    expect(page.locator(".mark")).to_have_text(["✓", "✓", "✓", ""])


def test_drawing_and_checking_make_training_data(visit, folder):
    page = opened(visit(review_app(folder)))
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
    expect(page.locator("#export-command")).to_contain_text("corrections --from bundled --gsd 1")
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


def test_a_decision_that_cannot_be_saved_is_reported(visit, folder):
    page = opened(visit(review_app(folder)))
    page.evaluate(LOSE_DECISIONS)
    press(page, "r")
    expect(page.get_by_role("alert")).to_contain_text("Not saved. The server does not answer.")
    expect(page.locator("#site-1")).to_have_attribute("data-status", "unreviewed")


def test_a_scene_with_no_change_opens_and_can_be_checked(visit, tmp_path):
    compare(*write_pair(tmp_path, picture(SHAPE), picture(SHAPE)), out=tmp_path / "out")
    page = visit(review_app(tmp_path / "out"))
    expect(page.locator("#empty")).to_have_text("No change was found.")
    press(page, "j", "l", "a", "e", "u", "p", "c", "Enter")
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
