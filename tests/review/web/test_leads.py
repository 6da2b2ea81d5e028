"""An assessor's job in real Chromium, from a raw permit table to a closed lead."""

import openpyxl
import pytest
from playwright.sync_api import expect

import terradiff
from terradiff.api import Comparer
from terradiff.review.web.app import start_app
from tests.review.web.driving import export, press, shows
from tests.survey.fakes import FakeBackend, map_box, picture, write_pair, write_polygons

PERMITS = """\
Permit,APN,Type,Status,Floor area
F-1,01,<b>Fence</b>,Issued,
B-2,02,"New, detached",Void,1200
B-3,02,"New, detached",Issued,1200
B-4,03,Garaż,Issued,200
Total: 4,,,,
"""


@pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")
def test_from_a_raw_table_to_a_closed_lead(visit, tmp_path):
    after = picture((40, 120), (10, 5, 20, 20), (10, 40, 10, 12), (10, 70, 10, 14))
    earlier, later = write_pair(tmp_path, picture((40, 120)), after)
    lots = [map_box(0, col, 40, 30) for col in (0, 30, 60, 150)]
    parcels = write_polygons(tmp_path / "lots.gpkg", lots, APN=["01", "02", "03", "04"])
    (permits := tmp_path / "county.csv").write_text(PERMITS, "cp1250")
    (work := tmp_path / "work").mkdir()
    page = visit(start_app(Comparer(FakeBackend().model()), work))
    expect(page.get_by_label("Model")).not_to_be_empty()
    files = {"The earlier image": earlier, "The later image": later}
    for label, path in (files | {"Parcels": parcels, "Permits": permits}).items():
        page.get_by_label(label, exact=True).set_input_files(path)
    for encoding, shown in (("cp1252", "Gara¿ (1)"), ("cp1250", "Garaż (1)")):
        page.get_by_label("Encoding").fill(encoding)
        press(page, "Tab")
        expect(page.get_by_label(shown)).to_be_visible()
    page.get_by_label("Column of parcel numbers").select_option("APN")
    page.get_by_label("Column of floor areas").select_option("Floor area")
    page.get_by_label("Units of area").select_option("Square feet")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_label("Every row counts")).to_be_focused()
    for value in ("New, detached (2)", "Garaż (1)", "Issued (3)"):
        page.get_by_label(value).check()
    page.get_by_role("button", name="Compare").click()

    shows(page, totals="3 built (7,100 sq ft)")
    page.get_by_label("List", exact=True).select_option("Leads")
    shows(page, shown="2 parcels", reason="No permit that counts")
    shows(page, **{"permit-list": "F-1, <b>Fence</b>, Issued"})
    page.locator("#map").focus()
    press(page, "j")
    shows(page, reason="Larger than the 200 sq ft permitted")
    expect(page.locator("#facts")).to_contain_text("1,310 sq ft over its permits")
    press(page, "i")
    page.get_by_label("Visited on").fill("2024-05-06")
    page.get_by_label("What was found").fill("Added to the roll")
    press(page, "Enter")
    closed = "Larger than the 200 sq ft permitted · Closed: Added to the roll · 2024-05-06"
    shows(page, reason=closed)

    page.get_by_role("button", name="Export").click()
    book = openpyxl.load_workbook(export(page, "One layer").rename(tmp_path / "leads.xlsx"))
    header, *rows = book.active.values
    assert [(row[0], row[header.index("outcome")]) for row in rows] == [
        ("01", None),
        ("03", "Added to the roll"),
    ]
    assert export(page, "Field sheets").read_text("utf-8").count('class="sheet"') == 1
    report = page.request.get(f"{page.url.partition('#')[0]}report.html").text()
    assert "1 open, 1 closed" in report
    assert "zones-lots.gpkg, permits-county.csv" in report

    press(page, "Escape")
    page.get_by_role("button", name="Outcome").click()
    page.get_by_role("button", name="Reopen").click()
    shows(page, reason="Larger than the 200 sq ft permitted")
    summary = terradiff.open(*work.iterdir()).summary
    assert (summary["unexplained"]["outcomes"], summary["settings"]["encoding"]) == ({}, "cp1250")
