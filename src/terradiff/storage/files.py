"""Writing files whole or not at all, and telling whether a file is still the same."""

import hashlib
import json
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from terradiff.errors import ImageError, OutputError

_SIDECARS = ("-wal", "-shm", ".aux.xml", ".ovr")
"""What a GIS leaves beside a file that it opened. They would corrupt the file's successor."""

_ACCESS_DENIED, _SHARING_VIOLATION = 5, 32
"""Windows' errors for a file that another program has open."""
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.5)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes ``path`` if the block succeeds."""
    scratch = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.unlink(missing_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        require_closed(path)
        _remove_sidecars(path)
        _patiently(scratch.replace, path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder, which replaces the folder ``path`` if the block succeeds."""
    scratch, old = (path.with_name(f".{path.name}.{role}") for role in ("partial", "old"))
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        yield scratch
        if path.exists():
            shutil.rmtree(old, ignore_errors=True)
            _patiently(path.rename, old)
        _patiently(scratch.rename, path)
        shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_file(path: Path) -> None:
    """Remove a file, if it is there, with what a GIS left beside it."""
    try:
        _patiently(partial(Path.unlink, missing_ok=True), path)
        _remove_sidecars(path)
    except OSError as error:
        raise unwritable(path, error) from error


def _patiently(action: Callable[[Path], object], path: Path) -> None:
    """On Windows, virus scanners, the indexer and OneDrive hold new files for a moment."""
    for pause in (*_PAUSES, None):
        try:
            action(path)
            return
        except OSError as error:
            is_held = getattr(error, "winerror", None) in (_ACCESS_DENIED, _SHARING_VIOLATION)
            if pause is None or not is_held:
                raise
            time.sleep(pause)


def _remove_sidecars(path: Path) -> None:
    for suffix in _SIDECARS:
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def require_closed(path: Path) -> None:
    """Refuse to replace a file that another program has open, where that can be told."""
    if not path.is_file():
        return
    try:
        if os.name == "nt":  # Windows lets nobody rename an open file, even to its own name.
            _patiently(path.rename, path)
        # Elsewhere the file could be replaced, and the edits that QGIS then saves would be lost.
        if path.with_name(f"{path.name}-wal").exists():
            with closing(sqlite3.connect(path, timeout=0)) as database:
                database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    except OSError as error:
        raise unwritable(path, error) from error
    except sqlite3.Error as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise _open_elsewhere(path) from error


def _open_elsewhere(path: Path) -> OutputError:
    return OutputError(
        path,
        "is open in another program, such as QGIS or Excel",
        "close it there and run the command again, or choose another --out",
    )


def unwritable(path: Path, error: Exception) -> OutputError:
    if getattr(error, "winerror", None) == _SHARING_VIOLATION:
        return _open_elsewhere(path)
    reason = getattr(error, "strerror", None) or error
    return OutputError(
        path,
        f"cannot be written ({reason})",
        "free some disk space or choose a folder that you can write to, then run the command again",
    )


def copy_file(source: Path, target: Path) -> None:
    """With its time, by which a run is known."""
    with atomic_path(target) as scratch:
        shutil.copyfile(source, scratch)
        with suppress(OSError):  # Some shared drives refuse.
            shutil.copystat(source, scratch)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, document: object) -> None:
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        json.dump(document, file, indent=2, ensure_ascii=False, allow_nan=False)
        file.write("\n")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp_of(path: Path) -> tuple[int, int] | None:
    """What changes when a file is rewritten: its size and its time. None if it is gone."""
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


def require_unchanged(path: Path, stamp: tuple[int, int] | None) -> None:
    if stamp_of(path) != stamp:
        raise changed_while_read(path)


def changed_while_read(name: Path | str) -> ImageError:
    return ImageError(
        name,
        "changed while it was being read",
        "let whatever writes it finish, then run the command again",
    )
