"""A record of finished work, so that the same command goes on from where it stopped."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from terradiff.errors import OutputError
from terradiff.files import unwritable

FORMAT_VERSION = 1


class Journal:
    """Typed values by key, as JSON in SQLite. Each is on disk by the time it is returned."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def __contains__(self, key: str) -> bool:
        return bool(
            self._connection.execute("SELECT 1 FROM entries WHERE key = ?", [key]).fetchone()
        )

    def get(self, key: str, kind: Any) -> Any:
        row = self._connection.execute("SELECT value FROM entries WHERE key = ?", [key]).fetchone()
        return None if row is None else _codec(kind).validate_json(row[0])[0]

    def put(self, key: str, value: object, kind: Any = None) -> None:
        kind = kind or type(value)
        encoded = _codec(kind).dump_json((value,))
        self._connection.execute("REPLACE INTO entries VALUES (?, ?)", [key, encoded])

    def restart(self, key: str, value: object) -> None:
        """Forget everything and store one value, in a single step."""
        with self._connection:
            self._connection.execute("BEGIN")
            self._connection.execute("DELETE FROM entries")
            self.put(key, value)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Create or open a journal, and keep other processes out of it until the block ends."""
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as connection:
            _prepare(connection, path)
            yield Journal(connection)
    except sqlite3.Error as error:
        raise _explain(error, path) from error


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    connection.execute("PRAGMA auto_vacuum = FULL")
    connection.execute("BEGIN EXCLUSIVE")
    if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
        raise OutputError(
            path.parent,
            "holds a result from a newer release of terradiff",
            "upgrade terradiff, or choose another folder",
        )
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    connection.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB)")
    connection.execute("COMMIT")


def _explain(error: sqlite3.Error, path: Path) -> OutputError:
    if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
        return OutputError(
            path.parent,
            "another comparison is writing here",
            "wait for it, or choose another folder",
        )
    if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return OutputError(path, "is damaged", "delete it and run again with --overwrite")
    return unwritable(path, error)


@cache
def _codec(kind: Any) -> TypeAdapter[Any]:
    # Pydantic takes no configuration for a dataclass itself, but does for a tuple that holds one.
    config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    return TypeAdapter(tuple[kind], config=config)
