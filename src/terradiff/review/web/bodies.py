"""Reading a request's body, up to a limit."""

from collections.abc import AsyncIterator

from starlette.exceptions import HTTPException
from starlette.requests import Request

MOST_JSON_BYTES = 4_000_000


async def bounded_chunks(request: Request, limit: int, refusal: str) -> AsyncIterator[bytes]:
    """Refuses at once if the declared length is too great, and else when the limit is passed."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise HTTPException(413, refusal)
    received = 0
    async for chunk in request.stream():
        received += len(chunk)
        if received > limit:
            raise HTTPException(413, refusal)
        yield chunk


async def json_bytes(request: Request) -> bytes:
    chunks = bounded_chunks(request, MOST_JSON_BYTES, "The request is too large.")
    return b"".join([chunk async for chunk in chunks])
