"""The web application: the home, and below it the review of each comparison."""

import mimetypes
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from terradiff.api import Comparer
from terradiff.errors import TerradiffError
from terradiff.review.session import Moved
from terradiff.review.web.endpoints import STATIC, page
from terradiff.review.web.guard import LOOPBACK_NAMES, Guard
from terradiff.review.web.home.comparisons import Comparisons, address_of
from terradiff.review.web.home.start import Starter
from terradiff.review.web.routes import ROUTES
from terradiff.review.web.sample import SAMPLE_ROUTES
from terradiff.storage.documents import faults

MOST_JSON_BYTES = 4_000_000


def review_app(
    folder: Path, moved: Moved | None = None, host: str = LOOPBACK_NAMES[0]
) -> Starlette:
    """Opens on this result. Its home holds the results beside it."""
    comparisons = Comparisons(folder.resolve().parent)
    comparisons.start_on(folder, moved)
    return _app(comparisons, None, host)


def start_app(comparer: Comparer | None, parent: Path, host: str = LOOPBACK_NAMES[0]) -> Starlette:
    """Opens on the home of the results in ``parent``. It offers the user's own model first."""
    return _app(Comparisons(parent.resolve()), comparer, host)


def _app(comparisons: Comparisons, comparer: Comparer | None, host: str) -> Starlette:
    # Windows' registry may call scripts plain text, which a browser refuses to run as modules.
    mimetypes.add_type("text/javascript", ".js")
    starter = Starter(comparisons, comparer)
    token, ticket = secrets.token_hex(24), secrets.token_hex(24)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        starter.close()
        comparisons.close()

    refusals = (HTTPException, TerradiffError, ValidationError, ClientDisconnect)
    app = Starlette(
        routes=[
            Route("/", _front_page),
            page("/home", "home.html"),
            *comparisons.routes,
            *starter.routes,
            Mount("/comparisons/{key}", routes=[*ROUTES, *SAMPLE_ROUTES]),
            Mount("/static", StaticFiles(directory=STATIC)),
        ],
        middleware=[Middleware(Guard, host=host, token=token, ticket=ticket)],
        exception_handlers=dict.fromkeys(refusals, _refuse),
        lifespan=lifespan,
        max_body_size=MOST_JSON_BYTES,
    )
    app.state.comparisons, app.state.starter = comparisons, starter
    app.state.token, app.state.ticket = token, ticket
    return app


async def _front_page(request: Request) -> Response:
    """A browser goes on to the comparison's own address, so that its tab never shows another."""
    folder = request.app.state.comparisons.given
    return RedirectResponse(address_of(folder) if folder else "/home")


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, ValidationError):
        return JSONResponse({"error": f"The request is malformed: {faults(error)}."}, 400)
    return JSONResponse({"error": str(error)}, 400)
