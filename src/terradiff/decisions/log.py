"""What the analyst decided, as a log in SQLite that only grows."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import filelock
import shapely
from shapely import Geometry
from shapely.errors import GEOSException

from terradiff.errors import OutputError
from terradiff.language.kinds import DIRECTIONS, KINDS, Direction
from terradiff.result.features import Change, Site
from terradiff.storage.documents import refuse_newer_format
from terradiff.storage.files import unwritable
from terradiff.storage.journal import connect, is_damage

FILE_NAME = "review.sqlite"

DecisionKind = Literal[
    "accept",
    "reject",
    "replace",
    "draw",
    "erase",
    "relabel",
    "note",
    "caption",
    "accept_site",
    "reject_site",
    "check",
    "uncheck",
]

_MIGRATIONS = (
    """
    CREATE TABLE actions (
        id INTEGER PRIMARY KEY,
        subject TEXT NOT NULL,
        made_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        undone INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE decisions (
        id INTEGER PRIMARY KEY,
        action INTEGER NOT NULL REFERENCES actions,
        kind TEXT NOT NULL,
        geometry BLOB NOT NULL,
        class TEXT NOT NULL,
        direction TEXT NOT NULL,
        confidence REAL NOT NULL,
        caption TEXT NOT NULL
    )
    """,
    # A step is the making, undoing or redoing of an action.
    """
    ALTER TABLE decisions RENAME COLUMN caption TO text;
    ALTER TABLE decisions ADD COLUMN earlier INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE decisions ADD COLUMN later INTEGER NOT NULL DEFAULT 1;
    CREATE TABLE steps (
        id INTEGER PRIMARY KEY,
        action INTEGER NOT NULL REFERENCES actions,
        token TEXT UNIQUE,
        words TEXT NOT NULL DEFAULT ''
    );
    INSERT INTO steps (action)
        SELECT id FROM actions UNION ALL SELECT id FROM actions WHERE undone ORDER BY 1
    """,
)
"""The n-th turns version n - 1 into version n. An empty file is version 0."""

FORMAT_VERSION = len(_MIGRATIONS)


class Span(NamedTuple):
    """Two of a result's dates, counted from 0. Only a timeline has others than the default."""

    earlier: int = 0
    later: int = 1

    @classmethod
    def of(cls, feature: Change | Site, dates: Sequence[str]) -> "Span":
        if feature.last_before is None or feature.first_after is None:
            return cls()
        return cls(dates.index(feature.last_before), dates.index(feature.first_after))

    def overlaps(self, other: "Span") -> bool:
        return self.earlier < other.later and other.earlier < self.later


@dataclass(frozen=True, eq=False)
class Decision:
    """It names a place and never an id, so it outlives the objects of one run."""

    kind: DecisionKind
    geometry: Geometry
    """In the coordinates of the result's layers."""
    class_name: str = ""
    direction: Direction = "built"
    confidence: float = 1.0
    text: str = ""
    """A caption, a note, or else the object's `Kind`."""
    span: Span = Span()  # noqa: RUF009
    """In a timeline, one place may change more than once."""

    @classmethod
    def about(cls, change: Change, kind: DecisionKind, dates: Sequence[str]) -> "Decision":
        facts = change.class_name, change.direction, change.confidence, change.kind or ""
        return cls(kind, change.geometry, *facts, Span.of(change, dates))

    @cached_property
    def wkb(self) -> bytes:
        return shapely.to_wkb(self.geometry)


class Label(NamedTuple):
    """What the page calls a step."""

    token: str | None = None
    """Chosen by the sender, so that a step that is sent again is known."""
    words: str = ""


UNLABELLED = Label()


class History(NamedTuple):
    revision: int
    decisions: list[Decision]
    """Those in force, oldest first."""
    done: dict[int, Label]
    """The actions in force, oldest first."""
    undone: dict[int, Label]
    """The actions that can be redone, the next one last."""
    last_step: Label
    foreign: int
    """How many decisions in the file are about other images."""
    actions: list[list[Decision]]
    """The decisions in force, action by action."""
    ever: list[Decision]
    """All that were made, undone or not, oldest first. So each keeps its place for good."""


class DecisionStore:
    """The decisions about one ``subject``, a pair of images. Processes may share the file.

    An action is all that one key press decided. It is saved, undone and redone as a whole. Reading
    neither makes the file nor changes it: an older one is migrated by the first write.
    """

    def __init__(self, path: Path, subject: str) -> None:
        self._path, self._subject = path, subject
        self._parsed: dict[int, list[Decision]] = {}
        self._last_parsed = 0
        self.revision()  # So that a damaged or newer file is refused now.

    def add(self, decisions: Sequence[Decision], label: Label = UNLABELLED) -> None:
        """Save one action. It is on disk when this returns."""
        if not decisions:
            return
        with self._transaction(writing=True) as database:
            added = database.execute("INSERT INTO actions (subject) VALUES (?)", [self._subject])
            database.executemany(
                "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(added.lastrowid, *_columns(decision)) for decision in decisions],
            )
            database.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?)", [added.lastrowid, *label])

    def undo(self, action: int, label: Label = UNLABELLED) -> None:
        self._set_undone(action, True, label)

    def redo(self, action: int, label: Label = UNLABELLED) -> None:
        self._set_undone(action, False, label)

    def action_of(self, token: str | None) -> int | None:
        """The action that the step with this token was about, if that step is saved."""
        with self._transaction() as database:
            row = database.execute("SELECT action FROM steps WHERE token = ?", [token]).fetchone()
            return row[0] if row else None

    def revision(self) -> int:
        """Grows with each step."""
        with self._transaction() as database:
            return database.execute("SELECT coalesce(max(id), 0) FROM steps").fetchone()[0]

    def history(self) -> History:
        with self._transaction() as database:
            self._parse_new_rows(database)
            steps = database.execute(
                "SELECT action, subject = ?, undone, token, words"
                " FROM steps JOIN actions ON action = actions.id ORDER BY steps.id",
                [self._subject],
            ).fetchall()
            labels, done, undone = dict[int, Label](), set[int](), dict[int, Label]()
            foreign = set[int]()
            for action, is_own, is_undone, *label in steps:
                if not is_undone:
                    (done if is_own else foreign).add(action)
                if is_own and action not in labels:
                    labels[action] = Label(*label)
                    undone.clear()  # A new action ends the chance to redo.
                elif is_own and is_undone:
                    undone[action] = undone.pop(action, labels[action])
            return History(
                revision=len(steps),
                decisions=[each for action in sorted(done) for each in self._parsed[action]],
                done={action: labels[action] for action in sorted(done)},
                undone=undone,
                last_step=Label(*steps[-1][3:]) if steps else UNLABELLED,
                foreign=sum(len(self._parsed[action]) for action in foreign),
                actions=[self._parsed[action] for action in sorted(done)],
                ever=[each for action in sorted(labels) for each in self._parsed[action]],
            )

    def _set_undone(self, action: int, undone: bool, label: Label) -> None:
        with self._transaction(writing=True) as database:
            changed = database.execute(
                "UPDATE actions SET undone = ? WHERE id = ? AND subject = ? AND undone != ?",
                [undone, action, self._subject, undone],
            )
            if changed.rowcount:
                database.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?)", [action, *label])

    def _parse_new_rows(self, database: sqlite3.Connection) -> None:
        rows = database.execute(
            "SELECT * FROM decisions WHERE id > ? ORDER BY id", [self._last_parsed]
        )
        for row, action, kind, wkb, name, direction, confidence, text, *span in rows:
            outline = shapely.from_wkb(wkb)
            decision = Decision(kind, outline, name, direction, confidence, text, Span(*span))
            if kind not in get_args(DecisionKind) or decision.direction not in DIRECTIONS:
                raise self._damaged()
            if kind == "relabel" and decision.text not in ("", *KINDS[decision.direction]):
                raise self._damaged()
            self._parsed.setdefault(action, []).append(decision)
            self._last_parsed = row

    @contextmanager
    def _transaction(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """Over the newest format. To read an older one, a copy in memory is migrated."""
        try:
            with ExitStack() as stack:
                is_stored = writing or self._path.exists()
                if is_stored:
                    stack.enter_context(self._lock(writing))
                database = stack.enter_context(connect(self._path if is_stored else None))
                if not writing and self._version(database) < FORMAT_VERSION:
                    stored, database = database, stack.enter_context(connect(None))
                    stored.backup(database)
                with database:
                    database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                    self._migrate(database)
                    yield database
        except sqlite3.Error as error:
            raise self._damaged() if is_damage(error) else unwritable(self._path, error) from error
        except (GEOSException, KeyError, TypeError, ValueError) as error:
            raise self._damaged() from error

    @contextmanager
    def _lock(self, writing: bool) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                lock = filelock.FileLock(self._path.with_name(f".{self._path.name}.lock"))
                stack.enter_context(lock.acquire(timeout=30, poll_interval=0.002))
            except OSError as error:  # A folder that cannot be written can still be read.
                if writing or isinstance(error, filelock.Timeout):
                    raise unwritable(self._path, error) from error
            yield

    def _migrate(self, database: sqlite3.Connection) -> None:
        for version in range(self._version(database), FORMAT_VERSION):
            # One at a time, because `executescript` would end the transaction.
            for statement in _MIGRATIONS[version].split(";"):
                database.execute(statement)
            database.execute(f"PRAGMA user_version = {version + 1}")

    def _version(self, database: sqlite3.Connection) -> int:
        version = database.execute("PRAGMA user_version").fetchone()[0]
        refuse_newer_format(self._path, version, FORMAT_VERSION, OutputError)
        return version

    def _damaged(self) -> OutputError:
        return OutputError(
            self._path,
            "is damaged, and was left as it is",
            "restore a copy, or move it away to start afresh",
        )


def _columns(each: Decision) -> tuple[object, ...]:
    facts = each.class_name, each.direction, each.confidence, each.text
    return each.kind, each.wkb, *facts, *each.span
