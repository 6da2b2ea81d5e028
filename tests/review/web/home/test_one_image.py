"""The home page's two jobs for one image, in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

import terradiff
from terradiff.api import Comparer
from terradiff.review.web.app import start_app
from tests.review.web.driving import press, shows
from tests.survey.covers import CoverBackend
from tests.survey.fakes import map_box, picture, write_geotiff, write_polygons

OLD, NEW = (20, 20, 12, 14), (60, 60, 12, 14)


@pytest.mark.parametrize("has_layer", [False, True])
def test_one_image_leads_to_a_review(visit, work, tmp_path, has_layer):
    page = visit(start_app(Comparer(CoverBackend().model()), work))
    expect(page.get_by_label("Model")).not_to_be_empty(timeout=30_000)
    image = write_geotiff(tmp_path / "image.tif", picture((100, 100), OLD, NEW))
    page.get_by_label("I have one image").check()
    page.get_by_label("The later image").set_input_files(image)
    if has_layer:
        layer = write_polygons(tmp_path / "layer.gpkg", [map_box(*OLD)], ref=["a"])
        page.get_by_label("Building footprints").set_input_files(layer)
        page.get_by_label("Field of ids").select_option("ref")

    page.get_by_role("button", name="Compare" if has_layer else "Map the buildings").click()

    expect(page.locator("#before-label")).to_have_text(
        "Layer" if has_layer else "Image", timeout=60_000
    )
    (folder,) = work.glob("terradiff-*")
    result = terradiff.open(folder)
    assert len(result.changes) == (1 if has_layer else 2)
    assert [each.footprint for each in result.footprints] == ["a", None] * has_layer

    def says_built():
        return bool(re.search(r"\b(built|removed)\b", page.locator("body").inner_text(), re.I))

    totals = "1 built" if has_layer else "2 buildings"
    expect(page.locator("#totals")).to_contain_text(totals)
    press(page, "l", "g")
    expect(page.locator(".chip")).to_have_count(len(result.changes))
    assert says_built() == has_layer
    press(page, "Escape")
    page.get_by_role("link", name="Assess").click()
    shows(page, **{"plot-name": "Plot 1."})
    assert says_built() == has_layer
    page.get_by_role("link", name="Home").click()
    expect(page.locator("#comparisons")).to_contain_text(totals)
