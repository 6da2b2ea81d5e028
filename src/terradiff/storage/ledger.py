"""What terradiff wrote in a folder, by which a file that the user has changed is known."""

import warnings
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from terradiff.errors import OutputError, TerradiffWarning
from terradiff.storage.documents import refuse_newer_format
from terradiff.storage.files import copy_file, require_closed, sha256_of, stamp_of, write_json
from terradiff.storage.folders import unused_path

LEDGER = ".terradiff-journal.files.json"
FORMAT_VERSION = 1


class _Record(BaseModel):
    format_version: int = FORMAT_VERSION
    hashes: dict[str, str] = {}
    shows: str = ""


class Ledger:
    """For whoever has claimed the folder. Files go by their paths within it."""

    def __init__(self, folder: Path, last: str) -> None:
        """A file with no record counts as changed if it is newer than ``last``, written last."""
        self._folder, self._record = folder, _Record()
        self._finished_at = stamp[1] if (stamp := stamp_of(folder / last)) else 0
        with suppress(OSError, ValidationError):
            self._record = _Record.model_validate_json((folder / LEDGER).read_bytes())
        version = self._record.format_version
        refuse_newer_format(folder / LEDGER, version, FORMAT_VERSION, OutputError)

    @property
    def shows(self) -> str:
        """What the files have been amended to show. Empty while they are as a run wrote them."""
        return self._record.shows

    def is_changed(self, name: str) -> bool:
        path = self._folder / name
        if not path.is_file():
            return False
        if name in self._record.hashes:
            return sha256_of(path) != self._record.hashes[name]
        return path.stat().st_mtime_ns > self._finished_at

    def spare(self, name: str) -> None:
        """Before a file is replaced: keep a copy, if the user has changed it."""
        require_closed(path := self._folder / name)
        if self.is_changed(name):
            copy = unused_path(path.with_stem(f"{path.stem}-edited"))
            copy_file(path, copy)
            self.note(name, shows=self.shows)
            message = f"{path} was edited. That version is kept as {copy.name}."
            warnings.warn(message, TerradiffWarning, stacklevel=2)

    def note(self, *names: str, shows: str) -> None:
        """Record files that were just written."""
        self._record.hashes |= {name: sha256_of(self._folder / name) for name in names}
        self._record.shows = shows
        write_json(self._folder / LEDGER, self._record.model_dump())
