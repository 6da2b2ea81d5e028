import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from shapely import box

from terradiff.decisions.log import Decision, DecisionStore, Label
from terradiff.errors import OutputError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "review.sqlite"


def caption(text):
    return Decision("caption", box(0, 0, 1, 1), text=text)


def captions(store):
    return [decision.text for decision in store.history().decisions]


def test_a_decision_comes_back_whole_in_another_store(path):
    DecisionStore(path, "pair").add([Decision("reject", box(1, 2, 3, 4), "road", "removed", 0.25)])
    (found,) = DecisionStore(path, "pair").history().decisions
    assert (found.kind, found.class_name, found.direction) == ("reject", "road", "removed")
    assert (found.confidence, found.geometry.bounds) == (0.25, (1, 2, 3, 4))


def test_undo_takes_back_a_whole_action_once(path):
    store = DecisionStore(path, "pair")
    store.add([caption("'); DROP TABLE decisions; --")])
    store.add([caption("b"), caption("c")])
    last = max(store.history().done)
    store.undo(last)
    store.undo(last)
    assert captions(store) == ["'); DROP TABLE decisions; --"]
    assert store.revision() == 3


def test_what_was_undone_can_be_redone_until_a_new_action(path):
    store = DecisionStore(path, "pair")
    for text in "abc":
        store.add([caption(text)], Label(words=f"Wrote {text}"))
    store.undo(3)
    store.undo(2)
    assert [label.words for label in store.history().undone.values()] == ["Wrote c", "Wrote b"]
    store.redo(2)
    assert (captions(store), list(store.history().undone)) == (["a", "b"], [3])
    store.add([caption("d")])
    assert (captions(store), store.history().undone, store.revision()) == (["a", "b", "d"], {}, 7)


def test_reading_makes_no_file(path):
    assert DecisionStore(path, "pair").history().decisions == []
    assert not path.exists()


@pytest.mark.parametrize("name", ["district", "plain"])
def test_a_file_of_version_1_is_read_as_it_is_and_migrated_whole_by_a_write(path, name):
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored/release-0.2.0.zip") as stored:
        path.write_bytes(content := stored.read(f"{name}/review.sqlite"))

    def query(statement):
        with closing(sqlite3.connect(path)) as database:
            return database.execute(statement).fetchall()

    actions, decisions = query("SELECT * FROM actions"), query("SELECT * FROM decisions")
    store = DecisionStore(path, subject := actions[0][1])
    in_force = [action for action, about, _, undone in actions if about == subject and not undone]
    expected = [(row[2], row[3], row[-1]) for row in decisions if row[1] in in_force]
    history = store.history()
    assert [(each.kind, each.wkb, each.text) for each in history.decisions] == expected
    assert history.revision == len(actions) + sum(row[-1] for row in actions)
    assert path.read_bytes() == content

    store.add([caption("new")])
    assert query("PRAGMA user_version") == [(2,)]
    assert query("SELECT * FROM actions")[:-1] == actions
    assert query("SELECT * FROM decisions")[:-1] == [(*row, 0, 1) for row in decisions]
    assert list(DecisionStore(path, subject).history().done)[:-1] == in_force


def test_writers_at_the_same_time_lose_nothing(path):
    def write(name):
        store = DecisionStore(path, "pair")
        for number in range(5):
            store.add([caption(f"{name}{number}")])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, "abc"))
    expected = [f"{name}{number}" for name in "abc" for number in range(5)]
    assert sorted(captions(DecisionStore(path, "pair"))) == expected


def test_decisions_about_other_images_are_kept_apart(path):
    DecisionStore(path, "old").add([caption("a"), caption("b")])
    other = DecisionStore(path, "new")
    other.undo(1)
    history = other.history()
    assert (history.decisions, history.done, history.foreign) == ([], {}, 2)
    assert captions(DecisionStore(path, "old")) == ["a", "b"]


def test_a_newer_file_is_refused(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(OutputError, match="newer release"):
        DecisionStore(path, "pair")


def test_a_damaged_file_is_refused_and_left_alone(path):
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(OutputError, match="is damaged"):
        DecisionStore(path, "pair")
    assert path.read_bytes() == b"not a database" * 100


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE decisions SET geometry = x'0102'",
        "UPDATE decisions SET kind = 'unheard of'",
        "DELETE FROM decisions",
        "DROP TABLE actions",
    ],
)
def test_damage_within_the_file_is_named_and_nothing_is_discarded(path, statement):
    DecisionStore(path, "pair").add([caption("a")])
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)
    content = path.read_bytes()
    with pytest.raises(OutputError, match=r"review\.sqlite: is damaged.*Restore a copy"):
        DecisionStore(path, "pair").history()
    assert path.read_bytes() == content
