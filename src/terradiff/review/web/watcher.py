"""The result that the server has open. It follows the folder when ``compare`` rewrites that."""

import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter
from starlette.requests import Request

from terradiff.formats.assessment import ASSESSMENT
from terradiff.formats.writer import REPORT, SUMMARY
from terradiff.review.session import Moved, Session
from terradiff.review.web.documents import describe_result
from terradiff.review.web.tiles import Tiles
from terradiff.storage.documents import Document
from terradiff.storage.files import stamp_of


@dataclass
class OpenResult:
    """One run's result."""

    edition: str
    """Differs between runs, so that a page can tell that it is out of date."""
    session: Session
    tiles: Tiles
    reported: tuple[int, object] = (0, None)
    """Which revision of the decisions, and which assessment, the report is known to show."""

    @cached_property
    def description(self) -> bytes:
        """As JSON, made once: a county's is 10 MB."""
        document = describe_result(self.session, self.tiles.steps) | {"edition": self.edition}
        return TypeAdapter(Document).dump_json(document)


class Watcher:
    def __init__(self, folder: Path, moved: Moved | None = None) -> None:
        self.folder, self._moved = folder, moved
        self._opening, self._reporting = threading.Lock(), threading.Lock()
        self._open_result = self._open()

    def current(self) -> OpenResult:
        with self._opening:
            if self._stamp() not in ("", self._open_result.edition):
                old, self._open_result = self._open_result, self._open()
                old.session.close()
            return self._open_result

    def report(self) -> Path:
        """``report.html``, brought up to date with the decisions and the assessment."""
        with self._reporting:
            current, path = self.current(), self.folder / REPORT
            revision = current.session.store.revision(), stamp_of(self.folder / ASSESSMENT)
            is_finished = self._stamp() == current.edition
            if is_finished and (revision != current.reported or not path.exists()):
                current.session.rewrite_report()
                current.reported = revision
            return path

    def close(self) -> None:
        try:
            self.report()
        finally:
            self._open_result.session.close()

    def _open(self) -> OpenResult:
        stamp = self._stamp()
        session = Session(self.folder, self._moved)
        return OpenResult(stamp, session, Tiles(session))

    def _stamp(self) -> str:
        """Empty while a comparison is writing, as the summary is then missing."""
        stamp = stamp_of(self.folder / SUMMARY)
        return f"{stamp[1]:x}" if stamp else ""


def watcher_of(request: Request) -> Watcher:
    """That of the comparison below whose address the request lies."""
    return request.app.state.comparisons.watcher(request.path_params.get("key"))
