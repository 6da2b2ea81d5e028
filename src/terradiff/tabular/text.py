"""Reading the small files that users write: tables, lists and manifests."""

import locale
from pathlib import Path

import chardet

from terradiff.errors import DatasetError

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Given more to choose from, a few accents fit several. The last is the one that Excel uses here.
_ENCODINGS = [*_UNICODE, "cp1252", "cp1251", "cp932", "gb18030", locale.getencoding()]


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error


def read_text(path: Path) -> str:
    content = read_bytes(path)
    return content.decode(encoding_of(content, path))


def encoding_of(content: bytes, source: Path | str) -> str:
    """The encoding in which the text was saved."""
    guess = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    try:
        content.decode(encoding := guess["encoding"] or "")
    except (LookupError, UnicodeError):
        raise DatasetError(source, "is not text in a known encoding", "save it as UTF-8") from None
    return encoding


def unreadable(path: Path, error: OSError) -> DatasetError:
    return DatasetError(
        path, f"cannot be read ({error.strerror})", "check the path and its permissions"
    )
