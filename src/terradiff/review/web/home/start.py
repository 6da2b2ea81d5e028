"""The home page's work: uploads are checked, and become a result in a new folder."""

import shutil
import threading
import traceback
from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from terradiff.api import Comparer, load
from terradiff.errors import ModelError, OutputError, TerradiffError
from terradiff.imagery.doubts import notices_of
from terradiff.imagery.series import open_dates
from terradiff.inference.model_files import BUNDLED_NAMES
from terradiff.options import Options
from terradiff.review.web.endpoints import post
from terradiff.review.web.home.comparisons import Comparisons, address_of
from terradiff.review.web.home.editing import MOST_IMAGES, Heading, Text, set_aside
from terradiff.review.web.home.uploads import MOST_UPLOAD_BYTES, Upload, Uploads, named
from terradiff.storage.documents import Document
from terradiff.storage.files import unwritable, write_text
from terradiff.storage.folders import unused_path

_SECONDS_TO_STOP = 5
_OTHER_FILES = ("zones", "permits", "footprints")
_UNFINISHED = ".terradiff-unfinished.json"


class _Form(BaseModel):
    """The options that a page may set. A file is an upload's id, and a model one on offer."""

    before: str | None = None
    """Without it, the one image's buildings are mapped, or compared with the footprints."""
    between: list[str] = Field([], max_length=MOST_IMAGES - 2)
    """The other images of a timeline."""
    after: str
    zones: str | None = None
    permits: str | None = None
    footprints: str | None = None
    footprint_layer: Text | None = None
    footprint_id: Text | None = None
    model: str | None = None
    gsd: float | None = None
    dates: list[Text] | None = None
    title: Text | None = None
    zone_layer: Text | None = None
    zone_field: Text | None = None
    zone_keep: list[Text] | None = None
    permit_key: Text | None = None
    permit_where: list[str] | None = None
    permit_area: Text | None = None
    units: Text | None = None
    permit_date: Text | None = None
    permit_date_order: Text | None = None
    encoding: Text | None = None


class _Unfinished(BaseModel):
    """Kept in a comparison's folder until it is done, so that a later server can go on with it."""

    format_version: Literal[1] = 1
    form: _Form
    files: dict[str, tuple[str, str]]
    """For each role, the name of its copy in the folder, and the user's own name for it."""


class _CancelledError(Exception):
    """Raised within a comparison when it reports its progress."""


class Starter:
    """Runs one comparison at a time. Its uploads outlive a failure, so that the user can go on."""

    def __init__(self, comparisons: Comparisons, comparer: Comparer | None) -> None:
        self._comparisons, self._uploads = comparisons, Uploads()
        self._models = _models(comparer)
        self._progress: Document = {"state": "waiting"}
        self.cancelled, self._is_closing = threading.Event(), False
        self.thread: threading.Thread | None = None
        self.routes = [
            Route("/api/start", self._show_progress),
            Route("/api/start", self._start, methods=["POST"]),
            Route("/api/start", self._cancel, methods=["DELETE"]),
            post("/api/start/check", _Form, self._check),
            Route("/api/start/unfinished", self._go_on, methods=["POST"]),
            Route("/api/start/unfinished", self._give_up, methods=["DELETE"]),
            post("/api/dates", Heading, lambda _, sent: JSONResponse({"fault": sent.date_fault()})),
            *self._uploads.routes,
        ]

    def close(self) -> None:
        """A comparison that is running stays in its folder, unfinished."""
        self._is_closing = not self.cancelled.is_set()
        self.cancelled.set()
        if self.thread:
            self.thread.join(_SECONDS_TO_STOP)
        self._uploads.close()

    async def _show_progress(self, request: Request) -> Response:
        offer = {"mostBytes": MOST_UPLOAD_BYTES, "models": list(self._models)}
        stopped = self._progress["state"] != "running" and self._unfinished()
        return JSONResponse(
            self._progress | offer | {"unfinished": stopped.name if stopped else None}
        )

    def _check(self, request: Request, form: _Form) -> Response:
        """The doubts about the pair, which the user may overrule."""
        self._require_sound(form)
        uploads, resolution = self._files(form), self._comparer(form).card.gsd
        images, keywords = _arguments(form, uploads)
        with named(uploads.values()), open_dates(images, resolution, Options(**keywords)) as scene:
            # Dates that were typed are in order, but may have been put under the wrong images.
            doubts = (each for each in notices_of(scene) if each.weight == "doubt")
            said = [{"cause": each.topic, "message": each.finding} for each in doubts]
        return JSONResponse({"doubts": said})

    async def _start(self, request: Request) -> Response:
        """Not in a thread, where two tabs could both find the server idle."""
        self._require_sound(form := _Form.model_validate_json(await request.body()))
        return self._begin(partial(self._compare, form, self._files(form)))

    async def _go_on(self, request: Request) -> Response:
        return self._begin(partial(self._finish, self._require_unfinished()))

    async def _give_up(self, request: Request) -> Response:
        self._require_idle()
        set_aside(self._require_unfinished())
        return JSONResponse({})

    def _unfinished(self) -> Path | None:
        folders = (file.parent for file in self._comparisons.parent.glob(f"*/{_UNFINISHED}"))
        return max(folders, default=None)

    def _require_unfinished(self) -> Path:
        if (folder := self._unfinished()) is None:
            raise HTTPException(404, "No comparison is unfinished. Reload the page.")
        return folder

    def _require_idle(self) -> None:
        if self._progress["state"] == "running":
            raise HTTPException(409, "Another tab is running a comparison. Wait for it to end.")

    def _begin(self, work: Callable[[], Path]) -> Response:
        self._require_idle()
        self.cancelled.clear()
        self._report("Opening the images", 0, 1)
        response = JSONResponse(self._progress)
        self.thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self.thread.start()
        return response

    async def _cancel(self, request: Request) -> Response:
        self.cancelled.set()
        return JSONResponse({})

    def _require_sound(self, form: _Form) -> None:
        if form.between and form.before is None:
            raise HTTPException(400, "Choose the earliest image.")
        if form.dates and len(form.dates) != len(form.between) + 1 + (form.before is not None):
            raise HTTPException(400, "Give a date for each image, or for none.")
        if form.model is not None and form.model not in self._models:
            raise HTTPException(400, f"Choose one of the models {', '.join(self._models)}.")

    def _comparer(self, form: _Form) -> Comparer:
        if (name := form.model or next(iter(self._models))) not in self._models:
            raise ModelError(name, "is not on offer", "start the server with that model")
        return self._models[name]()

    def _files(self, form: _Form) -> dict[str, Upload]:
        return {
            role: self._uploads.get(each, role.partition("-")[0])
            for role, each in _upload_ids(form).items()
        }

    def _report(self, task: str, done: int, total: int) -> None:
        if self.cancelled.is_set():
            raise _CancelledError
        self._progress = {"state": "running", "task": task, "done": done, "total": total}

    def _run(self, work: Callable[[], Path]) -> None:
        try:
            folder = work()
        except _CancelledError:
            self._progress = {"state": "cancelled"}
        except TerradiffError as error:
            self._progress = {"state": "failed", "error": str(error)}
        except Exception:  # The page would otherwise wait for ever.
            traceback.print_exc()
            self._progress = {"state": "failed", "error": "It failed. The terminal says why."}
        else:
            self._progress = {"state": "done", "address": address_of(folder)}
            print(f"The result is in {folder}", flush=True)

    def _compare(self, form: _Form, uploads: dict[str, Upload]) -> Path:
        """The files are copied into the result's folder, as every later review needs them."""
        folder = _new_folder(self._comparisons.parent)
        try:
            copies = {role: upload.copy(folder, role) for role, upload in uploads.items()}
            files = {role: (copy.path.name, copy.name) for role, copy in copies.items()}
            form = form.model_copy(update={"model": form.model or next(iter(self._models))})
            write_text(folder / _UNFINISHED, _Unfinished(form=form, files=files).model_dump_json())
            self._finish(folder)
        except Exception as error:
            if not self._is_closing:
                shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, OSError):
                raise unwritable(folder, error) from error
            raise
        for upload_id in _upload_ids(form).values():
            self._uploads.discard(upload_id)
        return folder

    def _finish(self, folder: Path) -> Path:
        """The work that the folder's journal holds is not done again."""
        try:
            kept = _Unfinished.model_validate_json((folder / _UNFINISHED).read_bytes())
        except ValidationError as error:
            cause = "is damaged, or was begun by a newer release"
            raise OutputError(folder, cause, "discard it, and compare again") from error
        copies = {
            role: Upload(folder / Path(file).name, name)
            for role, (file, name) in kept.files.items()
        }
        (images, keywords), comparer = _arguments(kept.form, copies), self._comparer(kept.form)
        with named(copies.values()):
            comparer.survey(images, **keywords, out=folder, progress=self._report)
        (folder / _UNFINISHED).unlink()
        return folder


def _models(own: Comparer | None) -> dict[str, Callable[[], Comparer]]:
    """By the name on the page, with the default first. A bundled one is loaded when it is used."""
    given = {f"{own.card.name} (yours)": lambda: own} if own else {}
    return given | {name: cache(partial(load, name)) for name in BUNDLED_NAMES}


def _upload_ids(form: _Form) -> dict[str, str]:
    """By role, with the images first and in order."""
    between = {f"between-{number}": each for number, each in enumerate(form.between, 1)}
    others = form.model_dump(include=set(_OTHER_FILES), exclude_none=True)
    first = {} if form.before is None else {"before": form.before}
    return {**first, **between, "after": form.after, **others}


def _arguments(form: _Form, uploads: dict[str, Upload]) -> tuple[list[Path], dict[str, Any]]:
    """The images, and the options of ``compare``."""
    paths = {role: upload.path for role, upload in uploads.items()}
    others = {role: paths.pop(role) for role in _OTHER_FILES if role in paths}
    options = form.model_dump(exclude={"model", "before", "between", "after"}, exclude_none=True)
    return list(paths.values()), options | others


def _new_folder(parent: Path) -> Path:
    folder = unused_path(parent / f"terradiff-{datetime.now():%Y-%m-%d}")
    try:
        folder.mkdir()
    except OSError as error:
        raise unwritable(folder, error) from error
    return folder
