"""Reading the small files that users write: tables, lists and manifests."""

import gzip
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import chardet

from terradiff.errors import DatasetError
from terradiff.notices import Notice, warn_of


def suffix_of(path: Path) -> str:
    """In lower case, and before any ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    """A ``.gz`` file is unpacked."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error
    try:
        return gzip.decompress(content) if path.suffix.lower() == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        raise DatasetError(path, "is not a whole gzip file", "download it again") from error


def read_text(path: Path) -> str:
    encoding, notices = encoding_of(content := read_bytes(path), path)
    warn_of_encoding(notices)
    return content.decode(encoding)


def warn_of_encoding(notices: Iterable[Notice]) -> None:
    """For a file that ``--encoding`` does not reach."""
    warn_of(replace(each, advice="If that is wrong, save it as UTF-8.") for each in notices)


def encoding_of(content: bytes, source: Path, asked: str | None = None) -> tuple[str, list[Notice]]:
    """With a notice, if it is a guess. ``asked`` overrules a guess; Unicode shows itself."""
    found = chardet.detect(content, max_bytes=len(content) + 1)["encoding"] or ""
    is_unicode = found.lower().startswith("utf")
    encoding = asked if asked and not is_unicode else found
    try:
        content.decode(encoding)
    except (LookupError, UnicodeError):
        cause = f"is not text in {asked or 'a known encoding'}"
        raise DatasetError(source, cause, "save it as UTF-8, or name its --encoding") from None
    if asked or is_unicode or content.isascii():
        return encoding, []
    finding = f"The text of {source.name} is taken to be in the encoding {encoding}."
    return encoding, [Notice("encoding", finding, "If names look wrong, give another --encoding.")]


def unreadable(path: Path, error: OSError) -> DatasetError:
    return DatasetError(
        path, f"cannot be read ({error.strerror})", "check the path and its permissions"
    )
