"""The output folder: whose files it holds, and which of them this run may replace."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from terradiff.errors import OutputError
from terradiff.files import unwritable
from terradiff.progress import Progress
from terradiff.survey.journal import Journal, open_journal

JOURNAL = ".terradiff-journal"

SIDECARS = ("-wal", "-shm", ".aux.xml", ".ovr")
"""What a GIS leaves beside a file that it opened. They would corrupt the file's successor."""


@dataclass(frozen=True)
class Request:
    """What a run would put in the folder."""

    recipe: dict[str, Any]
    """Everything that the network's work depends on, under names that a user would know."""
    annotations: dict[str, Any]
    """What alters the files but not that work."""
    files: tuple[str, ...]
    """In the order of writing. The last one marks a finished result."""


@dataclass(frozen=True)
class _State:
    request: Request
    owned: tuple[str, ...] = ()
    """The files that this run or an earlier one wrote or began to write."""
    current: tuple[str, ...] = ()
    """Those that are finished and answer the request."""


class Folder:
    """An output folder that this run has the right to write in."""

    def __init__(self, path: Path, journal: Journal, state: _State) -> None:
        self.path = path
        self.journal = journal
        self._state = state

    def publish(self, write: Callable[[Path], None], progress: Progress) -> None:
        """Write the missing files. A finished one stays, as the user may have edited it."""
        files, current = self._state.request.files, self._state.current
        stale = [name for name in self._state.owned if name not in current]
        missing = [name for name in files if name not in current or not (self.path / name).exists()]
        for name in reversed([*stale, *missing]):
            self._remove(name)
        self._save(owned=tuple(dict.fromkeys([*current, *files])))
        for done, name in enumerate(missing):
            progress("Writing files", done, len(missing))
            write(self.path / name)
            self._save(current=tuple(dict.fromkeys([*self._state.current, name])))
        progress("Writing files", len(missing), len(missing))

    def _save(self, **changes: Any) -> None:
        self._state = replace(self._state, **changes)
        self.journal.put("state", self._state)

    def _remove(self, name: str) -> None:
        for suffix in ("", *SIDECARS):
            # The name comes from a file on disk, so it is not trusted to stay within the folder.
            path = self.path / Path(name + suffix).name
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise unwritable(path, error) from error


@contextmanager
def claim_folder(
    path: Path, request: Request, inputs: Sequence[Path], overwrite: bool
) -> Iterator[Folder]:
    """Take the folder for one run, or refuse before anything in it is touched."""
    for source in inputs:
        if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
            raise OutputError(
                path,
                f"lies within {source}, whose images are all read as tiles",
                "choose a folder outside it",
            )
    if not (path / JOURNAL).exists():
        _check_files(path, _State(request), inputs, overwrite)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise OutputError(path, "is a file", "give --out a folder") from None
    except OSError as error:
        raise unwritable(path, error) from error

    with open_journal(path / JOURNAL) as journal:
        earlier = journal.get("state", _State) or _State(request)
        if not overwrite:
            _check_same(path, earlier.request, request)
        state = _State(request, earlier.owned, () if overwrite else earlier.current)
        _check_files(path, state, inputs, overwrite)
        if earlier.request.recipe == request.recipe:
            journal.put("state", state)
        else:
            journal.restart("state", state)
        yield Folder(path, journal, state)


def _check_same(path: Path, earlier: Request, request: Request) -> None:
    old: Mapping[str, Any] = earlier.recipe | earlier.annotations
    new: Mapping[str, Any] = request.recipe | request.annotations
    if differing := [name for name in new if new[name] != old.get(name)]:
        raise OutputError(
            path,
            f"holds another comparison, which differs in {', '.join(differing)}",
            "choose another folder, or add --overwrite to replace it",
        )


def _check_files(path: Path, state: _State, inputs: Sequence[Path], overwrite: bool) -> None:
    for name in (*state.request.files, *state.owned):
        file = path / name
        if not file.exists():
            continue
        if any(file.samefile(source) for source in inputs if source.exists()):
            raise OutputError(file, "is an input, and would be replaced", "choose another folder")
        if name not in state.owned and not overwrite:
            raise OutputError(
                file, "already exists", "choose another folder, or add --overwrite to replace it"
            )
