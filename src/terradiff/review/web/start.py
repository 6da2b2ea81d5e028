"""The start page's work: two uploads become a result in a new folder."""

import shutil
import tempfile
import threading
import traceback
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from terradiff.api import Comparer
from terradiff.errors import TerradiffError
from terradiff.files import unwritable
from terradiff.review.web.bodies import bounded_chunks, json_bytes
from terradiff.review.web.uploads import vet_image
from terradiff.survey.summary import Document

MOST_UPLOAD_BYTES = 2_000_000_000
SIDES = ("before", "after")


class _Upload(NamedTuple):
    path: Path
    name: str
    """The user's own name for it. It appears in messages, and never in a path."""


class _Options(BaseModel):
    gsd: float | None = None


class Starter:
    """Holds one upload for each date and runs one comparison, whose folder goes to ``finish``."""

    def __init__(self, comparer: Comparer, parent: Path, finish: Callable[[Path], None]) -> None:
        self._comparer, self._parent, self._finish = comparer, parent, finish
        self._scratch = tempfile.TemporaryDirectory(prefix="terradiff-", ignore_cleanup_errors=True)
        self._uploads: dict[str, _Upload] = {}
        self._receiving: set[str] = set()
        self._progress: Document = {"state": "waiting"}
        self.routes = [
            Route("/api/start", self._show_progress),
            Route("/api/start", self._start, methods=["POST"]),
            Route("/api/start/{side}", self._receive, methods=["PUT"]),
        ]

    def close(self) -> None:
        self._scratch.cleanup()

    async def _show_progress(self, request: Request) -> Response:
        return JSONResponse(self._progress | {"mostBytes": MOST_UPLOAD_BYTES})

    async def _receive(self, request: Request) -> Response:
        side, name = request.path_params["side"], request.query_params.get("name", "The file")
        if side not in SIDES:
            raise HTTPException(404)
        self._require_idle()
        self._uploads.pop(side, None)
        self._receiving.add(side)
        try:
            self._uploads[side] = _Upload(await self._save(request, side, name), name)
        finally:
            self._receiving.remove(side)
        return JSONResponse({})

    async def _save(self, request: Request, side: str, name: str) -> Path:
        folder = Path(self._scratch.name, side)
        refusal = f"{name} is over {MOST_UPLOAD_BYTES / 1e9:g} GB. Use terradiff compare for it."
        shutil.rmtree(folder, ignore_errors=True)
        try:
            folder.mkdir()
            with (path := folder / side).open("wb") as file:
                async for chunk in bounded_chunks(request, MOST_UPLOAD_BYTES, refusal):
                    file.write(chunk)
            return path.rename(path.with_suffix(await run_in_threadpool(vet_image, path, name)))
        except OSError as error:
            raise unwritable(folder, error) from error

    async def _start(self, request: Request) -> Response:
        options = _Options.model_validate_json(await json_bytes(request))
        self._require_idle()
        if len(self._uploads) < len(SIDES):
            raise HTTPException(409, "Two images are needed.")
        self._report("Opening the images", 0, 1)
        uploads = [self._uploads.pop(side) for side in SIDES]
        threading.Thread(target=self._run, args=(uploads, options.gsd), daemon=True).start()
        return JSONResponse(self._progress)

    def _require_idle(self) -> None:
        if self._receiving or self._progress["state"] in ("running", "done"):
            raise HTTPException(409, "Another tab has started a comparison. Reload this page.")

    def _report(self, task: str, done: int, total: int) -> None:
        self._progress = {"state": "running", "task": task, "done": done, "total": total}

    def _run(self, uploads: list[_Upload], gsd: float | None) -> None:
        try:
            self._finish(self._compare(uploads, gsd))
            self._progress = {"state": "done"}
        except TerradiffError as error:
            self._progress = {"state": "failed", "error": str(error)}
        except Exception:  # The page would otherwise wait for ever.
            traceback.print_exc()
            self._progress = {
                "state": "failed",
                "error": "It failed. The terminal has the details.",
            }

    def _compare(self, uploads: list[_Upload], gsd: float | None) -> Path:
        """The images move into the result's folder, as every later review needs them."""
        folder = _new_folder(self._parent)
        paths = [folder / upload.path.name for upload in uploads]
        try:
            for upload, path in zip(uploads, paths, strict=True):
                shutil.move(upload.path, path)
            self._comparer.compare(*paths, out=folder, gsd=gsd, progress=self._report)
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise unwritable(folder, error) from error
        except TerradiffError as error:
            shutil.rmtree(folder, ignore_errors=True)
            clauses = [str(clause) for clause in error.args]
            for upload, path in zip(uploads, paths, strict=True):
                clauses = [clause.replace(str(path), upload.name) for clause in clauses]
            raise type(error)(*clauses) from error
        return folder


def _new_folder(parent: Path) -> Path:
    stem = f"terradiff-{datetime.now():%Y-%m-%d}"
    folder = next(path for number in count(1) if not (path := parent / f"{stem}-{number}").exists())
    try:
        folder.mkdir()
    except OSError as error:
        raise unwritable(folder, error) from error
    return folder
