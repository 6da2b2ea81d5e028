import json

import pytest

import terradiff
from terradiff.errors import DatasetError
from terradiff.review.corrections import export_corrections
from tests.review.results import HALL, MISSED, SHAPE, id_of, pairs_in, pixels
from tests.survey.fakes import GROUND, ROOF, read_layer


def test_masks_hold_what_was_accepted_or_drawn_and_nothing_rejected(session, cli):
    session.judge("reject", [id_of(session, HALL)])
    session.draw(pixels((100, 60, 10, 15)), "built", "building")
    session.check(pixels((0, 0, *SHAPE)))
    exported = export_corrections(session)
    pairs = pairs_in(exported.path)
    assert exported.pairs == len(pairs)
    assert sum(int(mask.sum()) for *_, mask in pairs.values()) == 150 + 120 + 36 + 100
    assert json.loads(cli("audit", exported.path, "--json").stdout)["problems"] == []


def test_every_mask_shows_something_built_so_a_removal_has_its_dates_swapped(session):
    session.check(pixels((0, 160, 160, 128)))
    pairs = pairs_in(export_corrections(session).path)
    for name, area in (("1_r0_c160_built.png", 156), ("1_r0_c160_removed.png", 100)):
        before, after, mask = pairs[name]
        assert mask.sum() == area
        assert (before[mask > 0] == GROUND).all()
        assert (after[mask > 0] == ROOF).all()
        assert (before[mask == 0] == after[mask == 0]).all()


def test_a_corrected_direction_turns_the_dates_round_and_kind_and_note_go_along(session):
    session.relabel(id_of(session, HALL), "removed", "demolition")
    session.note(id_of(session, HALL), "burnt down")
    session.check(pixels((0, 0, 64, 128)))
    path = export_corrections(session).path
    (row,) = read_layer(path / "objects.gpkg", "changes")
    assert (row["direction"], row["kind"], row["note"]) == ("removed", "demolition", "burnt down")
    before, after, mask = pairs_in(path)["1_r0_c0_removed.png"]
    assert (mask.sum(), tuple(before[30, 30]), tuple(after[30, 30])) == (400, ROOF, GROUND)


def test_ground_that_was_not_checked_is_black(session):
    session.check(pixels((0, 0, 60, 100)))
    session.uncheck(pixels((0, 50, 30, 50)))
    pairs = pairs_in(export_corrections(session).path).values()
    for date in (0, 1):
        assert sum(pair[date].any(axis=2).sum() for pair in pairs) == 60 * 100 - 30 * 50


def test_an_earlier_export_is_never_replaced(session):
    session.check(pixels((0, 0, 100, 100)))
    first = export_corrections(session).path
    (first / "dataset.toml").write_text("edited")
    assert (first.name, export_corrections(session).path.name) == ("corrections", "corrections-2")
    assert (first / "dataset.toml").read_text() == "edited"


def test_too_little_checked_ground_is_refused(session, folder):
    with pytest.raises(DatasetError, match="is empty"):
        export_corrections(session)
    session.check(pixels(MISSED))
    with pytest.raises(DatasetError, match="too small"):
        export_corrections(session)
    assert not (folder / "corrections").exists()


def test_train_takes_the_export_as_it_is(session, cli, tmp_path):
    session.check(pixels((0, 0, 64, 128)))
    dataset, run = export_corrections(session).path, tmp_path / "run"
    (config := tmp_path / "short.toml").write_text("masks = {epochs = 1, batch = 1}")
    done = cli("train", dataset, "--from", "1m", "--gsd", 1, "--config", config, "--out", run)
    assert (done.status, done.stderr) == (0, "")
    assert terradiff.load(run).sha256 != terradiff.load("1m").sha256
