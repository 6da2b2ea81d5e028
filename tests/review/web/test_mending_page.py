"""In Chromium: correcting objects, with a pointer and with the keyboard alone."""

import csv
import re

from playwright.sync_api import expect

from terradiff.review.web.app import review_app
from tests.review.results import by_area
from tests.review.web.driving import click_at, export, point, press, shows, with_outlines, write


def area_shown(page):
    expect(page.locator("#facts")).to_contain_text("drawn")
    return int(re.search(r"\((\d+) m²\)", page.locator("#facts").inner_text())[1])


def test_with_a_pointer_an_outline_is_redrawn_reshaped_split_and_merged(visit, folder):
    page = with_outlines(visit(review_app(folder)))
    press(page, "d")
    click_at(page, (25, 25), (35, 25), (35, 35), (25, 35))
    press(page, "Enter", "Escape")
    shows(page, objects="1 drawn · 3 to review")
    assert 80 < area_shown(page) < 120

    press(page, "v")
    page.mouse.move(*point(page, 35, 35))
    page.mouse.down()
    page.mouse.move(*point(page, 55, 55), steps=2)
    page.mouse.up()
    press(page, "Enter")
    expect(page.locator("#facts")).to_contain_text(re.compile(r"\([23]\d\d m²\)"))
    whole = area_shown(page)

    press(page, "x")
    click_at(page, (20, 50), (50, 20))
    press(page, "Enter")
    shows(page, objects="2 drawn · 3 to review")
    click_at(page, (28, 28))
    press(page, "m")
    click_at(page, (42, 42))
    press(page, "Enter")
    shows(page, objects="1 drawn · 3 to review")
    assert area_shown(page) == whole


def test_with_the_keyboard_alone_objects_are_mended_and_exported(visit, folder):
    page = with_outlines(visit(review_app(folder)))
    press(page, "k", "x", *"k" * 11, "Space", *"j" * 22, "Space", "Enter")
    shows(page, objects="2 drawn · 3 to review")
    press(page, "v", *"l" * 12, "Space", "Enter")
    shows(page, news="Reshaped an object in site 1", saved="Saved")
    press(page, "j", "l", "m", "l", "Enter")
    shows(page, objects="3 drawn · 1 to review")
    expect(page.locator("#facts")).to_contain_text("(192 m²)")  # The merged object is selected.
    press(page, "t", "t", "f")
    write(page, "n", "=ask <the> owner")
    expect(page.locator("#label")).to_have_value("removed reduction")
    press(page, "0", "d", "Space", *"lll", "Space", *"jjj", "Space", "Enter", "Escape")
    shows(page, objects="4 drawn · 1 to review")
    press(page, "q")
    rows = list(csv.DictReader(export(page, "CSV").read_text("utf-8-sig").splitlines()))
    merged = [by_area(rows, column)["192.0"] for column in ("direction", "kind", "note")]
    assert merged == ["removed", "reduction", "'=ask <the> owner"]
