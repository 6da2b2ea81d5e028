"""The result that the server has open. It follows its folder, and the folder follows it."""

import threading
import warnings
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter
from starlette.requests import Request

from terradiff.decisions.folder import OUT_OF_DATE
from terradiff.errors import OutputError, TerradiffError, TerradiffWarning
from terradiff.formats.originals import original
from terradiff.formats.writer import SUMMARY
from terradiff.review.session import Moved, Session
from terradiff.review.web.documents import describe_result
from terradiff.review.web.tiles import Tiles
from terradiff.storage.documents import Document
from terradiff.storage.files import stamp_of

QUIET_SECONDS = 5
"""How long after the last decision the files are rewritten, which takes a county a while."""


class PageSession(Session):
    """One run's result, with what the page shows of it."""

    def __init__(self, folder: Path, moved: Moved | None, edition: str) -> None:
        super().__init__(folder, moved)
        self.tiles = Tiles(self)
        self.edition = edition
        """Differs between runs, so that a page can tell that it is out of date."""

    @cached_property
    def description(self) -> bytes:
        """As JSON, made once: a county's is 10 MB."""
        document = describe_result(self, self.tiles.steps) | {"edition": self.edition}
        return TypeAdapter(Document).dump_json(document)


class Watcher:
    def __init__(self, folder: Path, moved: Moved | None = None) -> None:
        self.folder, self._moved = folder, moved
        self._opening, self.writing = threading.Lock(), threading.Lock()
        self._session = PageSession(folder, moved, self._stamp())
        self.trouble = ""
        """Why the files do not show the latest decisions, if they cannot be made to."""
        self._timer: threading.Timer | None = None
        self._layers_seen: object = None
        self.look_for_edits()

    def current(self) -> PageSession:
        with self._opening:
            if (stamp := self._stamp()) not in ("", self._session.edition):
                old, self._session = self._session, PageSession(self.folder, self._moved, stamp)
                old.close()
            return self._session

    def look_for_edits(self) -> None:
        """Take in what a GIS has saved. While the files are being written, that is seen to."""
        name = self._session.result.provenance.geopackage
        stamps = [stamp_of(self.folder / f"{name}{end}") for end in ("", "-wal")]
        if stamps != self._layers_seen and self.writing.acquire(blocking=False):
            try:
                self._layers_seen = stamps
                self.current().files.take_edits()
            except OutputError as error:
                self.trouble = f"{OUT_OF_DATE} {error}"
            finally:
                self.writing.release()
            self.follow_soon()

    def follow(self) -> None:
        """Bring the folder's files up to date with the decisions and the assessment."""
        with self.writing:
            try:
                current = self.current()
                if self._stamp() == current.edition:
                    current.files.follow(current.scene)
                self.trouble = ""
            except TerradiffError as error:
                self.trouble = f"{OUT_OF_DATE} {error}"

    def follow_soon(self) -> None:
        with self._opening:
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(QUIET_SECONDS, self.follow)
            self._timer.daemon = True
            self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self.follow()
        self._session.close()
        if self.trouble:
            warnings.warn(self.trouble, TerradiffWarning, stacklevel=1)

    def _stamp(self) -> str:
        """Empty while a comparison is writing, as the summary is then missing."""
        stamp = stamp_of(path := self.folder / SUMMARY) and stamp_of(original(path))
        return f"{stamp[1]:x}" if stamp else ""


def watcher_of(request: Request) -> Watcher:
    """That of the comparison below whose address the request lies."""
    return request.app.state.comparisons.watcher(request.path_params["key"])


def session_of(request: Request) -> PageSession:
    return watcher_of(request).current()
