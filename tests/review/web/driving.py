"""Using the review page, on the result of ``tests.review.results``."""

import io
import time

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.review.results import SHAPE

expect.set_options(timeout=30_000)


def opened(page):
    expect(page.locator("#site-name")).to_have_text("Site 1")
    expect(page.locator("#totals")).not_to_be_empty()
    expect(page.get_by_label("Search")).to_be_enabled()
    return page


def with_outlines(page):
    expect(opened(page).locator("#map")).to_have_attribute("aria-busy", "false")
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def point(page, col, row):
    """Where a pixel of the grid is on the screen, while the map shows the whole scene."""
    box = page.locator("#map").bounding_box()
    scale = min((box["width"] - 24) / SHAPE[1], (box["height"] - 24) / SHAPE[0])
    left, top = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return left + (col - SHAPE[1] / 2) * scale, top + (row - SHAPE[0] / 2) * scale


def click_at(page, *places):
    for place in places:
        page.mouse.click(*point(page, *place))


def expect_colour(page, place, colour):
    clip = {"x": place[0], "y": place[1], "width": 1, "height": 1}
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        found = Image.open(io.BytesIO(page.screenshot(clip=clip))).getpixel((0, 0))[:3]
        if found == pytest.approx(colour, abs=8):
            return
    pytest.fail(f"{place} stays {found}, not {colour}")


def export(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name, exact=True).click()
    return download.value.path()


def write(page, key, text):
    """Open a field by its key, and save a text in it."""
    press(page, key)
    page.keyboard.insert_text(text)
    press(page, "Enter")


def shows(page, **texts):
    """Wait until each element, by its id, has this text."""
    for name, text in texts.items():
        expect(page.locator(f"#{name}")).to_have_text(text)


def drop(page, files, on="body"):
    """``files`` are contents by their names."""
    script = """(target, files) => {
        const dataTransfer = new DataTransfer();
        for (const [name, bytes] of files)
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.locator(on).evaluate(script, [(name, list(content)) for name, content in files.items()])
