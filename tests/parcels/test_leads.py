"""Tables and layers as counties and cadastres publish them. Both parcels are built on."""

import gzip
import json
import re
from datetime import date, timedelta

import numpy as np
import pytest
import shapely
from rasterio.warp import transform_geom

import terradiff
from terradiff import TerradiffError, TerradiffWarning
from terradiff.result.leads import unexplained
from tests.survey.fakes import (
    UTM,
    FakeBackend,
    compare,
    map_box,
    picture,
    write_pair,
    write_polygons,
)

pytestmark = pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")

HALVES = [map_box(0, 0, 60, 50), map_box(0, 50, 60, 50)]
KEYS = ["0100001", "0100002"]
KINDS = (
    "Permit,APN,Date,Type,Status",
    "F-1,0100001,2018-05-06,Fence,Issued",
    "B-2,0100002,2018-06-07,New dwelling,Void",
    'B-3,0100002,2019-01-02,"New dwelling, detached",Issued',
)


@pytest.fixture
def county(tmp_path):
    """Houses of 400 and 300 m² are built, and a shed of 36 m² in the east is removed."""
    before = picture((60, 100), (45, 80, 6, 6))
    pair = write_pair(tmp_path, before, picture((60, 100), (10, 10, 20, 20), (10, 60, 15, 20)))

    def run(*rows, names=KEYS, outlines=HALVES, saved_as="utf-8", **options):
        (permits := tmp_path / "permits.csv").write_text("\n".join(rows), saved_as)
        (zones := tmp_path / "parcels.gpkg").unlink(missing_ok=True)
        usual = {"zones": write_polygons(zones, outlines, APN=names), "zone_field": "APN"}
        return compare(*pair, **usual | {"permits": permits if rows else None} | options)

    return run


def leads(result):
    return {zone.name: zone.reason for zone in unexplained(result.zones)}


def geojson(**more):
    outlines = (transform_geom(UTM, "EPSG:4326", half) for half in HALVES)
    features = [
        {"type": "Feature", "properties": {"APN": key}, "geometry": outline}
        for key, outline in zip(KEYS, outlines, strict=True)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features, **more}).encode()


def test_it_asks_which_rows_count_before_the_model_runs(county):
    backend = FakeBackend()
    with pytest.raises(TerradiffError, match=r"Fence \(1\).*Status: Issued \(2\), Void \(1\)"):
        county(*KINDS, backend=backend)
    assert not backend.seen


def test_it_asks_under_headings_of_any_language(county):
    with pytest.raises(TerradiffError, match=r"Lupa: Talo \(2\), Aita \(1\)"):
        county("APN,Lupa", "0100001,Aita", "0100002,Talo", "0100002,Talo")


@pytest.mark.parametrize(
    "kinds",
    [
        ["type=new  DWELLING, detached,New dwelling"],
        ["Type=New dwelling", "Type=New dwelling, detached"],
        ["Type=*dwelling*"],
        ["Type=Ｎｅｗ dwelling, detached."],
    ],
)
def test_a_fence_or_a_void_permit_explains_no_house(county, tmp_path, kinds):
    county(*KINDS, permit_where=[*kinds, "Status=Issued"], out=tmp_path / "out")
    west, east = terradiff.open(tmp_path / "out").zones
    assert (west.reason, west.unexplained_m2) == ("other_permit", 400)
    assert west.permit_list == "F-1, 2018-05-06, Fence, Issued"
    assert (east.permits, east.reason) == (1, None)
    assert re.findall(r"B-\d", east.permit_list) == ["B-3", "B-2"]


def test_all_counts_every_row(county):
    assert [zone.permits for zone in county(*KINDS, permit_where="all").zones] == [1, 2]


def test_it_asks_about_a_status_that_was_not_chosen(county):
    with pytest.raises(TerradiffError, match=r"building\. Status: Issued \(2\), Void"):
        county(*KINDS, permit_where="Type=New dwelling")
    result = county(*KINDS, permit_where=["Type=New dwelling", "Status=all"])
    assert [zone.permits for zone in result.zones] == [0, 1]


def test_a_permit_of_another_time_clears_no_house_unasked(county):
    rows, dated = ("APN,Issued", "0100001,03/04/1998", "0100002,13/04/2019"), ["2016", "2022"]
    with pytest.raises(TerradiffError, match=r'permit of 1998.*--permit-date "Issued"'):
        county(*rows, dates=dated)
    assert leads(county(*rows, dates=dated, permit_date="Issued")) == {KEYS[0]: "other_permit"}
    assert leads(county(*rows, dates=dated, permit_where="all")) == {}
    assert leads(county(*rows, dates=["1998", "2022"])) == {}


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("Status=Isued", r'no row has "isued".*Issued \(2\)'),
        ("State=Issued", "no column State. Choose one of Permit, APN"),
        ("Issued", "Write it like"),
    ],
)
def test_a_mistyped_choice_is_refused(county, where, message):
    with pytest.raises(TerradiffError, match=message):
        county(*KINDS, permit_where=where)


@pytest.mark.parametrize(
    ("areas", "units", "expected"),
    [
        (["40", "230"], "m", [360, 0]),
        (["20;20", "100;130,5 m²"], "m", [360, 0]),
        (["40;", "1.200"], "m", [0, 0]),
        (["1.0764E+03", "2,500 sq ft"], "ft", [300, 0]),
    ],
)
def test_building_clearly_larger_than_permitted_is_a_lead(county, areas, units, expected):
    rows = [
        f"{key}|{area}" for key, own in zip(KEYS, areas, strict=True) for area in own.split(";")
    ]
    zones = county("APN|Size", *rows, permit_area="size", units=units).zones
    assert [zone.unexplained_m2 for zone in zones] == expected
    assert zones[0].reason == ("larger_than_permit" if expected[0] else None)


@pytest.mark.parametrize(
    ("column", "area", "message"),
    [
        ("Total SqFt", "900", "--units ft"),
        ("Size", "20x30", "not an area"),
        ("Size", "-4", "not an area"),
    ],
)
def test_an_area_that_would_be_misread_is_refused(county, column, area, message):
    with pytest.raises(TerradiffError, match=message):
        county(f"APN,{column}", f"0100001,{area}", permit_area=column)


def test_a_stroke_is_part_of_a_number(county):
    result = county("APN,Work", "10/1,New", "102,New", names=["101", "102"])
    assert leads(result) == {"101": "no_permit"}


def test_a_cell_names_two_parcels(county):
    result = county("APN,Work", '"0100001, 0100002",New', "0100001,New")
    assert [zone.permits for zone in result.zones] == [2, 1]


@pytest.mark.parametrize("key", ["PIN1,PIN2", "pin"])
def test_columns_name_two_parcels(county, key):
    result = county("PIN1,PIN2,Work", "0100001,0100002,New", "0100001,0100001,New", permit_key=key)
    assert [zone.permits for zone in result.zones] == [2, 1]


def test_a_key_is_made_of_columns(county, tmp_path):
    zones = write_polygons(tmp_path / "z.gpkg", HALVES, section=["AB", "AC"], numero=[12, 12])
    named = {"zone_field": "section+numero", "permit_key": "Sec+Num"}
    assert leads(county("Sec,Num", "AC,0012", zones=zones, **named)) == {"AB-12": "no_permit"}


def test_flats_are_one_piece_of_ground(county):
    redrawn = shapely.transform(HALVES[0].reverse().segmentize(7), lambda points: points + 0.08)
    flats = {"names": ["7-1", "7-2", "7-3", "8"], "outlines": [*HALVES[:1] * 2, redrawn, HALVES[1]]}
    result = county("APN,Work", "7-3,New", "8,New", **flats)
    assert not leads(result)
    assert [(zone.name, zone.stacked, zone.built_m2) for zone in result.zones] == [
        ("7-1", "7-2, 7-3", 400),
        ("8", None, 300),
    ]
    assert leads(county("APN,Work", "8,New", **flats)) == {"7-1": "no_permit"}


def test_a_table_from_polish_windows(county):
    names = ["Łąkowa 1", "Żółta 2"]
    rows = ["APN;Rodzaj", *(f"{name};Budowa budynku mieszkalnego" for name in names)]
    with pytest.warns(TerradiffWarning, match=r"in the encoding Windows-1250.*--encoding"):
        assert not leads(county(*rows, names=names, saved_as="cp1250"))
    with pytest.raises(TerradiffError, match=r"£¹kowa 1.*--encoding"):
        county(*rows, names=names, saved_as="cp1250", encoding="cp1252")
    assert not leads(county("APN", *names, names=names, saved_as="cp1250", encoding="cp1250"))


@pytest.mark.parametrize(("rows", "is_told"), [(1000, True), (2000, True), (1001, False)])
def test_one_page_of_a_portal_heads_the_leads(county, rows, is_told):
    summary = county("APN,Work", *["0100001,New"] * rows).summary
    assert summary["unexplained"]["account"].startswith("permits.csv has exactly") == is_told
    assert any("cut short" in each for each in summary["warnings"][:1]) == is_told


@pytest.mark.parametrize(("start", "is_told"), [(2015, False), (2021, True)])
def test_so_do_dates_that_cover_part_of_the_period(county, start, is_told):
    days = np.linspace(0, (date(2022, 6, 1) - date(start, 2, 1)).days, 30)
    rows = (f"0100001,{date(start, 2, 1) + timedelta(each)}" for each in days)
    result = county("APN,Issued", *rows, permit_date="Issued", dates=("2016-01", "2022-06"))
    assert result.summary["unexplained"]["account"].startswith("The permits run only") == is_told


@pytest.mark.parametrize("role", ["zones", "permits"])
@pytest.mark.parametrize(
    "more", [{"exceededTransferLimit": True}, {"properties": {"exceededTransferLimit": True}}]
)
def test_the_first_page_from_arcgis_is_refused(county, tmp_path, role, more):
    (page := tmp_path / "page.geojson").write_bytes(geojson(**more))
    with pytest.raises(TerradiffError, match=r"page\.geojson: is only the first page"):
        county("APN", "0100001", **{role: page})


def test_parcels_and_permits_may_be_compressed_layers(county, tmp_path):
    (packed := tmp_path / "parcels.json.gz").write_bytes(gzip.compress(geojson()))
    result = county(zones=packed, permits=packed)
    assert [(zone.built_m2, zone.permits) for zone in result.zones] == [(400, 1), (300, 1)]


def test_removed_buildings_have_their_own_list(county, tmp_path):
    result = county("APN", *KEYS, out=tmp_path / "out")
    _, row = (tmp_path / "out/removed.csv").read_text("utf-8-sig").splitlines()
    assert row.startswith("0100002,")
    assert result.summary["zone_account"] == "Building was removed on 1 parcel (36 m²)."


def test_the_report_opens_with_the_leads_and_names_no_flag(county, tmp_path):
    clouds = write_polygons(tmp_path / "clouds.gpkg", [map_box(40, 0, 20, 50)])
    where = ["Type=New dwelling", "Status=all"]
    options = {"permit_where": where, "zone_field": None, "ignore": clouds}
    county(*KINDS, **options, units="ft", out=tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text("utf-8").partition("<body>")[2]
    order = [
        "before.tif, after.tif, parcels.gpkg, permits.csv",
        "Of 2 parcels, 1 observed only in part.",
        "1 matched no permit (4,310 sq ft)",
        "F-1, 2018-05-06, Fence, Issued",
        "Removed buildings",
        'class="map"',
    ]
    assert sorted(order, key=page.index) == order
    assert not re.findall(r"[\s>]--\w+|\bNone\b", re.sub(r'="[^"]*"', "", page))
