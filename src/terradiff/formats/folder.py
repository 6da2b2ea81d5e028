"""A result's folder: which comparison it holds, and which of its files may be replaced."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from terradiff.errors import OutputError
from terradiff.formats.originals import as_written, drop_originals
from terradiff.imagery.scene import Scene
from terradiff.options import FLAGS, flag_name
from terradiff.progress import Progress
from terradiff.result.provenance import Provenance
from terradiff.storage.files import copy_file, remove_file, require_closed
from terradiff.storage.folders import claim_folder, require_free
from terradiff.storage.journal import Journal, open_journal
from terradiff.storage.ledger import Ledger

JOURNAL = ".terradiff-journal"

_SUBJECTS = {"before": "the earlier image", "after": "the later image", "model": "the model"}


@dataclass(frozen=True)
class _Request:
    """What a run would put in the folder. Its keys are names that a user would know."""

    recipe: dict[str, Any]
    """What the network's work depends on."""
    annotations: dict[str, Any]
    """What alters the files but not that work."""
    files: tuple[str, ...]
    """In the order of writing. The last one marks a finished result."""
    fingerprints: dict[str, str] = field(default_factory=dict)
    release: str = ""


@dataclass(frozen=True)
class _State:
    request: _Request
    owned: tuple[str, ...] = ()
    """The files that this run or an earlier one wrote or began to write."""
    current: tuple[str, ...] = ()
    """Those that are finished and answer the request."""

    @property
    def is_finished(self) -> bool:
        return self.request.files[-1] in self.current


@dataclass
class OutputFolder:
    """A folder that this run has the right to write in."""

    path: Path
    journal: Journal
    _state: _State

    def publish(self, write: Callable[[Path], None], progress: Progress) -> tuple[Path, ...]:
        """Write the missing files. A finished one stays, as the user may have edited it."""
        files, current = self._state.request.files, self._state.current
        stale = [name for name in self._state.owned if name not in current]
        missing = [name for name in files if name not in current or not (self.path / name).exists()]
        # The names come from a file on disk, so they are not trusted to stay within the folder.
        replaced = [self.path / Path(name).name for name in reversed([*stale, *missing])]
        ledger = Ledger(self.path, files[-1])
        for path in replaced:
            ledger.spare(path.name)
        for path in replaced:
            remove_file(path)
        if not current:
            drop_originals(replaced, ledger)
        self._save(owned=tuple(dict.fromkeys([*current, *files])))
        for done, name in enumerate(missing):
            progress("Writing files", done, len(missing))
            _write(self.path / name, write, ledger, shows="")
            self._save(current=tuple(dict.fromkeys([*self._state.current, name])))
        progress("Writing files", len(missing), len(missing))
        return tuple(self.path / name for name in files)

    def require_unwritten(self, differing: str) -> None:
        if self._state.current:
            raise _another_comparison(self.path, differing)

    def forget_work(self) -> None:
        self.journal.restart("state", self._state)

    def _save(self, **changes: Any) -> None:
        self._state = replace(self._state, **changes)
        self.journal.put("state", self._state)


class AmendedFolder(OutputFolder):
    """A finished result's folder, already claimed, of which some files are to be rewritten."""

    def __init__(self, path: Path, names: Sequence[str], ledger: Ledger, shows: str) -> None:
        self.path, self._names, self._ledger, self._shows = path, names, ledger, shows

    def publish(self, write: Callable[[Path], None], progress: Progress) -> tuple[Path, ...]:
        """A file that cannot be replaced, as it is open elsewhere, holds up no other."""
        refusals = []
        for name in self._names:
            try:
                self._ledger.spare(name)
                _write(self.path / name, write, self._ledger, shows="in part")
            except OutputError as error:
                refusals.append(error)
        if refusals:
            raise refusals[0]
        self._ledger.note(shows=self._shows)
        return tuple(self.path / name for name in self._names)


def _write(path: Path, write: Callable[[Path], None], ledger: Ledger, shows: str) -> None:
    if path.suffix == ".gpkg":
        # A crash must not leave a new file beside an old twin, as the difference counts as edits.
        twin = as_written(path)
        remove_file(twin)
        try:
            write(path)
        finally:
            if path.exists():
                copy_file(path, twin)
    else:
        write(path)
    ledger.note(path.name, shows=shows)


@contextmanager
def open_output(
    path: Path,
    provenance: Provenance,
    files: tuple[str, ...],
    scene: Scene,
    overwrite: bool,
    resume: bool = True,
) -> Iterator[OutputFolder]:
    """Take the folder for one result, or refuse before anything in it is touched."""
    request, inputs = _request(provenance, files), _input_paths(provenance, scene)
    _spare_inputs(path, files, inputs)
    with claim_folder(path):
        if not (overwrite or (resume and (path / JOURNAL).exists())):
            require_free(path, files)
        for name in files if overwrite else ():
            require_closed(path / name)
        with open_journal(path / JOURNAL) as journal:
            earlier = journal.get("state", _State) or _State(request)
            _spare_inputs(path, earlier.owned, inputs)
            # Work that another release left unfinished is begun again.
            is_abandoned = earlier.request.release != request.release and not earlier.is_finished
            afresh = overwrite or is_abandoned
            if not afresh:
                _require_same(path, earlier.request, request)
            if not overwrite:
                require_free(path, (name for name in files if name not in earlier.owned))
            state = _State(request, earlier.owned, () if afresh else earlier.current)
            if afresh and _work_of(earlier.request) != _work_of(request):
                journal.restart("state", state)
            else:
                journal.put("state", state)
            yield OutputFolder(path, journal, state)


def _request(provenance: Provenance, files: tuple[str, ...]) -> _Request:
    """Files are told apart by their content, so inputs may move between two runs."""

    def options(affects: str) -> dict[str, Any]:
        return {
            flag_name(name): value["sha256"] if isinstance(value, dict) else value
            for name, value in provenance.settings.items()
            if name in FLAGS and FLAGS[name].affects == affects
        }

    hashes = {name: source.sha256 for name, source in provenance.inputs.items()}
    recipe = _by_subject(hashes | {"model": provenance.model.sha256})
    return _Request(
        recipe | {"the grid": provenance.grid.model_dump(mode="json")} | options("detection"),
        options("files") | {"--dates": [source.date for source in provenance.inputs.values()]},
        files,
        _by_subject(provenance.fingerprints),
        provenance.terradiff_version,
    )


def _by_subject(values: dict[str, str]) -> dict[str, Any]:
    return {_SUBJECTS.get(name, name): value for name, value in values.items()}


def _work_of(request: _Request) -> object:
    return request.recipe, request.fingerprints, request.release


def _require_same(path: Path, earlier: _Request, request: _Request) -> None:
    old, new = (
        each.recipe | each.annotations | {"the release of terradiff": each.release}
        for each in (earlier, request)
    )
    ours, theirs = request.fingerprints, earlier.fingerprints
    altered = {name for name in ours.keys() & theirs.keys() if ours[name] != theirs[name]}
    if differing := [name for name in new if new[name] != old.get(name) or name in altered]:
        raise _another_comparison(path, ", ".join(differing))


def _another_comparison(path: Path, differing: str) -> OutputError:
    return OutputError(
        path,
        f"holds another comparison, which differs in {differing}",
        "choose another folder, or add --overwrite to replace it",
    )


def _input_paths(provenance: Provenance, scene: Scene) -> list[Path]:
    images = (file for source in scene.sources for file in (source.path, *source.stamps))
    on_disk = (file for file in images if isinstance(file, Path))
    return [*on_disk, *provenance.option_files]


def _spare_inputs(path: Path, names: tuple[str, ...], inputs: list[Path]) -> None:
    present = [path / name for name in names if (path / name).exists()]
    for source in inputs:
        if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
            raise OutputError(
                path,
                f"lies within {source}, whose images are all read as tiles",
                "choose a folder outside it",
            )
        for file in present:
            if source.exists() and file.samefile(source):
                raise OutputError(
                    file, "is an input, and would be replaced", "choose another folder"
                )
