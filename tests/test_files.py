"""Writing on Windows, where other programs hold new files for a moment."""

from pathlib import Path

import pytest

from terradiff.errors import OutputError
from terradiff.storage import files


@pytest.fixture
def refusals(monkeypatch):
    """Windows' errors, with which the next renames fail."""
    errors = []

    def refusing(rename):
        def attempt(path, target):
            if errors:
                error = PermissionError("held")
                error.winerror = errors.pop()
                raise error
            return rename(path, target)

        return attempt

    monkeypatch.setattr(files, "_PAUSES", (0, 0))
    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, refusing(getattr(Path, name)))
    return errors


def test_a_file_or_a_folder_that_is_held_for_a_moment_is_replaced(tmp_path, refusals):
    with files.atomic_folder(tmp_path / "model") as scratch:
        refusals += [5, 32]
        files.write_text(scratch / "a.txt", "new")
        refusals += [5, 5]
    assert (tmp_path / "model" / "a.txt").read_text() == "new"


def test_a_file_that_stays_open_is_kept_and_named(tmp_path, refusals):
    files.write_text(tmp_path / "a.txt", "old")
    refusals += [32] * 3
    with pytest.raises(OutputError, match="is open in another program"):
        files.write_text(tmp_path / "a.txt", "new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
