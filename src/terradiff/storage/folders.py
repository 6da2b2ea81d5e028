"""Owning an output folder: one command at a time, and no file replaced unasked."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import filelock

from terradiff.errors import OutputError
from terradiff.storage.files import unwritable

LOCK = ".terradiff-lock"


@contextmanager
def claim_folder(path: Path) -> Iterator[None]:
    """Create the folder, and keep other commands out of it until the block ends.

    The system holds the lock, so a killed command leaves none. A new folder that stays empty is
    removed again.
    """
    is_new, lock = not path.exists(), filelock.FileLock(path / LOCK, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        cause = "another terradiff command is writing here"
        raise OutputError(path, cause, "wait for it, or choose another folder") from None
    except FileExistsError:
        raise OutputError(path, "is a file", "give --out a folder") from None
    except OSError as error:
        raise unwritable(path, error) from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and filelock then removes it.
            (path / LOCK).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                path.rmdir()


def require_free(folder: Path, names: Iterable[str]) -> None:
    if taken := [name for name in names if (folder / name).exists()]:
        remedy = "choose another folder, or add --overwrite"
        raise OutputError(folder, f"already holds {', '.join(taken)}", remedy)


def unused_path(wanted: Path) -> Path:
    """``wanted`` if it is free, else the first with ``-2``, ``-3`` and so on before its suffix."""
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in count(2))
    return next(path for path in numbered if not path.exists()) if wanted.exists() else wanted
