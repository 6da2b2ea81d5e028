"""Results on an analyst's computer: in folders of any name, and open in a GIS."""

import sqlite3
from contextlib import closing

import pytest

import terradiff
from terradiff import OutputError
from tests.survey.fakes import compare, picture, write_pair


@pytest.fixture
def pair(tmp_path):
    return write_pair(tmp_path, picture((64, 64)), picture((64, 64), (10, 10, 10, 10)))


def test_a_result_is_written_and_read_at_the_path_as_given(pair, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    result = compare(*pair, out="a!b; #1", csv=True, geojson=True)
    assert [each.name for each in home.iterdir()] == ["a!b; #1"]
    assert terradiff.open("a!b; #1").summary == result.summary


def test_a_geopackage_that_is_open_is_not_replaced(pair, tmp_path):
    files = compare(*pair, out=(out := tmp_path / "out")).files
    with closing(sqlite3.connect(out / "changes.gpkg", isolation_level=None)) as gis:
        gis.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes AS SELECT 'mine'")
        with pytest.raises(OutputError, match=r"changes\.gpkg: is open in another program"):
            compare(*pair, out=out, overwrite=True, min_area=500)
        assert all(file.exists() for file in files)
        assert gis.execute("SELECT * FROM notes").fetchall() == [("mine",)]
    assert not compare(*pair, out=out, overwrite=True, min_area=500).changes
