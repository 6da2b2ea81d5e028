import gzip
from datetime import date

import numpy as np
import pyogrio.raw
import pytest
from openpyxl import Workbook

from terradiff.errors import DatasetError
from terradiff.tabular.tables import read_table

KEY, DAY = ["parcel no"], ["issued", "date"]


def read(path):
    return [(row.line, row.cell(KEY), row.cell(DAY)) for row in read_table(path, KEY, DAY).rows]


def workbook(path, merged=None, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merged:
        sheet.merge_cells(merged)
    book.save(path)
    return path


@pytest.mark.parametrize("separator", ",;\t|")
def test_cells_keep_their_text_and_lines(tmp_path, separator):
    text = 'Permits\n\n"PARCEL\nNo.",Date 2,Date\n007,x,1.50\n,,\nparcel no,date 2,date\n 1e5 \n'
    (path := tmp_path / "a.csv").write_text(text.replace(",", separator))
    assert read(path) == [(5, "007", "1.50"), (8, "1e5", "")]


GERMAN = ["Mühlenstraße", "Größe Allee", "Bäckerweg", "Am Höfchen"]


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        *((GERMAN, each) for each in ("cp1252", "mac-roman", "utf-8", "utf-8-sig", "utf-16")),
        (["Łąkowa", "Żółta", "Świętokrzyska", "Kościelna"], "cp1250"),
        (["Şişli Bağdat Caddesi", "Çiçek Sokağı", "Atatürk Bulvarı"], "cp1254"),
        (["Οδός Αθηνάς"], "cp1253"),
        (["서울특별시 강남구"], "cp949"),
        (["улица Ленина"], "cp1251"),
        (["東京都港区"], "cp932"),
        (["北京市朝阳区"], "gb18030"),
    ],
)
def test_names_keep_their_letters_and_a_guess_is_told(tmp_path, words, encoding):
    text = "\n".join(["parcel no;date", *(f"{word};1" for word in words)])
    (path := tmp_path / "a.csv").write_text(text, encoding)
    table = read_table(path, KEY)
    assert [row.cell(KEY) for row in table.rows] == words
    assert len(table.notices) == (not encoding.startswith("utf"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_named_encoding_overrules_a_guess_and_not_unicode(tmp_path, encoding):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress("parcel no\nforêt".encode(encoding)))
    table = read_table(path, KEY, encoding="cp1252")
    assert (table.rows[0].texts, table.notices) == (("forêt",), [])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_an_accent_at_the_end_of_a_long_table_is_kept(tmp_path, encoding):
    rows = "parcel no;date\n" + "012-040-01;2020-01-01\n" * 12_000
    (path := tmp_path / "a.csv").write_text(f"{rows}Mühlenstraße;1\n", encoding)
    assert read(path)[-1] == (12_002, "Mühlenstraße", "1")


def test_a_workbook_is_read_from_the_sheet_with_the_header(tmp_path):
    rows = [
        [],
        [None, "Permits"],
        [None, "Parcel_No", "Issued"],
        [None, "007", date(2024, 2, 1)],
        [None, 484530011000123, 1.5],
        [None, None, 2],
    ]
    path = workbook(tmp_path / "a.XLSX", "B5:B6", notes=[["Read me"]], permits=rows)
    long = "484530011000123"
    assert read(path) == [(4, "007", "2024-02-01"), (5, long, "1.5"), (6, long, "2")]


def test_a_doubtful_workbook_is_refused(tmp_path):
    rows = [["parcel no", "date"]]
    with pytest.raises(DatasetError, match=r"several sheets \(north, south\)"):
        read(workbook(tmp_path / "a.xlsx", north=rows, south=rows))
    with pytest.raises(DatasetError, match=r"'parcel no' and 'issued' .*: APN, Day"):
        read(workbook(tmp_path / "b.xlsx", only=[["Permits"], ["APN", "Day"]]))
    (tmp_path / "c.xlsx").write_text("parcel no,date")
    with pytest.raises(DatasetError, match="not a workbook"):
        read(tmp_path / "c.xlsx")


def test_an_opendocument_workbook_is_read(tmp_path):
    columns = [np.array([cell], object) for cell in ("012-3", "2020-06-30")]
    pyogrio.raw.write(path := tmp_path / "a.ods", None, columns, [KEY[0], DAY[0]], driver="ODS")
    assert read(path) == [(2, "012-3", "2020-06-30")]
