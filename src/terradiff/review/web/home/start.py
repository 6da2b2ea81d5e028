"""The home page's work: uploads are checked, and become a result in a new folder."""

import shutil
import threading
import traceback
from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from terradiff.api import Comparer, load
from terradiff.errors import TerradiffError
from terradiff.imagery.doubts import notices_of
from terradiff.imagery.scene import open_scene
from terradiff.inference.model_files import BUNDLED_NAMES
from terradiff.options import Options
from terradiff.review.web.bodies import json_bytes
from terradiff.review.web.home.comparisons import Comparisons, address_of
from terradiff.review.web.home.uploads import MOST_UPLOAD_BYTES, SIDES, Upload, Uploads, named
from terradiff.storage.documents import Document
from terradiff.storage.files import unwritable
from terradiff.storage.folders import unused_path

_SECONDS_TO_STOP = 5

_Text = Annotated[str, Field(max_length=200)]


class _Form(BaseModel):
    """The options that a page may set. A file is an upload's id, and a model one on offer."""

    before: str | None = None
    after: str | None = None
    """An image that is left out is the last one that was sent."""
    zones: str | None = None
    permits: str | None = None
    model: str | None = None
    gsd: float | None = None
    dates: tuple[_Text, _Text] | None = None
    title: _Text | None = None
    zone_layer: _Text | None = None
    zone_field: _Text | None = None
    zone_keep: list[_Text] | None = None
    permit_key: _Text | None = None
    permit_date: _Text | None = None
    permit_date_order: _Text | None = None


class _CancelledError(Exception):
    """Raised within a comparison when it reports its progress."""


class Starter:
    """Runs one comparison at a time. Its uploads outlive a failure, so that the user can go on."""

    def __init__(self, comparisons: Comparisons, comparer: Comparer | None) -> None:
        self._comparisons, self._uploads = comparisons, Uploads()
        self._models = _models(comparer)
        self._progress: Document = {"state": "waiting"}
        self._cancelled = threading.Event()
        self._thread: threading.Thread | None = None
        self.routes = [
            Route("/api/start", self._show_progress),
            Route("/api/start", self._start, methods=["POST"]),
            Route("/api/start", self._cancel, methods=["DELETE"]),
            Route("/api/start/check", self._check, methods=["POST"]),
            *self._uploads.routes,
        ]

    def close(self) -> None:
        self._cancelled.set()
        if self._thread:
            self._thread.join(_SECONDS_TO_STOP)
        self._uploads.close()

    async def _show_progress(self, request: Request) -> Response:
        offer = {"mostBytes": MOST_UPLOAD_BYTES, "models": list(self._models)}
        return JSONResponse(self._progress | offer)

    async def _check(self, request: Request) -> Response:
        """The doubts about the pair, which the user may overrule."""
        form = await self._read_form(request)
        return JSONResponse({"doubts": await run_in_threadpool(self._doubts, form)})

    async def _start(self, request: Request) -> Response:
        form = await self._read_form(request)
        if self._progress["state"] == "running":
            raise HTTPException(409, "Another tab is running a comparison. Wait for it to end.")
        uploads = self._files(form)
        self._cancelled.clear()
        self._report("Opening the images", 0, 1)
        response = JSONResponse(self._progress)
        self._thread = threading.Thread(target=self._run, args=(form, uploads), daemon=True)
        self._thread.start()
        return response

    async def _cancel(self, request: Request) -> Response:
        self._cancelled.set()
        return JSONResponse({})

    async def _read_form(self, request: Request) -> _Form:
        form = _Form.model_validate_json(await json_bytes(request))
        form.before = form.before or self._uploads.latest("before")
        form.after = form.after or self._uploads.latest("after")
        if form.model is not None and form.model not in self._models:
            raise HTTPException(400, f"Choose one of the models {', '.join(self._models)}.")
        return form

    def _comparer(self, form: _Form) -> Comparer:
        return self._models[form.model or next(iter(self._models))]()

    def _files(self, form: _Form) -> dict[str, Upload]:
        return {role: self._uploads.get(each, role) for role, each in _upload_ids(form).items()}

    def _doubts(self, form: _Form) -> list[Document]:
        uploads, resolution = self._files(form), self._comparer(form).card.gsd
        keywords = _keywords(form, uploads)
        before, after = (keywords.pop(side) for side in SIDES)
        options = Options(**keywords)
        with named(uploads.values()), open_scene(before, after, resolution, options) as scene:
            doubts = (each for each in notices_of(scene, options.dates) if each.weight == "doubt")
            return [{"cause": each.topic, "message": each.finding} for each in doubts]

    def _report(self, task: str, done: int, total: int) -> None:
        if self._cancelled.is_set():
            raise _CancelledError
        self._progress = {"state": "running", "task": task, "done": done, "total": total}

    def _run(self, form: _Form, uploads: dict[str, Upload]) -> None:
        try:
            folder = self._comparisons.newest = self._compare(form, uploads)
        except _CancelledError:
            self._progress = {"state": "cancelled"}
        except TerradiffError as error:
            self._progress = {"state": "failed", "error": str(error)}
        except Exception:  # The page would otherwise wait for ever.
            traceback.print_exc()
            self._progress = {"state": "failed", "error": "It failed. The terminal says why."}
        else:
            for upload_id in _upload_ids(form).values():
                self._uploads.discard(upload_id)
            self._progress = {"state": "done", "address": address_of(folder)}
            print(f"The result is in {folder}", flush=True)

    def _compare(self, form: _Form, uploads: dict[str, Upload]) -> Path:
        """The files are copied into the result's folder, as every later review needs them."""
        folder = _new_folder(self._comparisons.parent)
        try:
            copies = {role: upload.copy(folder, role) for role, upload in uploads.items()}
            with named(copies.values()):
                keywords = _keywords(form, copies)
                self._comparer(form).compare(**keywords, out=folder, progress=self._report)
        except Exception as error:
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, OSError):
                raise unwritable(folder, error) from error
            raise
        return folder


def _models(own: Comparer | None) -> dict[str, Callable[[], Comparer]]:
    """By the name on the page, with the default first. A bundled one is loaded when it is used."""
    given = {f"{own.card.name} (--model)": lambda: own} if own else {}
    return given | {name: cache(partial(load, name)) for name in BUNDLED_NAMES}


def _upload_ids(form: _Form) -> dict[str, str]:
    return form.model_dump(include={*SIDES, "zones", "permits"}, exclude_none=True)


def _keywords(form: _Form, uploads: dict[str, Upload]) -> dict[str, Any]:
    """The arguments of ``compare``."""
    paths = {role: upload.path for role, upload in uploads.items()}
    return form.model_dump(exclude={"model"}, exclude_none=True) | paths


def _new_folder(parent: Path) -> Path:
    folder = unused_path(parent / f"terradiff-{datetime.now():%Y-%m-%d}")
    try:
        folder.mkdir()
    except OSError as error:
        raise unwritable(folder, error) from error
    return folder
