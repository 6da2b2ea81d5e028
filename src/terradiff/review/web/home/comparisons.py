"""The results in one folder. A request names one by a key, and never by a path."""

import hashlib
import os
import threading
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from terradiff.decisions.folder import ReviewedFolder
from terradiff.decisions.log import FILE_NAME
from terradiff.formats.opening import open_result
from terradiff.formats.originals import original
from terradiff.formats.writer import GEOPACKAGES, SUMMARY
from terradiff.render.heading import period_of, place_of, title_of
from terradiff.result.summary import review_progress, tallies
from terradiff.review.session import Moved
from terradiff.review.web.endpoints import post
from terradiff.review.web.home.editing import Heading, rehead, set_aside
from terradiff.review.web.watcher import Watcher
from terradiff.storage.documents import Document
from terradiff.storage.files import stamp_of


def address_of(folder: Path) -> str:
    """It follows from the path, so a tab finds its own comparison again after a restart."""
    return f"/comparisons/{_key(folder)}/"


class Comparisons:
    """Each is opened when a page first asks for it, and stays open until the server stops."""

    def __init__(self, parent: Path) -> None:
        self.parent = parent
        self.given: Path | None = None
        """The one that the server was started on."""
        self._watchers: dict[str, Watcher] = {}
        self._opening = threading.Lock()
        self.routes = [
            Route("/api/comparisons", self._list),
            Route("/comparisons/{key}/api/entry", self._show_entry),
            post("/comparisons/{key}/api/entry", Heading, self._edit),
            Route("/comparisons/{key}/api/entry", self._delete, methods=["DELETE"]),
        ]

    def start_on(self, folder: Path, moved: Moved | None) -> None:
        self._watchers[_key(folder)] = Watcher(folder, moved)
        self.given = folder

    def watcher(self, key: str) -> Watcher:
        if key not in self._watchers:
            with self._opening:
                self._watchers[key] = self._watchers.get(key) or Watcher(self._folder(key))
        return self._watchers[key]

    def close(self) -> None:
        for watcher in self._watchers.values():
            watcher.close()

    def _finished(self) -> dict[Path, datetime]:
        """Each result's folder, and when it was written."""
        stamps = {
            path.parent: stamp_of(original(path)) for path in self.parent.glob(f"*/{SUMMARY}")
        }
        return {
            folder: datetime.fromtimestamp(stamp[1] / 1e9)
            for folder, stamp in stamps.items()
            if stamp and any(stamp_of(folder / name) for name in GEOPACKAGES)
        }

    def _folder(self, key: str) -> Path:
        for folder in self._finished():
            if _key(folder) == key:
                return folder
        raise HTTPException(
            404, "The server does not have this comparison. Run terradiff review on its folder."
        )

    def _list(self, request: Request) -> Response:
        """The newest first. No result is read, as the page asks for each entry in turn."""
        finished = self._finished()
        entries = [
            {
                "address": address_of(folder),
                "name": _readable(folder.name),
                "made": f"{finished[folder]:%Y-%m-%d %H:%M}",
            }
            for folder in sorted(finished, key=finished.__getitem__, reverse=True)
        ]
        return JSONResponse({"folder": _readable(self.parent), "comparisons": entries})

    def _show_entry(self, request: Request) -> Response:
        folder = self._folder(request.path_params["key"])
        return JSONResponse(
            _entry(folder, *(stamp_of(folder / n) for n in (SUMMARY, *GEOPACKAGES, FILE_NAME)))
        )

    def _edit(self, request: Request, heading: Heading) -> Response:
        watcher = self.watcher(request.path_params["key"])
        with watcher.writing:
            rehead(watcher.folder, watcher.current().result, heading)
        return JSONResponse({})

    def _delete(self, request: Request) -> Response:
        folder = self._folder(key := request.path_params["key"])
        if watcher := self._watchers.pop(key, None):
            watcher.close()
        if self.given and _key(self.given) == key:
            self.given = None
        set_aside(folder)
        return JSONResponse({})


@lru_cache(1024)
def _entry(folder: Path, *stamps: object) -> Document:
    """What the home says of a result, until the ``stamps`` change. It needs no images."""
    files = ReviewedFolder(folder, open_result(folder))
    provenance, reviewed = files.found.provenance, files.applied(files.history())
    review = review_progress(reviewed)
    decided = review["accepted"] + review["rejected"] + review["drawn"]
    return {
        "title": title_of(provenance),
        "place": place_of(provenance),
        "period": period_of(provenance),
        "dates": provenance.dates,
        "counts": tallies(reviewed.counted)["counts"],
        "isInventory": provenance.is_inventory,
        "reviewed": decided,
        "total": decided + review["unreviewed"],
    }


def _key(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:12]


def _readable(path: Path | str) -> str:
    """A file's name need not be Unicode, which JSON must be."""
    return os.fsencode(path).decode(errors="replace")
