"""The two kinds of route that every part of the server has."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

STATIC = Path(__file__).with_name("static")


def page(path: str, name: str) -> Route:
    return Route(path, lambda _: FileResponse(STATIC / name, headers={"Cache-Control": "no-store"}))


def post(path: str, kind: Any, handle: Callable[[Request, Any], Response]) -> Route:
    """``handle`` runs in a thread, and is given the request's JSON as a valid ``kind``."""
    adapter = TypeAdapter(kind)

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(handle, request, adapter.validate_json(await request.body()))

    return Route(path, endpoint, methods=["POST"])
