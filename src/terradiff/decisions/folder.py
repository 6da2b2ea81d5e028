"""One truth: a result is read as reviewed, and the files in its folder follow the decisions."""

import sqlite3
import warnings
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from terradiff.decisions.apply import apply_review
from terradiff.decisions.edits import edits_in, may_be_edited
from terradiff.decisions.log import FILE_NAME, DecisionStore, History, Label
from terradiff.decisions.state import Overlay
from terradiff.errors import OutputError, TerradiffError, TerradiffWarning
from terradiff.formats.assessment import ASSESSMENT, read_assessment
from terradiff.formats.folder import AmendedFolder
from terradiff.formats.images import reopen_scene
from terradiff.formats.opening import open_result
from terradiff.formats.originals import MODEL_MAP, as_written, keep_originals
from terradiff.formats.outcomes import OUTCOMES, with_outcomes
from terradiff.formats.rasters import mask_name
from terradiff.formats.writer import CONFIDENCE, GEOPACKAGES, REPORT, SUMMARY, write_result
from terradiff.imagery.scene import Scene
from terradiff.options import PathName
from terradiff.result.result import Result
from terradiff.storage.files import copy_file, sha256_of
from terradiff.storage.folders import claim_folder
from terradiff.storage.journal import damaged_result
from terradiff.storage.ledger import Ledger

OUT_OF_DATE = "The folder's files do not show the latest decisions yet."


class ReviewedFolder:
    """The model's map, ``found``, with what is decided about it in its folder."""

    def __init__(self, path: Path, found: Result) -> None:
        self.path, self.found = path, found
        self.store = DecisionStore(path / FILE_NAME, found.provenance.subject)
        self.overlay = Overlay(found)
        self._layers = path / found.provenance.geopackage

    def history(self) -> History:
        """With any edits from a GIS that are not in the log yet. Nothing is written."""
        history = self.store.history()
        if not may_be_edited(self._layers):
            return history
        state = self.overlay.state(history)
        edits = edits_in(self._layers, self.found, state)
        return history._replace(decisions=[*history.decisions, *edits])

    def applied(self, history: History) -> Result:
        """With the layers and fields of a review, even if nothing is decided."""
        return apply_review(self.found, self.overlay.state(history))

    def reviewed(self, history: History) -> Result:
        """The model's own map, while nothing is decided."""
        return self.applied(history) if history.decisions else self.found

    def with_latest(self, reviewed: Result) -> Result:
        """With the assessment and the outcomes as they are now, and not as they were opened."""
        assessment = read_assessment(self.path, self.found)
        return with_outcomes(replace(reviewed, assessment=assessment), self.path)

    def take_edits(self) -> None:
        """Save the edits from a GIS in the log, as one action."""
        if not may_be_edited(self._layers):
            return
        with claim_folder(self.path), TemporaryDirectory() as scratch:
            # The GIS may go on saving, and each edit must be taken exactly once.
            snapshot = _snapshot(self._layers, Path(scratch, self._layers.name))
            state = self.overlay.state(self.store.history())
            if edits := edits_in(self._layers, self.found, state, snapshot):
                self._keep_originals(Ledger(self.path, SUMMARY))
                self.store.add(edits, Label(words=f"Edited {self._layers.name} in a GIS"))
                copy_file(snapshot, as_written(self._layers))

    def follow(self, scene: Scene | None = None) -> None:
        """Rewrite the files, unless they show the latest decisions, assessment and outcomes."""
        self.take_edits()
        shown = Ledger(self.path, SUMMARY).shows or "0 "  # A run writes them before any decision.
        if shown == self._version() and (self.path / REPORT).exists():
            return
        with claim_folder(self.path):
            ledger = Ledger(self.path, SUMMARY)
            shows, history, names = self._version(), self.store.history(), [REPORT]
            # The files may show decisions that have been undone since.
            if history.decisions or any(
                (self.path / each).exists() for each in (MODEL_MAP, OUTCOMES)
            ):
                self._keep_originals(ledger)
                own = (file.name for file in self.found.files if file.name != CONFIDENCE)
                names = list(dict.fromkeys([*own, REPORT]))
            result = self.with_latest(self.reviewed(history))
            with nullcontext(scene) if scene else reopen_scene(result) as opened:
                write_result(result, opened, AmendedFolder(self.path, names, ledger, shows))

    def follow_or_warn(self, scene: Scene | None = None) -> None:
        """For a command whose own work is saved, whether or not the files can follow."""
        try:
            self.follow(scene)
        except TerradiffError as error:
            warnings.warn(f"{OUT_OF_DATE} {error}", TerradiffWarning, stacklevel=3)

    def _version(self) -> str:
        files = self.path / ASSESSMENT, self.path / OUTCOMES
        hashes = "".join(sha256_of(file) for file in files if file.exists())
        return f"{self.store.revision()} {hashes}"

    def _keep_originals(self, ledger: Ledger) -> None:
        names = self._layers.name, mask_name(self.found.grid), SUMMARY
        keep_originals([self.path / name for name in names], ledger)


def _snapshot(layers: Path, copy: Path) -> Path:
    try:
        with closing(sqlite3.connect(layers)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
            target.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise damaged_result(layers, "cannot be read") from error
    return copy


def take_edits_in(folder: PathName | None) -> None:
    """Before a result is replaced. Of a file whose edits cannot be read, a copy is still kept."""
    if folder is not None and any(may_be_edited(Path(folder, name)) for name in GEOPACKAGES):
        with suppress(OutputError):
            ReviewedFolder(Path(folder), open_result(Path(folder))).take_edits()
