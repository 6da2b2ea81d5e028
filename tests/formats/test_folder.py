"""Resuming, refusing and replacing."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from PIL import Image

from terradiff import ImageError, OutputError
from terradiff.api import Comparer
from terradiff.formats.folder import JOURNAL
from terradiff.inference.calibration import Calibration
from terradiff.storage.folders import claim_folder
from tests.survey.fakes import (
    NORTH,
    WEST,
    FakeBackend,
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
    resumed, unbroken = FakeBackend(), FakeBackend()
    compare(*pair, resumed, out=out)
    compare(*pair, unbroken, out=tmp_path / "unbroken")
    assert resumed.seen == unbroken.seen[3:]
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
    model, moved = FakeBackend(), shutil.copy(pair[1], tmp_path / "moved.tif")
    again = compare(pair[0], moved, model, out=out, csv=True)
    assert model.seen == []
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
    assert (out / "notes.txt").read_text() == (out / "zones.csv").read_text() == "not ours"
    assert len(read_layer(out / "changes.gpkg", "changes")) == 2


def test_an_overwrite_that_stops_leaves_the_old_result_or_none_that_looks_finished(pair, out):
    compare(*pair, out=out)
    old = contents(out)
    for stop, left in ((("Joining objects", 1), old), (("Writing files", 0), {})):
        with pytest.raises(KeyboardInterrupt):
            compare(*pair, out=out, overwrite=True, min_area=50, progress=stop_at(*stop))
        assert contents(out) == left
    model = FakeBackend()
    assert len(compare(*pair, model, out=out, min_area=50).changes) == 2
    assert model.seen == []


def test_a_users_file_with_one_of_our_names_is_kept(pair, out):
    out.mkdir()
    (out / "report.html").write_text("mine")
    with pytest.raises(OutputError, match=r"already holds report\.html"):
        compare(*pair, out=out)
    assert [file.read_text() for file in out.iterdir()] == ["mine"]


def test_an_input_is_never_replaced(pair, tmp_path):
    source = write_geotiff(tmp_path / "mask.tif", AFTER)
    original = source.read_bytes()
    with pytest.raises(OutputError, match="is an input"):
        compare(pair[0], source, out=tmp_path, overwrite=True)
    assert source.read_bytes() == original


def test_a_result_cannot_join_the_tiles_that_it_came_from(pair, out):
    out.mkdir()
    write_geotiff(out / "tile.tif", AFTER)
    with pytest.raises(OutputError, match="whose images are all read as tiles"):
        compare(pair[0], out, out=out / "result")


def test_a_file_is_no_folder(pair):
    with pytest.raises(OutputError, match="is a file"):
        compare(*pair, out=pair[0])


def test_two_runs_cannot_share_a_folder(pair, out):
    with claim_folder(out), pytest.raises(OutputError, match="another terradiff command is"):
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
    with pytest.raises(OutputError, match=f"{JOURNAL}: is damaged"):
        compare(*pair, out=out)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE entries SET value = '[{' WHERE key = 'state'",
        "UPDATE entries SET value = NULL WHERE key != 'state'",
        """UPDATE entries SET value = replace(value, '"labels":"eF', '"labels":"AA')""",
        "ALTER TABLE entries RENAME COLUMN value TO other",
    ],
)
def test_a_damaged_entry_of_the_journal_is_named(pair, out, statement):
    compare(*pair, out=out)
    with closing(sqlite3.connect(out / JOURNAL)) as database, database:
        database.execute(statement)
    with pytest.raises(OutputError, match=f"{JOURNAL}: is damaged. Delete it"):
        compare(*pair, out=out)


def place_by_sidecar(image, west):
    transform = f"<GeoTransform>{west}, 1, 0, {NORTH}, 0, -1</GeoTransform>"
    sidecar = f"<PAMDataset><SRS>EPSG:32611</SRS>{transform}</PAMDataset>"
    Path(f"{image}.aux.xml").write_text(sidecar)


def test_a_georeference_corrected_in_a_sidecar_is_another_comparison(pair, out, tmp_path):
    Image.fromarray(np.tile(AFTER, (1, 2, 1))).save(before := tmp_path / "wide.png")
    place_by_sidecar(before, WEST - 20)
    assert compare(before, pair[1], out=out).changes
    place_by_sidecar(before, WEST)
    with pytest.raises(OutputError, match="differs in the earlier image"):
        compare(before, pair[1], out=out)
    assert compare(before, pair[1], out=out, overwrite=True).changes == ()


def test_a_viewers_statistics_and_pyramids_change_nothing(pair, out):
    compare(*pair, out=out)
    with rasterio.open(pair[1]) as dataset:
        dataset.stats()
    shutil.copy(pair[1], f"{pair[1]}.ovr")
    assert Path(f"{pair[1]}.aux.xml").exists()
    compare(*pair, backend := FakeBackend(), out=out)
    assert backend.seen == []


def test_a_file_deep_within_a_vrt_counts_as_the_image(pair, out, tmp_path):
    rasterio.shutil.copy(pair[1], inner := tmp_path / "inner.vrt", driver="VRT")
    (outer := tmp_path / "outer.vrt").write_text(inner.read_text().replace("after.tif", inner.name))
    assert len(compare(pair[0], outer, out=out).changes) == 3
    write_geotiff(pair[1], picture(SHAPE, (10, 10, 10, 10)))
    assert len(compare(pair[0], outer, out=out, overwrite=True).changes) == 1


def test_another_calibration_is_another_model(pair, out):
    compare(*pair, out=out)
    doubter = FakeBackend(calibration=Calibration(weights=(0, 0, 0)))
    with pytest.raises(OutputError, match="differs in the model"):
        compare(*pair, doubter, out=out)
    compare(*pair, doubter, out=out, overwrite=True)
    assert {row["confidence"] for row in read_layer(out / "changes.gpkg", "changes")} == {0.5}


def test_windows_that_one_device_found_are_not_taken_for_another_s(pair, out):
    compare(*pair, out=out)
    on_gpu = Comparer((backend := FakeBackend()).model(), device="cuda")
    with pytest.raises(OutputError, match="--device"):
        on_gpu.compare(*pair, gsd=1, align=False, out=out)
    result = on_gpu.compare(*pair, gsd=1, align=False, out=out, overwrite=True)
    assert backend.seen
    assert result.summary["settings"]["device"] == "cuda"


@pytest.mark.parametrize("through_vrt", [False, True])
def test_an_image_replaced_during_a_run_gives_no_result(pair, out, small_windows, through_vrt):
    after = pair[1]
    if through_vrt:
        rasterio.shutil.copy(pair[1], after := pair[1].with_suffix(".vrt"), driver="VRT")

    def replace_image(task, done, total):
        if (task, done) == ("Finding changes", 1):
            write_geotiff(pair[1], picture(SHAPE))

    with pytest.raises(ImageError, match=r"after\.tif: changed while it was being read"):
        compare(pair[0], after, out=out, progress=replace_image)
    assert contents(out) == {}
    write_geotiff(pair[1], AFTER)
    compare(pair[0], after, backend := FakeBackend(), out=out)
    compare(pair[0], after, unbroken := FakeBackend())
    assert backend.seen == unbroken.seen
