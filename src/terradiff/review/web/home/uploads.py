"""The files that the home page sends, kept until a comparison has taken them."""

import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from PIL import Image
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from terradiff.errors import TerradiffError
from terradiff.geo.layers import list_layers, read_features, read_table_or_layer, reading_vectors
from terradiff.imagery.scene import open_scene
from terradiff.imagery.sources.source import open_source
from terradiff.options import Options
from terradiff.parcels.choices import values_to_tick
from terradiff.render.pages import data_uri
from terradiff.review.web.home.vetting import vet_image, vet_parcels, vet_permits
from terradiff.storage.documents import Document
from terradiff.storage.files import unwritable

MOST_UPLOAD_BYTES = 2_000_000_000

_PREVIEW_SIDE = 640
_MOST_COLUMNS = _MOST_VALUES = 500
_SAMPLED_FEATURES = 100


class Upload(NamedTuple):
    path: Path
    """In a folder of its own, with any files that belong to it."""
    name: str
    """The user's own name for it."""

    def copy(self, folder: Path, role: str) -> "Upload":
        """The copy also bears the user's name for it, which the report shows."""
        own = re.sub(r"[^\w-]", "_", PurePath(self.name).stem[:50])
        stem = role if own == role else f"{role}-{own}"
        for file in self.path.parent.iterdir():
            shutil.copyfile(file, folder / f"{stem}{file.suffix}")
        return self._replace(path=folder / f"{stem}{self.path.suffix}")


def _describe_image(path: Path, _: str | None) -> Document:
    source = open_source(path, path.name)
    return {"georeferenced": source.sheets[0].header.crs is not None, "date": source.date}


def _describe_parcels(path: Path, encoding: str | None) -> Document:
    """The fields of each layer."""
    with reading_vectors(path):
        read = partial(read_features, encoding=encoding, max_features=_SAMPLED_FEATURES)
        samples = {layer.name: read(layer.dataset, layer.index) for layer in list_layers(path)}
    return {"layers": {name: list(each.fields) for name, each in samples.items()}}


def _describe_permits(path: Path, encoding: str | None) -> Document:
    table = read_table_or_layer(path, encoding=encoding)
    mixed = values_to_tick(table)
    return {
        "columns": list(filter(None, table.headings))[:_MOST_COLUMNS],
        "isMixed": bool(mixed),
        "choices": [each for each in mixed.items() if len(each[1]) <= _MOST_VALUES],
    }


class _Role(NamedTuple):
    vet: Callable[[Path], Path]
    describe: Callable[[Path, str | None], Document]
    """What the page needs in order to ask about the file, which may be in this encoding."""


_ROLES = dict.fromkeys(("before", "between", "after"), _Role(vet_image, _describe_image)) | {
    "zones": _Role(vet_parcels, _describe_parcels),
    "footprints": _Role(vet_parcels, _describe_parcels),
    "permits": _Role(vet_permits, _describe_permits),
}


class Uploads:
    """Each has an id, so that two tabs never mix their files."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="terradiff-", ignore_cleanup_errors=True)
        self._uploads: dict[str, tuple[str, Upload]] = {}
        """By id, oldest first, with the role in which each was sent."""
        self.routes = [
            Route(
                "/api/start/{role}", self._receive, methods=["PUT"], max_body_size=MOST_UPLOAD_BYTES
            ),
            Route("/api/uploads/{id}", self._delete, methods=["DELETE"]),
            Route("/api/uploads/{id}/preview", self._preview),
        ]

    def get(self, upload_id: str, role: str) -> Upload:
        """Images may change places, but no other file may take a role that is not its."""
        sent_as, upload = self._uploads.get(upload_id, ("", None))
        if upload is None or _ROLES[sent_as] != _ROLES[role]:
            raise HTTPException(410, "The server no longer has these files. Choose them again.")
        return upload

    def discard(self, upload_id: str) -> None:
        if self._uploads.pop(upload_id, None):
            shutil.rmtree(Path(self._scratch.name, upload_id), ignore_errors=True)

    def close(self) -> None:
        self._scratch.cleanup()

    async def _receive(self, request: Request) -> Response:
        role, name = request.path_params["role"], request.query_params.get("name", "The file")
        if role not in _ROLES:
            raise HTTPException(404)
        encoding = Options(encoding=request.query_params.get("encoding") or None).encoding
        # One long number, so that no part of the path reads as a date.
        folder = Path(self._scratch.name, str(secrets.randbits(96)))
        try:
            upload = Upload(await _save(request, folder, name), name)
            with named([upload]):
                upload = Upload(await run_in_threadpool(_ROLES[role].vet, upload.path), name)
            with named([upload]):
                description = await run_in_threadpool(_ROLES[role].describe, upload.path, encoding)
        except Exception:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self._uploads[folder.name] = role, upload
        return JSONResponse({"id": folder.name} | description)

    def _delete(self, request: Request) -> Response:
        self.discard(request.path_params["id"])
        return JSONResponse({})

    def _preview(self, request: Request) -> Response:
        """The image as the model will see its colours. A browser can't show most of the formats."""
        upload, options = self.get(request.path_params["id"], "before"), Options(align=False, gsd=1)
        with named([upload]), open_scene(upload.path, upload.path, None, options) as scene:
            picture = Image.fromarray(scene.preview(_PREVIEW_SIDE).after)
        return JSONResponse({"picture": data_uri(picture)})


async def _save(request: Request, folder: Path, name: str) -> Path:
    """Only the letters and digits of ``name`` reach the path. They may tell an image's date."""
    path = folder / re.sub(r"[^a-zA-Z0-9-]", "_", f"_{PurePath(name).stem[:100]}")
    try:
        folder.mkdir()
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
    except OSError as error:
        raise unwritable(folder, error) from error
    return path


@contextmanager
def named(uploads: Iterable[Upload]) -> Iterator[None]:
    """Have errors call the files what the user calls them."""
    try:
        yield
    except TerradiffError as error:
        clauses = list(map(str, error.args))
        for upload in uploads:
            clauses = [clause.replace(str(upload.path), upload.name) for clause in clauses]
        raise type(error)(*clauses) from error
