import csv
import html
from xml.etree import ElementTree

import openpyxl
import pyogrio
import pytest
import shapely
from rasterio.warp import transform_geom

from terradiff.review.session import Session
from tests.survey.fakes import UTM, compare, contents, map_box, picture, read_layer

KML = {"": "http://www.opengis.net/kml/2.2"}
MARKUP = "<b>3</b> Elm & Oak"


@pytest.fixture
def folder(street, tmp_path):
    """The first house has a permit. The second is rejected, and a fourth is drawn."""
    (permits := tmp_path / "permits.csv").write_text("APN\n1200301")
    result = compare(**street, zone_keep="SITUS", permits=permits, out=tmp_path / "out")
    session = Session(tmp_path / "out")
    session.judge("reject", [result.changes[1].id])
    session.draw(shapely.box(95, 10, 115, 20), "built", "building")
    session.close()
    permits.unlink()
    return tmp_path / "out"


@pytest.fixture
def export(cli, folder, tmp_path):
    def run(name, *flags):
        finished = cli("export", folder, "--out", tmp_path / name, *flags)
        assert finished.status == 0, finished.stderr
        return tmp_path / name

    return run


def test_leads_follow_the_review_with_no_permit_table_and_no_images(export, street):
    street["before"].unlink()
    rows = csv.DictReader(export("unexplained.csv").read_text("utf-8-sig").splitlines())
    assert [(row["SITUS"], row["unexplained_m2"]) for row in rows] == [
        ("4 Elm St", "200.0"),
        (MARKUP, "140.0"),
    ]
    assert len(read_layer(export("leads.gpkg", "--layer", "unexplained"), "unexplained")) == 2
    layers = export("all.gpkg")
    assert [zone["permits"] for zone in read_layer(layers, "zones")] == [1, 0, 0, 0]
    assert [row["SITUS"] for row in read_layer(layers, "changes")] == [
        "1 Elm St",
        MARKUP,
        "4 Elm St",
    ]
    assert [row["SITUS"] for row in read_layer(layers, "rejected")] == ["=2+2"]


def test_a_workbook_holds_text_as_text_and_feet_beside_metres(cli, street, tmp_path):
    compare(**street, zone_keep="SITUS", units="ft", out=tmp_path / "out")
    cli("export", tmp_path / "out", "--out", tmp_path / "zones.xlsx")
    header, _, second, *_ = openpyxl.load_workbook(tmp_path / "zones.xlsx")["zones"].rows
    cells = {name.value: cell for name, cell in zip(header, second, strict=True)}
    values = [cells[name].value for name in ("name", "SITUS", "built_m2", "built_ft2")]
    assert values == ["012-003-02", "=2+2", 120, 1292]
    assert cells["SITUS"].data_type == "s"


def test_a_zipped_shapefile_has_its_crs_and_readable_names(export):
    path = export("unexplained.zip")
    assert [(row["name"], row["unexpl_m2"], row["reason"]) for row in read_layer(path)] == [
        ("012-003-04", 200, "no_permit"),
        ("012-003-03", 140, "no_permit"),
    ]
    assert pyogrio.read_info(path)["crs"] == UTM


def test_kml_is_in_degrees_and_its_balloons_show_text_as_text(export):
    path = export("map.kml")
    _, change, _ = read_layer(path)
    outline = shapely.geometry.shape(transform_geom(UTM, "EPSG:4326", map_box(10, 70, 10, 14)))
    assert change["geometry"].hausdorff_distance(outline) < 1e-7
    _, placemark, _ = ElementTree.parse(path).iterfind(".//Placemark", KML)
    assert placemark.findtext(".//SimpleData[@name='SITUS']", namespaces=KML) == MARKUP
    assert html.escape(MARKUP) in placemark.findtext("description", namespaces=KML)


@pytest.mark.parametrize(
    ("flags", "sheets"),
    [(["unexplained"], 2), (["zones"], 3), (["zones", "--most-sheets", 2], 2), (["sites"], 3)],
)
def test_sheets(export, flags, sheets):
    page = export("visits.html", "--sheets", *flags).read_text()
    assert page.count('class="sheet"') == sheets
    assert page.count("<img") == 3 * sheets
    assert page.index("4 Elm St") < page.index(html.escape(MARKUP))
    assert MARKUP not in page
    assert "33.98" in page


def test_the_report_is_the_reviewed_one(export):
    assert "1 rejected, 1 drawn" in export("report.html").read_text()


def test_nothing_is_replaced_unasked_and_the_result_never(cli, folder, tmp_path):
    (mine := tmp_path / "mine.csv").write_text("mine")
    assert "add --overwrite" in cli("export", folder, "--out", mine).stderr
    assert mine.read_text() == "mine"
    assert cli("export", folder, "--out", mine, "--overwrite").status == 0
    assert "1 Elm St" in mine.read_text()
    for source in (folder / "changes.gpkg", tmp_path / "parcels.gpkg"):
        assert "is made from" in cli("export", folder, "--out", source, "--overwrite").stderr


def test_a_result_with_no_review_no_zones_and_no_georeference(cli, tmp_path):
    folder = tmp_path / "out"
    compare(picture((32, 32)), picture((32, 32), (5, 5, 9, 9)), out=folder)
    found = contents(folder)
    assert "1 row of the layer changes" in cli("export", folder, "--out", tmp_path / "a.csv").stdout
    refusals = {"a.kml": "name no CRS", "zones.csv": "with --zones", "a.shp": "ends in .gpkg"}
    for name, message in refusals.items():
        assert message in cli("export", folder, "--out", tmp_path / name).stderr
    assert contents(folder) == found
