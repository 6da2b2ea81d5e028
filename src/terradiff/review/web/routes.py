"""What the review page can fetch and send. No request names a file."""

import shlex
import tempfile
from pathlib import Path

from shapely import box
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from terradiff.review.corrections import export_corrections
from terradiff.review.exports import export_csv, export_geopackage
from terradiff.review.web.actions import ACTION, Action
from terradiff.review.web.bodies import json_bytes
from terradiff.review.web.desk import Desk, Edition
from terradiff.review.web.documents import describe_outlines, describe_result, describe_standing

_LAYERS = ("before", "after", "confidence")
_EXPORTS = {
    "reviewed.gpkg": (export_geopackage, "application/geopackage+sqlite3"),
    "reviewed.csv": (export_csv, "text/csv"),
}
_CACHED = {"Cache-Control": "private, max-age=86400"}
"""For pictures, whose addresses hold the edition's name."""

_REPORT_POLICY = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
}


def result(request: Request) -> Response:
    edition = _desk(request).edition()
    document = describe_result(edition.session.result, edition.tiles.steps)
    return JSONResponse(document | {"edition": edition.name})


def standing(request: Request) -> Response:
    """Nothing but the edition, if the page's own ``revision`` is still the latest."""
    edition = _desk(request).edition()
    if request.query_params.get("revision") == str(edition.session.store.revision()):
        return JSONResponse({"edition": edition.name})
    return _standing(edition)


async def act(request: Request) -> Response:
    action = ACTION.validate_json(await json_bytes(request))
    return await run_in_threadpool(_apply, action, request)


def outlines(request: Request) -> Response:
    session, (col, row, side) = _desk(request).edition().session, _square(request)
    changes = session.changes_in(box(col, row, col + side, row + side))
    return JSONResponse(describe_outlines(changes, session.result.layers.ground))


def tile(request: Request) -> Response:
    tiles, layer = _desk(request).edition().tiles, request.path_params["layer"]
    zoom, col, row = (request.path_params[name] for name in ("zoom", "col", "row"))
    if layer not in _LAYERS or not tiles.exists(zoom, col, row):
        raise HTTPException(404)
    if layer == "confidence":
        return Response(tiles.confidence(zoom, col, row), media_type="image/png", headers=_CACHED)
    picture = tiles.imagery(zoom, col, row)[_LAYERS.index(layer)]
    return Response(picture, media_type="image/jpeg", headers=_CACHED)


def thumbnail(request: Request) -> Response:
    picture = _desk(request).edition().tiles.thumbnail(*_square(request))
    return Response(picture, media_type="image/jpeg", headers=_CACHED)


def download(request: Request) -> Response:
    """The browser saves it, so no earlier export, which the user may have edited, is replaced."""
    if (name := request.path_params["name"]) not in _EXPORTS:
        raise HTTPException(404)
    export, media_type = _EXPORTS[name]
    with tempfile.TemporaryDirectory() as scratch:
        export(_desk(request).edition().session, Path(scratch, name))
        content = Path(scratch, name).read_bytes()
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=headers)


def dataset(request: Request) -> Response:
    path, pairs, gsd = export_corrections(_desk(request).edition().session)
    folder = shlex.quote(str(path.absolute()))
    command = f"terradiff train {folder} --from bundled --gsd {gsd:g} --out tuned"
    return JSONResponse({"path": str(path.absolute()), "pairs": pairs, "command": command})


def report(request: Request) -> Response:
    path = _desk(request).report()
    if request.method == "POST":
        return JSONResponse({})
    if path.is_symlink() or not path.is_file():
        raise HTTPException(404)
    return FileResponse(path, headers=_REPORT_POLICY)


def _apply(action: Action, request: Request) -> Response:
    edition = _desk(request).edition()
    if request.query_params.get("edition") != edition.name:
        raise HTTPException(409, "The comparison has been run again. Reload the page.")
    action.apply(edition.session)
    return _standing(edition)


def _standing(edition: Edition) -> Response:
    document = describe_standing(edition.session.standing(), edition.session.result.layers.ground)
    return JSONResponse(document | {"edition": edition.name})


def _square(request: Request) -> tuple[int, int, int]:
    col, row, side = (request.path_params[name] for name in ("col", "row", "side"))
    height, width = _desk(request).edition().session.result.scene.grid.shape
    if col >= width or row >= height or not 0 < side <= 4096:
        raise HTTPException(404)
    return col, row, side


def _desk(request: Request) -> Desk:
    if request.app.state.desk is None:
        raise HTTPException(409, "There is no result yet. Reload the page.")
    return request.app.state.desk


ROUTES = [
    Route("/api/result", result),
    Route("/api/standing", standing),
    Route("/api/actions", act, methods=["POST"]),
    Route("/api/outlines/{col:int}/{row:int}/{side:int}", outlines),
    Route("/api/dataset", dataset, methods=["POST"]),
    Route("/tiles/{layer}/{zoom:int}/{col:int}/{row:int}", tile),
    Route("/thumbnails/{col:int}/{row:int}/{side:int}", thumbnail),
    Route("/exports/{name}", download),
    Route("/report.html", report, methods=["GET", "POST"]),
]
