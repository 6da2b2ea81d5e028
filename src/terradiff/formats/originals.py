"""The copies that a result's folder keeps, so that its own files can follow a review."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from terradiff.storage.files import copy_file, remove_file
from terradiff.storage.ledger import Ledger

MODEL_MAP = "model-map"
"""The folder of the model's own layers, mask and summary, once a review has amended those."""


def as_written(path: Path) -> Path:
    """A hidden twin of a GeoPackage as terradiff last saw it. What differs is the user's edits."""
    return path.with_name(f".terradiff-journal.{path.name}")


def original(path: Path) -> Path:
    """Where the model's own version of a result's file is."""
    copies = path.parent / MODEL_MAP / path.name, as_written(path)
    return next((copy for copy in copies if copy.exists()), path)


def keep_originals(paths: Sequence[Path], ledger: Ledger) -> None:
    for path in paths:
        if not (kept := path.parent / MODEL_MAP / path.name).exists() and original(path).exists():
            copy_file(original(path), kept)
            ledger.note(f"{MODEL_MAP}/{path.name}", shows=ledger.shows)


def drop_originals(paths: Sequence[Path], ledger: Ledger) -> None:
    for path in paths:
        kept = path.parent / MODEL_MAP / path.name
        ledger.spare(f"{MODEL_MAP}/{path.name}")
        remove_file(kept)
        remove_file(as_written(path))
        with suppress(OSError):
            kept.parent.rmdir()
