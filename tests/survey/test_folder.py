"""Resuming, refusing and replacing."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from terradiff import OutputError
from terradiff.survey.folder import JOURNAL
from terradiff.survey.journal import open_journal
from tests.survey.fakes import (
    FakeModel,
    compare,
    contents,
    disk_full_at,
    picture,
    read_layer,
    write_geotiff,
    write_pair,
)

SHAPE = (150, 150)
AFTER = picture(SHAPE, (10, 10, 10, 10), (75, 75, 10, 10), (130, 100, 6, 6))

KILLED_RUN = """
import os, sys
from terradiff.survey import windows
from tests.survey.fakes import compare

def die(task, done, total):
    if (task, done) == ("Finding changes", 3):
        os._exit(9)

windows.WINDOW_SIDE = 96
compare(*sys.argv[1:3], out=sys.argv[3], progress=die)
"""


@pytest.fixture
def pair(tmp_path):
    return write_pair(tmp_path, picture(SHAPE), AFTER)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def stop_at(task, done):
    def progress(*now):
        if now[:2] == (task, done):
            raise KeyboardInterrupt

    return progress


def test_a_killed_run_resumes_and_gives_the_same_files(pair, out, tmp_path, small_windows):
    command = [sys.executable, "-c", KILLED_RUN, *pair, out]
    assert subprocess.run(command, cwd=Path(__file__).parents[2], check=False).returncode == 9
    assert contents(out) == {}
    resumed, unbroken = FakeModel(), FakeModel()
    compare(*pair, resumed, out=out)
    compare(*pair, unbroken, out=tmp_path / "unbroken")
    assert resumed.origins == unbroken.origins[3:]
    assert contents(out) == contents(tmp_path / "unbroken")


@pytest.mark.parametrize(("size", "culprit"), [(4096, JOURNAL), (60_000, "changes.gpkg")])
def test_a_full_disk_is_reported_and_the_run_resumes(pair, out, tmp_path, size, culprit):
    with pytest.raises(OutputError, match=f"{culprit}: cannot be written"), disk_full_at(size):
        compare(*pair, out=out)
    assert set(contents(out)) <= {"mask.tif", "confidence.tif"}
    compare(*pair, out=out)
    compare(*pair, out=tmp_path / "unbroken")
    assert contents(out) == contents(tmp_path / "unbroken")


def test_a_rerun_keeps_edits_restores_losses_and_adds_exports(pair, out, tmp_path):
    first = compare(*pair, out=out)
    (out / "report.html").write_text("edited")
    (out / "mask.tif").unlink()
    model, moved = FakeModel(), shutil.copy(pair[1], tmp_path / "moved.tif")
    again = compare(pair[0], moved, model, out=out, csv=True)
    assert model.origins == []
    assert (again.changes, again.sites) == (first.changes, first.sites)
    assert (out / "report.html").read_text() == "edited"
    assert set(contents(out)) == {file.name for file in again.files} > {"mask.tif", "changes.csv"}


def test_other_settings_and_inputs_are_refused_by_name(pair, out):
    compare(*pair, out=out)
    before = contents(out)
    with pytest.raises(OutputError, match=r"differs in --seed, --min-area\. .* --overwrite"):
        compare(*pair, out=out, seed=1, min_area=50)
    with pytest.raises(OutputError, match="differs in --dates"):
        compare(*pair, out=out, dates=("2016", "2020"))
    write_geotiff(pair[1], picture(SHAPE))
    with pytest.raises(OutputError, match="differs in the later image"):
        compare(*pair, out=out)
    assert contents(out) == before


def test_overwrite_replaces_our_files_and_no_others(pair, out):
    compare(picture(SHAPE), AFTER, out=out, csv=True)
    for name in ("notes.txt", "zones.csv", "changes.gpkg-wal"):
        (out / name).write_text("not ours")
    result = compare(*pair, out=out, overwrite=True, min_area=50)
    assert set(contents(out)) == {"notes.txt", "zones.csv", *(file.name for file in result.files)}
    assert len(read_layer(out / "changes.gpkg", "changes")) == 2


def test_an_overwrite_that_stops_leaves_the_old_result_or_none_that_looks_finished(pair, out):
    compare(*pair, out=out)
    old = contents(out)
    for stop, left in ((("Describing sites", 1), old), (("Writing files", 0), {})):
        with pytest.raises(KeyboardInterrupt):
            compare(*pair, out=out, overwrite=True, min_area=50, progress=stop_at(*stop))
        assert contents(out) == left
    model = FakeModel()
    assert len(compare(*pair, model, out=out, min_area=50).changes) == 2
    assert model.origins == []


def test_a_users_file_with_one_of_our_names_is_kept(pair, out):
    out.mkdir()
    (out / "report.html").write_text("mine")
    with pytest.raises(OutputError, match=r"report\.html: already exists"):
        compare(*pair, out=out)
    assert [file.read_text() for file in out.iterdir()] == ["mine"]


def test_an_input_is_never_replaced(pair, tmp_path):
    source = write_geotiff(tmp_path / "mask.tif", AFTER)
    with pytest.raises(OutputError, match="is an input"):
        compare(pair[0], source, out=tmp_path, overwrite=True)


def test_a_result_cannot_join_the_tiles_that_it_came_from(pair, out):
    out.mkdir()
    write_geotiff(out / "tile.tif", AFTER)
    with pytest.raises(OutputError, match="whose images are all read as tiles"):
        compare(pair[0], out, out=out / "result")


def test_a_file_is_no_folder(pair):
    with pytest.raises(OutputError, match="is a file"):
        compare(*pair, out=pair[0])


def test_two_runs_cannot_share_a_folder(pair, out):
    out.mkdir()
    with open_journal(out / JOURNAL), pytest.raises(OutputError, match="another comparison is"):
        compare(*pair, out=out, overwrite=True)


def test_a_journal_from_a_newer_release_is_refused(pair, out):
    out.mkdir()
    with closing(sqlite3.connect(out / JOURNAL)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(OutputError, match="newer release"):
        compare(*pair, out=out)


def test_a_damaged_journal_is_named(pair, out):
    out.mkdir()
    (out / JOURNAL).write_bytes(np.arange(999).tobytes())
    with pytest.raises(OutputError, match="is damaged"):
        compare(*pair, out=out)
