import json
from datetime import date

import openpyxl
import pytest

import terradiff
from terradiff import TerradiffError
from terradiff.review.export_file import close_leads
from tests.survey.fakes import compare, picture, write_geotiff


@pytest.fixture
def run(street, tmp_path):
    (permits := tmp_path / "permits.csv").write_text("APN\n1200301")
    return lambda: compare(**street, permits=permits, out=tmp_path / "out", overwrite=True)


@pytest.fixture
def give_back(run, tmp_path):
    run()

    def give(*rows, order=None):
        (table := tmp_path / "visits.csv").write_text("\n".join(["name;outcome;visited", *rows]))
        return close_leads(tmp_path / "out", table, order, None)

    return give


def outcomes(result):
    return {zone.name: (zone.outcome, zone.visited) for zone in result.zones if zone.outcome}


def test_a_lead_is_closed_in_the_exported_workbook_and_stays_so(cli, run, tmp_path):
    run()
    folder, table = tmp_path / "out", tmp_path / "unexplained.xlsx"
    cli("export", folder, "--out", table)
    book = openpyxl.load_workbook(table)
    columns = {cell.value: cell.column for cell in book.active[1]}
    book.active.cell(2, columns["outcome"], "Added to the roll")
    book.active.cell(2, columns["visited"], date(2024, 5, 6))
    book.save(table)
    close_leads(folder, table, None, None)
    assert "Added to the roll,2024-05-06" in (folder / "unexplained.csv").read_text("utf-8")

    cli("export", folder, "--out", tmp_path / "sheets.html", "--sheets", "unexplained")
    assert (tmp_path / "sheets.html").read_text("utf-8").count('class="sheet"') == 1
    for result in (run(), terradiff.open(folder), terradiff.open(folder).save(tmp_path / "copy")):
        assert outcomes(result) == {"012-003-03": ("Added to the roll", date(2024, 5, 6))}
        assert result.summary["unexplained"]["outcomes"] == {"Added to the roll": 1}
    assert "1 open, 1 closed" in (folder / "report.html").read_text("utf-8")
    assert (tmp_path / "copy/outcomes.json").exists()


def test_saving_an_older_result_does_not_bring_its_outcome_back(give_back, tmp_path):
    give_back("012-003-02;Tent;")
    older = terradiff.open(tmp_path / "out")
    give_back("012-003-02;Shed;")
    assert outcomes(older.save(tmp_path / "out", overwrite=True)) == {"012-003-02": ("Shed", None)}


def test_a_blank_keeps_an_outcome_and_a_later_one_replaces_it(give_back, run):
    give_back("1200302;Tent;", "1200303;Exempt;01/02/2024", order="dmy")
    give_back("012-003-02;Shed;", "012-003-03;;")
    assert outcomes(run()) == {
        "012-003-02": ("Shed", None),
        "012-003-03": ("Exempt", date(2024, 2, 1)),
    }


def test_another_flight_has_its_own_leads_and_the_old_outcomes_are_kept(give_back, run, street):
    give_back("012-003-02;Tent;")
    flown = street["after"].read_bytes()
    write_geotiff(street["after"], picture((40, 120), (5, 35, 20, 20)))
    assert not outcomes(run())
    street["after"].write_bytes(flown)
    assert outcomes(run()) == {"012-003-02": ("Tent", None)}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("77;Tent;", 'line 3: the name "77" fits no parcel'),
        ("012-003-02;Shed;", "line 3: 012-003-02 has another outcome"),
        ("012-003-03;Shed;soon", "line 3: soon is not a day"),
        ("012-003-03;Shed;01/02/2024", "day first or month first.*--date-order"),
    ],
)
def test_a_faulty_table_records_nothing(give_back, tmp_path, row, message):
    with pytest.raises(TerradiffError, match=message):
        give_back("012-003-02;Tent;", row)
    assert not (tmp_path / "out/outcomes.json").exists()


@pytest.mark.parametrize(
    ("content", "message"), [("{", "damaged"), (json.dumps({"format_version": 2}), "newer release")]
)
def test_a_file_that_cannot_be_read_is_not_replaced(give_back, tmp_path, content, message):
    (stored := tmp_path / "out/outcomes.json").write_text(content)
    with pytest.raises(TerradiffError, match=message):
        give_back("012-003-02;Tent;")
    assert stored.read_text() == content
