"""One truth: every reader and every file shows the result as reviewed."""

import csv
import json
import sqlite3
from contextlib import closing

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely

import terradiff
from terradiff.review.session import Session
from tests.review.results import HALL, HOUSE, MISSED, SHAPE, copy_of, id_of, make_result, pixels
from tests.survey.fakes import UTM, compare, map_box, picture, read_layer

EDITED = r"was edited\. That version is kept"


def make(tmp_path, **options):
    (permits := tmp_path / "permits.csv").write_text("name\n=East <b>ward</b>\n")
    return make_result(tmp_path, permits=permits, csv=True, **options)


@pytest.fixture
def folder(tmp_path):
    return copy_of(make, tmp_path)


@pytest.fixture
def session(folder):
    with closing(Session(folder)) as opened:
        yield opened


def areas(changes):
    return sorted(each.area_m2 for each in changes)


def on_disk(folder):
    """The areas in the layer, the leads, the count of built, and the mask's changed pixels."""
    with rasterio.open(folder / "mask.tif") as mask:
        changed = mask.read(1).sum()
    leads = csv.DictReader((folder / "unexplained.csv").read_text("utf-8-sig").splitlines())
    return (
        sorted(row["area_m2"] for row in read_layer(folder / "changes.gpkg", "changes")),
        [row["name"] for row in leads],
        json.loads((folder / "summary.json").read_bytes())["counts"]["built"],
        changed,
    )


AS_FOUND, WITHOUT_HALL = ([36, 100, 120, 400], ["West"], 3, 656), ([36, 100, 120], [], 2, 256)


def edit_in_gis(folder, change):
    """``change`` is given the rows by their areas."""
    rows = {row["area_m2"]: row for row in read_layer(folder / "changes.gpkg", "changes")}
    change(rows)
    names = ["id", "class", "direction", "kind", "note"]
    columns = [np.array([row.get(name) for row in rows.values()], object) for name in names]
    outlines = shapely.to_wkb([row["geometry"].reverse() for row in rows.values()])
    place = {"layer": "changes", "geometry_type": "Polygon", "crs": UTM}
    pyogrio.raw.write(folder / "changes.gpkg", outlines, columns, names, **place)


def test_the_files_follow_a_decision_an_overwrite_and_an_undo(session, folder, tmp_path):
    session.judge("reject", [id_of(session, HALL)])
    assert areas(terradiff.open(folder).changes) == WITHOUT_HALL[0]
    session.files.follow()
    assert on_disk(folder) == WITHOUT_HALL
    make(tmp_path, overwrite=True, seed=1)
    assert on_disk(folder) == WITHOUT_HALL
    assert "1 rejected" in (folder / "report.html").read_text("utf-8")
    own = terradiff.open(folder, reviewed=False)
    assert (areas(own.changes), own.mask.sum()) == (AS_FOUND[0], 656)
    assert len(read_layer(folder / "model-map/changes.gpkg", "changes")) == 4
    session.store.undo(1)
    session.files.follow()
    assert on_disk(folder) == AS_FOUND
    assert not list(folder.rglob("*-edited*"))


def test_a_saved_copy_has_the_review_and_the_models_map(session, folder, tmp_path):
    session.judge("reject", [id_of(session, HALL)])
    session.draw(pixels(MISSED), "built", "building")
    terradiff.open(folder).save(copy := tmp_path / "copy")
    assert on_disk(copy) == ([36, 100, 120, 150], ["West"], 3, 406)
    assert terradiff.open(copy).changes == terradiff.open(folder).changes
    assert areas(terradiff.open(copy, reviewed=False).changes) == AS_FOUND[0]


def test_the_mask_of_plain_images_follows_in_their_own_pixels(tmp_path):
    images = {"before": picture(SHAPE), "after": picture(SHAPE, HALL, HOUSE)}
    found = compare(*images.values(), gsd=0.5, out=tmp_path)
    with closing(Session(tmp_path, images)) as session:
        session.judge("reject", [max(found.changes, key=lambda each: each.area_m2).id])
    mask = terradiff.open(tmp_path).mask
    assert (mask[:60].sum(), mask.sum()) == (0, found.mask[60:].sum())


def test_edits_in_a_gis_are_decisions_and_outlast_an_overwrite(folder, tmp_path):
    def edit(rows):
        del rows[36]
        rows[400]["geometry"] = map_box(20, 20, 20, 25)
        rows[120] |= {"direction": "Demolished", "note": "seen"}
        rows[150] = {"geometry": map_box(*MISSED)}

    edit_in_gis(folder, edit)
    expected = {
        100: ("unreviewed", "removed", None),
        120: ("unreviewed", "removed", "seen"),
        150: ("drawn", "built", None),
        500: ("drawn", "built", None),
    }
    for _ in range(2):
        result = terradiff.open(folder)
        assert {c.area_m2: (c.status, c.direction, c.note) for c in result.changes} == expected
        assert areas(result.review.rejected) == [36]
        assert areas(terradiff.open(folder, reviewed=False).changes) == AS_FOUND[0]
        if not (folder / "changes-edited.gpkg").exists():
            with pytest.warns(terradiff.TerradiffWarning, match=EDITED):
                make(tmp_path, overwrite=True)
    assert on_disk(folder)[0] == list(expected)
    edit_in_gis(folder, lambda rows: rows.pop(150))
    assert areas(terradiff.open(folder).changes) == [100, 120, 500]


@pytest.mark.filterwarnings(f"ignore:.*{EDITED}")
def test_a_file_that_is_open_in_a_gis_holds_up_no_other_and_undoes_nothing(session, folder):
    with closing(sqlite3.connect(folder / "changes.gpkg")) as gis:
        gis.executescript("PRAGMA journal_mode = WAL; SELECT * FROM changes")
        session.judge("reject", [id_of(session, HALL)])
        gis.executescript("DELETE FROM changes WHERE area_m2 = 36")
        with pytest.raises(terradiff.OutputError, match="is open in another program"):
            session.files.follow()
        assert on_disk(folder)[1:3] == ([], 1)
    session.files.follow()
    assert on_disk(folder)[0] == [100, 120]
    assert len(session.state().history.done) == 2


def test_a_word_that_is_no_direction_is_refused(folder):
    edit_in_gis(folder, lambda rows: rows[400].update(direction="maybe"))
    with pytest.raises(terradiff.OutputError, match=r"changes\.gpkg: .* the direction maybe"):
        terradiff.open(folder)


@pytest.mark.parametrize("replacer", ["review", "overwrite"])
def test_an_edited_table_is_not_replaced_without_a_copy(session, folder, tmp_path, replacer):
    (folder / "unexplained.csv").write_text("my notes")
    session.judge("reject", [id_of(session, HALL)])
    with pytest.warns(terradiff.TerradiffWarning, match=EDITED):
        session.files.follow() if replacer == "review" else make(tmp_path, overwrite=True)
    assert [file.read_text() for file in folder.glob("*-edited*")] == ["my notes"]


def test_a_drive_on_which_sqlite_cannot_lock_serves_all_the_same(session, folder, tmp_path):
    """There a database answers as if another program held it, which this one does."""
    session.judge("reject", [id_of(session, HALL)])
    with (
        closing(sqlite3.connect(folder / "review.sqlite")) as log,
        closing(sqlite3.connect(folder / ".terradiff-journal")) as journal,
    ):
        for database in (log, journal):
            database.execute("BEGIN EXCLUSIVE")
        session.judge("reject", [id_of(session, HOUSE)])
        make(tmp_path, overwrite=True)
    assert on_disk(folder)[0] == [36, 100]
