"""The result that the server has open. It follows the folder when ``compare`` rewrites that."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from terradiff.review.exports import REPORT, rewrite_report
from terradiff.review.reopen import Moved
from terradiff.review.session import Session
from terradiff.review.stored import SUMMARY
from terradiff.review.web.tiles import Tiles


@dataclass
class Edition:
    """One run's result."""

    name: str
    """Differs between runs, so that a page can tell that it is out of date."""
    session: Session
    tiles: Tiles
    reported: int = 0
    """The revision of the decisions that the report is known to show."""


class Desk:
    def __init__(self, folder: Path, moved: Moved | None = None) -> None:
        self.folder, self._moved = folder, moved
        self._opening, self._reporting = threading.Lock(), threading.Lock()
        self._edition = self._open()

    def edition(self) -> Edition:
        with self._opening:
            if self._stamp() not in ("", self._edition.name):
                old, self._edition = self._edition, self._open()
                old.session.close()
            return self._edition

    def report(self) -> Path:
        """``report.html``, brought up to date with the decisions."""
        with self._reporting:
            edition, path = self.edition(), self.folder / REPORT
            revision = edition.session.store.revision()
            is_finished = self._stamp() == edition.name
            if is_finished and (revision != edition.reported or not path.exists()):
                rewrite_report(edition.session)
                edition.reported = revision
            return path

    def close(self) -> None:
        try:
            self.report()
        finally:
            self._edition.session.close()

    def _open(self) -> Edition:
        stamp = self._stamp()
        session = Session(self.folder, self._moved)
        return Edition(stamp, session, Tiles(session.result))

    def _stamp(self) -> str:
        """Empty while a comparison is writing, as the summary is then missing."""
        with suppress(OSError):
            return f"{(self.folder / SUMMARY).stat().st_mtime_ns:x}"
        return ""
