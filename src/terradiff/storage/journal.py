"""A record of finished work, so that the same command goes on from where it stopped."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import ConfigDict, TypeAdapter
from shapely.errors import GEOSException

from terradiff.errors import OutputError
from terradiff.storage.documents import refuse_newer_format
from terradiff.storage.files import unwritable

FORMAT_VERSION = 1


class Journal:
    """Typed values by key, as JSON in SQLite. Each is on disk by the time it is returned."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self._path = connection, path

    def get(self, key: str, kind: Any) -> Any:
        row = self._connection.execute("SELECT value FROM entries WHERE key = ?", [key]).fetchone()
        try:
            return None if row is None else _codec(kind).validate_json(row[0])[0]
        except (ValueError, TypeError, GEOSException) as error:
            raise _damaged(self._path) from error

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


def connect(path: Path | None, **options: Any) -> closing[sqlite3.Connection]:
    """To a file, or else to memory. The caller keeps others out, by a lock on another file.

    SQLite's own locks fail on many network drives, where a database then seems to be in use.
    """
    name = ":memory:" if path is None else quote(os.fsencode(path), safe="")
    return closing(sqlite3.connect(f"file:{name}?nolock=1", uri=True, **options))


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Create or open a journal, in a folder that the caller has claimed."""
    try:
        with connect(path, isolation_level=None) as connection:
            _prepare(connection, path)
            yield Journal(connection, path)
    except sqlite3.Error as error:
        raise (_damaged(path) if is_damage(error) else unwritable(path, error)) from error


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    connection.execute("PRAGMA auto_vacuum = FULL")
    connection.execute("BEGIN EXCLUSIVE")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    refuse_newer_format(path, version, FORMAT_VERSION, OutputError)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    connection.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB)")
    connection.execute("COMMIT")


def damaged_result(path: Path, cause: str) -> OutputError:
    """For a file that the journal's work can replace."""
    remedy = "run terradiff compare again with --overwrite, which keeps your decisions"
    return OutputError(path, cause, remedy)


def _damaged(path: Path) -> OutputError:
    return OutputError(
        path, "is damaged", "delete it and run again with --overwrite, which keeps your decisions"
    )


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file is at fault: it is no database, or its tables or text are not ours."""
    name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"))


@cache
def _codec(kind: Any) -> TypeAdapter[Any]:
    # Pydantic takes no configuration for a dataclass itself, but does for a tuple that holds one.
    config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    return TypeAdapter(tuple[kind], config=config)
