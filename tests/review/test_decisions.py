import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from shapely import box

from terradiff.errors import OutputError
from terradiff.review.decisions import Decision, DecisionStore


@pytest.fixture
def path(tmp_path):
    return tmp_path / "review.sqlite"


def caption(text):
    return Decision("caption", box(0, 0, 1, 1), caption=text)


def captions(store):
    return [decision.caption for decision in store.history().decisions]


def test_a_decision_comes_back_whole_in_another_store(path):
    DecisionStore(path, "pair").add([Decision("reject", box(1, 2, 3, 4), "road", "removed", 0.25)])
    (found,) = DecisionStore(path, "pair").history().decisions
    assert (found.kind, found.class_name, found.direction) == ("reject", "road", "removed")
    assert (found.confidence, found.geometry.bounds) == (0.25, (1, 2, 3, 4))


def test_undo_takes_back_a_whole_action_once(path):
    store = DecisionStore(path, "pair")
    store.add([caption("'); DROP TABLE decisions; --")])
    store.add([caption("b"), caption("c")])
    last = store.history().last_action
    store.undo(last)
    store.undo(last)
    assert captions(store) == ["'); DROP TABLE decisions; --"]
    assert store.revision() == 3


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
    assert other.history()[1:] == ([], None, 2)
    assert captions(DecisionStore(path, "old")) == ["a", "b"]


def test_a_newer_file_is_refused(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(OutputError, match="newer release"):
        DecisionStore(path, "pair")


def test_a_damaged_file_is_refused_and_left_alone(path):
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(OutputError, match="is damaged"):
        DecisionStore(path, "pair")
    assert path.read_bytes() == b"not a database" * 100
