"""What the analyst decided, as a log in SQLite that only grows."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import shapely
from shapely import Geometry

from terradiff.errors import OutputError
from terradiff.files import unwritable
from terradiff.survey.features import Direction

FILE_NAME = "review.sqlite"
FORMAT_VERSION = 1

Kind = Literal[
    "accept", "reject", "draw", "erase", "caption", "accept_site", "reject_site", "check", "uncheck"
]

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS actions (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL,
    made_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    undone INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS decisions (
    id INTEGER PRIMARY KEY,
    action INTEGER NOT NULL REFERENCES actions,
    kind TEXT NOT NULL,
    geometry BLOB NOT NULL,
    class TEXT NOT NULL,
    direction TEXT NOT NULL,
    confidence REAL NOT NULL,
    caption TEXT NOT NULL
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True, eq=False)
class Decision:
    """It names a place and never an id, so it outlives the objects of one run."""

    kind: Kind
    geometry: Geometry
    """In the coordinates of the result's layers."""
    class_name: str = ""
    direction: Direction = "built"
    confidence: float = 1.0
    caption: str = ""

    @cached_property
    def wkb(self) -> bytes:
        return shapely.to_wkb(self.geometry)


class History(NamedTuple):
    revision: int
    decisions: list[Decision]
    """Those in force, oldest first."""
    last_action: int | None
    foreign: int
    """How many decisions in the file are about other images."""


class DecisionStore:
    """The decisions about one ``subject``, a pair of images. Processes may share the file.

    An action is all that one key press decided. It is saved, and undone, as a whole.
    """

    def __init__(self, path: Path, subject: str) -> None:
        self._path, self._subject = path, subject
        self._parsed: dict[int, list[Decision]] = {}
        self._last_parsed = 0
        with self._transaction() as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise OutputError(path, "is from a newer release", "upgrade terradiff")
            if version == 0:
                database.executescript(_SCHEMA)

    def add(self, decisions: Sequence[Decision]) -> None:
        """Save one action. It is on disk when this returns."""
        if not decisions:
            return
        with self._transaction() as database:
            added = database.execute("INSERT INTO actions (subject) VALUES (?)", [self._subject])
            rows = [
                (added.lastrowid, d.kind, d.wkb, d.class_name, d.direction, d.confidence, d.caption)
                for d in decisions
            ]
            database.executemany("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)

    def undo(self, action: int) -> None:
        with self._transaction() as database:
            database.execute(
                "UPDATE actions SET undone = 1 WHERE id = ? AND subject = ?",
                [action, self._subject],
            )

    def revision(self) -> int:
        """Grows with each action and each undo."""
        with self._transaction() as database:
            return _revision(database)

    def history(self) -> History:
        with self._transaction() as database:
            database.execute("BEGIN")  # So that the three reads see one state.
            self._parse_new_rows(database)
            actions = database.execute(
                "SELECT id, subject = ? FROM actions WHERE NOT undone ORDER BY id", [self._subject]
            ).fetchall()
            revision = _revision(database)
        own = [action for action, is_own in actions if is_own]
        return History(
            revision,
            decisions=[decision for action in own for decision in self._parsed[action]],
            last_action=own[-1] if own else None,
            foreign=sum(len(self._parsed[action]) for action, is_own in actions if not is_own),
        )

    def _parse_new_rows(self, database: sqlite3.Connection) -> None:
        rows = database.execute(
            "SELECT * FROM decisions WHERE id > ? ORDER BY id", [self._last_parsed]
        )
        for row, action, kind, wkb, *details in rows:
            decision = Decision(kind, shapely.from_wkb(wkb), *details)
            self._parsed.setdefault(action, []).append(decision)
            self._last_parsed = row

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
                yield database
        except sqlite3.Error as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise OutputError(
                    self._path, "is damaged", "restore a copy, or move it away to start afresh"
                ) from error
            raise unwritable(self._path, error) from error


def _revision(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT count(*) + total(undone) FROM actions").fetchone()[0])
