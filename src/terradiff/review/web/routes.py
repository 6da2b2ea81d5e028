"""What the review page can fetch and send. No request names a file."""

import re
import tempfile
import threading
from itertools import combinations
from pathlib import Path

from shapely import Geometry, box
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from terradiff import defaults
from terradiff.decisions.log import Span
from terradiff.errors import OutputError
from terradiff.formats.export import SUFFIXES, export
from terradiff.formats.writer import REPORT
from terradiff.render.palette import DIRECTION_COLOURS
from terradiff.review.corrections import export_corrections
from terradiff.review.web.actions import ACTION, Action
from terradiff.review.web.documents import (
    describe_outlines,
    describe_shapes,
    describe_state,
    describe_zones,
)
from terradiff.review.web.endpoints import page, post
from terradiff.review.web.outcomes import Closing, close_lead, outcomes
from terradiff.review.web.totals import describe_totals
from terradiff.review.web.watcher import Watcher, session_of, watcher_of
from terradiff.storage.documents import Document

_LAYERS = ("before", "after", "confidence")
_SHAPES = ("zones", "roads")
_WHOLE = "reviewed"
"""The name of an export of all the layers, or of the changes in a format that holds one."""
_CACHED = {"Cache-Control": "private, max-age=86400"}
"""For pictures, whose addresses hold the result's edition."""

_DECIDING = threading.Lock()
"""So that no action comes between the check of another and its saving."""

_REPORT_POLICY = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
}


def result(request: Request) -> Response:
    return Response(session_of(request).description, media_type="application/json")


def state(request: Request) -> Response:
    """Without the decisions, if the page's own ``revision`` is still the latest."""
    watcher = watcher_of(request)
    watcher.look_for_edits()
    session = session_of(request)
    is_known = request.query_params.get("revision") == str(session.store.revision())
    return _state(watcher, {} if is_known else describe_state(session))


def totals(request: Request) -> Response:
    """Apart from the state, because counting a large result again takes longer than a decision."""
    return JSONResponse(describe_totals(session_of(request)))


def outlines(request: Request) -> Response:
    session = session_of(request)
    changes = session.changes_in(_cell(request))
    return JSONResponse(describe_outlines(changes, session.result.grid))


def zones(request: Request) -> Response:
    return JSONResponse(describe_zones(session_of(request).result))


def shapes(request: Request) -> Response:
    session, layer = session_of(request), request.path_params["layer"]
    if layer not in _SHAPES:
        raise HTTPException(404)
    features = session.features_in(layer, _cell(request))
    return JSONResponse(describe_shapes(features, session.result.grid))


def tile(request: Request) -> Response:
    tiles, layer = session_of(request).tiles, request.path_params["layer"]
    zoom, col, row = (request.path_params[name] for name in ("zoom", "col", "row"))
    if layer not in _LAYERS or not tiles.exists(zoom, col, row):
        raise HTTPException(404)
    if layer == "confidence":
        return Response(tiles.confidence(zoom, col, row), media_type="image/png", headers=_CACHED)
    picture = tiles.imagery(zoom, col, row, _span(request))[_LAYERS.index(layer)]
    return Response(picture, media_type="image/jpeg", headers=_CACHED)


def thumbnail(request: Request) -> Response:
    picture = session_of(request).tiles.thumbnail(*_square(request), dates=_span(request))
    return Response(picture, media_type="image/jpeg", headers=_CACHED)


def chip(request: Request) -> Response:
    session = session_of(request)
    change = session.state().amended(session.named([request.path_params["id"]])[0])
    (outline,) = session.result.grid.to_pixels([change.geometry])
    span = Span.of(change, session.dates)
    picture = session.tiles.chip(outline, DIRECTION_COLOURS[change.direction], span)
    return Response(picture, media_type="image/jpeg")


def download(request: Request) -> Response:
    """The browser saves it, so no earlier export, which the user may have edited, is replaced."""
    name, most = request.path_params["name"], request.query_params.get("most", "")
    stem, suffix = Path(name).stem, Path(name).suffix
    if suffix not in SUFFIXES or not re.fullmatch("[a-z_]{1,20}", stem):
        raise HTTPException(404)
    session, layer = session_of(request), None if stem == _WHOLE else stem
    sheets = int(most) if re.fullmatch("[1-9][0-9]{0,5}", most) else defaults.MOST_SHEETS
    reviewed = session.files.with_latest(session.reviewed())
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, name)
        export(reviewed, path, layer=layer, sheets=layer, most_sheets=sheets, scene=session.scene)
        content = path.read_bytes()
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type="application/octet-stream", headers=headers)


def dataset(request: Request) -> Response:
    path, pairs = export_corrections(session_of(request))
    return JSONResponse({"path": str(path.absolute()), "pairs": pairs})


def report(request: Request) -> Response:
    watcher = watcher_of(request)
    watcher.follow()
    path = watcher.folder / REPORT
    if request.method == "POST":
        return JSONResponse({"files": watcher.trouble})
    if path.is_symlink() or not path.is_file():
        raise HTTPException(404)
    return FileResponse(path, headers=_REPORT_POLICY)


def act(request: Request, action: Action) -> Response:
    watcher = watcher_of(request)
    session = watcher.current()
    if request.query_params.get("edition") != session.edition:
        raise HTTPException(409, "The comparison has been run again. Reload the page.")
    store = session.store
    try:
        with _DECIDING:
            if store.action_of(action.token) is None:
                if action.revision not in (None, store.revision()):
                    raise HTTPException(412, "Another tab has decided something meanwhile.")
                action.apply(session)
    except OutputError as error:  # Such as a full disk. The page keeps the action, and tries again.
        raise HTTPException(503, str(error)) from error
    watcher.follow_soon()
    return _state(watcher, describe_state(session))


def _state(watcher: Watcher, decided: Document) -> Response:
    return JSONResponse(decided | {"edition": watcher.current().edition, "files": watcher.trouble})


def _span(request: Request) -> Span | None:
    """The two dates of a timeline that a picture is to show, as in ``?span=0,1``."""
    if (text := request.query_params.get("span")) is None:
        return None
    count = len(session_of(request).dates)
    spans = {
        f"{earlier},{later}": Span(earlier, later)
        for earlier, later in combinations(range(count), 2)
    }
    if text not in spans:
        raise HTTPException(404)
    return spans[text]


def _cell(request: Request) -> Geometry:
    col, row, side = _square(request)
    return box(col, row, col + side, row + side)


def _square(request: Request) -> tuple[int, int, int]:
    col, row, side = (request.path_params[name] for name in ("col", "row", "side"))
    height, width = session_of(request).result.grid.shape
    if col >= width or row >= height or not 0 < side <= 4096:
        raise HTTPException(404)
    return col, row, side


# Each comparison has these below its own address, so pages ask for them by relative addresses.
ROUTES = [
    page("/", "review.html"),
    Route("/api/result", result),
    Route("/api/state", state),
    Route("/api/totals", totals),
    post("/api/actions", ACTION, act),
    Route("/api/outlines/{col:int}/{row:int}/{side:int}", outlines),
    Route("/api/zones", zones),
    Route("/api/outcomes", outcomes),
    post("/api/outcomes", Closing, close_lead),
    Route("/api/shapes/{layer}/{col:int}/{row:int}/{side:int}", shapes),
    Route("/api/dataset", dataset, methods=["POST"]),
    Route("/tiles/{layer}/{zoom:int}/{col:int}/{row:int}", tile),
    Route("/thumbnails/{col:int}/{row:int}/{side:int}", thumbnail),
    Route("/chips/{id}", chip),
    Route("/exports/{name}", download),
    Route("/report.html", report, methods=["GET", "POST"]),
]
