"""The web application, for a result on disk or for two images that are yet to be dropped."""

import mimetypes
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from terradiff.api import Comparer
from terradiff.datasets.text import faults
from terradiff.errors import TerradiffError, TerradiffWarning
from terradiff.review.reopen import Moved
from terradiff.review.web.desk import Desk
from terradiff.review.web.guard import LOOPBACK_NAMES, Guard
from terradiff.review.web.routes import ROUTES
from terradiff.review.web.start import Starter

STATIC = Path(__file__).with_name("static")


def review_app(
    folder: Path, moved: Moved | None = None, host: str = LOOPBACK_NAMES[0]
) -> Starlette:
    app = _empty_app(host)
    app.state.desk = Desk(folder, moved)
    return app


def start_app(comparer: Comparer, parent: Path, host: str = LOOPBACK_NAMES[0]) -> Starlette:
    """Compares two uploads into a new folder in ``parent``, and then reviews that."""
    app = _empty_app(host)

    def finish(folder: Path) -> None:
        app.state.desk = Desk(folder)
        print(
            f"The result is in {folder}. To come back to it: terradiff review {folder}", flush=True
        )

    app.state.starter = Starter(comparer, parent, finish)
    app.routes.extend(app.state.starter.routes)
    return app


def _empty_app(host: str) -> Starlette:
    # Windows' registry may call scripts plain text, which a browser refuses to run as modules.
    mimetypes.add_type("text/javascript", ".js")
    refusals = (HTTPException, TerradiffError, ValidationError, ClientDisconnect)
    app = Starlette(
        routes=[Route("/", _page), *ROUTES, Mount("/static", StaticFiles(directory=STATIC))],
        middleware=[Middleware(Guard, host=host)],
        exception_handlers=dict.fromkeys(refusals, _refuse),
        lifespan=_lifespan,
    )
    app.state.desk = app.state.starter = None
    return app


async def _page(request: Request) -> Response:
    name = "review.html" if request.app.state.desk else "start.html"
    return FileResponse(STATIC / name, headers={"Cache-Control": "no-store"})


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, ValidationError):
        return JSONResponse({"error": f"The request is malformed: {faults(error)}."}, 400)
    return JSONResponse({"error": str(error)}, 400)


@asynccontextmanager
async def _lifespan(app: Starlette) -> AsyncIterator[None]:
    yield
    for part in filter(None, (app.state.starter, app.state.desk)):
        try:
            part.close()
        except TerradiffError as error:
            warnings.warn(f"The report is out of date. {error}", TerradiffWarning, stacklevel=1)
