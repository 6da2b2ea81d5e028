"""Reading the small files that describe a dataset."""

from pathlib import Path

import charset_normalizer
from pydantic import ValidationError

from terradiff.datasets.names import some_of
from terradiff.errors import DatasetError

# Given every encoding to choose from, a few accents in English text pass for an obscure one.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932", "gb18030"]


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error


def read_text(path: Path) -> str:
    """A text file, in whatever encoding it was saved."""
    text = charset_normalizer.from_bytes(read_bytes(path), cp_isolation=_ENCODINGS).best()
    if text is None:
        raise DatasetError(path, "is not a text file", "save it as UTF-8 text or CSV")
    return str(text)


def unreadable(path: Path, error: OSError) -> DatasetError:
    return DatasetError(
        path, f"cannot be read ({error.strerror})", "check the path and its permissions"
    )


def faults(error: ValidationError) -> str:
    """Which fields of a document are wrong, and how."""
    return some_of(
        f"{'.'.join(map(str, fault['loc']))} ({fault['msg'].removeprefix('Value error, ')})"
        for fault in error.errors()
    )
