import csv
from datetime import date, datetime

import openpyxl
import pytest

import terradiff
from terradiff import TerradiffError, TerradiffWarning
from terradiff.api import Comparer
from tests.survey.fakes import FakeBackend, compare, map_box, write_polygons


@pytest.fixture
def with_permits(street, tmp_path):
    def run(*rows, header="APN,Issued", **options):
        (tmp_path / "permits.csv").write_text("\n".join([header, *rows]))
        usual = {"permits": tmp_path / "permits.csv", "permit_date": "issued"}
        return compare(**street | usual | {"dates": (2016, 2022)} | options)

    return run


def permits_of(result):
    return [zone.permits for zone in result.zones]


def test_parcels_built_on_with_no_permit_are_listed_largest_first(with_permits, tmp_path):
    rows = ["1200301;3/14/2017", "1200301;1/2/2018", "1200302;1/2/2009", "1200305;1/2/2018"]
    out, header = tmp_path / "out", "Permits, by date\n\nAPN;Issued"
    with pytest.warns(TerradiffWarning, match="1 of the permit table's 4 keys matched no parcel"):
        result = with_permits(
            *rows, "9;1/2/2018", "Total;5", header=header, out=out, zone_keep="situs"
        )
    for each in (result, terradiff.open(out)):
        assert permits_of(each) == [2, 0, 0, 0]
        assert [zone.unexplained_m2 for zone in each.zones] == [0, 120, 140, 0]
        assert each.summary["unexplained"] == {
            "zones": 2,
            "area_m2": 260,
            "reasons": {"no_permit": 1, "other_permit": 1, "larger_than_permit": 0},
            "outcomes": {},
            "account": "Of 3 parcels with new building, 2 matched no permit (260 m²): leads to "
            "check. Counted 2 of 3 permits on the scene's parcels: those from 2015-01-01 to "
            "2022-12-31, which allows a lead time of 12 months.",
        }
    leads = csv.DictReader((out / "unexplained.csv").read_text("utf-8-sig").splitlines())
    assert [(row["name"], row["SITUS"], row["latitude"][:5]) for row in leads] == [
        ("012-003-03", "<b>3</b> Elm & Oak", "33.98"),
        ("012-003-02", "'=2+2", "33.98"),
    ]


@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ({}, [0, 1, 1, 0]),
        ({"permit_lead": 13}, [1, 1, 1, 0]),
        ({"permit_lead": 0}, [0, 0, 1, 0]),
        ({"dates": ("2016-01", "30 Dec 2022")}, [0, 1, 0, 0]),
        ({"permit_date": None, "dates": None}, [1, 1, 1, 1]),
    ],
)
def test_the_period(with_permits, options, counts):
    days = ["2014-12-31", "2015-01-01", "2022-12-31 16:00", "2023-01-01"]
    rows = (f"012-003-0{number},{day}" for number, day in enumerate(days, start=1))
    assert permits_of(with_permits(*rows, **options)) == counts


def test_a_date_between_may_tell_the_order_of_day_and_month(street, tmp_path):
    (table := tmp_path / "permits.csv").write_text("APN,Issued\n012-003-01,2022-05-20")
    before, after = street.pop("before"), street.pop("after")
    options = street | {"permits": table, "permit_date": "Issued", "align": False}
    result = Comparer(FakeBackend().model()).timeline(
        [before, before, after], dates=["03/04/2016", "25/06/2019", "05/06/2022"], **options
    )
    assert permits_of(result) == [1, 0, 0, 0]


def test_a_workbook_with_numbers_for_keys_and_cells_for_dates(with_permits, tmp_path):
    book = openpyxl.Workbook()
    rows = [(1200301, date(2017, 1, 2)), (1200302.0, datetime(2017, 1, 2, 9)), (1200303, 42737)]
    for row in [("Permits",), ("Parcel no.", "Issued"), *rows, (1200304, None), (None, 4)]:
        book.active.append(row)
    book.save(tmp_path / "permits.xlsx")
    with pytest.warns(TerradiffWarning, match="for lack of a date: 1 permit"):
        result = with_permits(permits=tmp_path / "permits.xlsx", permit_key="parcel no")
    assert permits_of(result) == [1, 1, 1, 0]


def test_a_permit_covers_each_part_of_its_parcel(with_permits, tmp_path):
    parts = [map_box(0, col, 40, 30) for col in (0, 30, 60)]
    zones = write_polygons(tmp_path / "parts.gpkg", parts, APN=["07", "08", "07"])
    result = with_permits("7,2017-01-01", zones=zones)
    assert [zone.unexplained_m2 for zone in result.zones] == [0, 120, 0]


def test_the_zones_likely_key_names_the_column_and_a_total_is_no_permit(with_permits):
    rows = ["Total remodel,1200301", "Total:,1200302"]
    with pytest.warns(TerradiffWarning, match="named by the field APN"):
        result = with_permits(*rows, header="Work,APN", zone_field=None, permit_date=None)
    assert permits_of(result) == [1, 0, 0, 0]


def test_a_permit_with_no_key_is_told_of_and_a_footnote_is_not(with_permits):
    with pytest.warns(TerradiffWarning, match="for lack of a key: 1 permit"):
        with_permits("B-1,1200301,2017", "B-2,,2017", "Printed in May", header="No,APN,Issued")


def test_other_permits_do_not_run_the_model_again(with_permits, tmp_path):
    backend, out = FakeBackend(), tmp_path / "out"
    with_permits("1200301,2017-01-01", out=out, backend=backend)
    backend.seen.clear()
    with pytest.raises(terradiff.OutputError, match="differs in --permits"):
        with_permits("1200302,2017-01-01", out=out, backend=backend)
    with_permits("1200302,2017-01-01", out=out, backend=backend, overwrite=True)
    assert permits_of(terradiff.open(out)) == [0, 1, 0, 0]
    assert not backend.seen


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([], {}, "has no row with a key under APN"),
        ([], {"permit_key": "PIN"}, r"no header with 'PIN'.*APN, Issued.*--permit-key"),
        (["7,2017", "8,2017"], {}, "0 of its 2 keys matched a zone.*7, 8.*012-003-01"),
        (["1.2E+06,2017"], {}, r"line 2: the key 1\.2E\+06 is a number that lost its last digits"),
        (["1200301,01/02/2017"], {}, "day first or month first.*--permit-date-order"),
        (["1200301,1/13/2017"], {"permit_date_order": "dmy"}, "line 2: 1/13/2017 is not a date"),
        (["1200301,approved"], {}, "has no date in the column"),
        (["1200301,2017"], {"dates": None}, "needs the images' dates"),
        (["1200301,2017"], {"dates": (2022, 2016)}, "2016 does not follow 2022"),
        (["1200301,2017"], {"dates": ("old", "new")}, "old is not a date"),
        (["1200301,2017"], {"permit_date": None, "permit_lead": 3}, "without --permit-date"),
    ],
)
def test_bad_input_is_refused_before_the_model_runs(with_permits, tmp_path, rows, options, message):
    backend = FakeBackend()
    with pytest.raises(TerradiffError, match=message):
        with_permits(*rows, **options, backend=backend, out=tmp_path / "out")
    assert not backend.seen
    assert not (tmp_path / "out").exists()


def test_a_key_that_fits_two_parcels_is_refused(with_permits, tmp_path):
    halves = [map_box(0, col, 40, 60) for col in (0, 60)]
    zones = write_polygons(tmp_path / "z.gpkg", halves, APN=["1-23", "12-3"])
    with pytest.raises(TerradiffError, match="the key 123 could be each of the zones 1-23, 12-3"):
        with_permits("123,2017", zones=zones)
