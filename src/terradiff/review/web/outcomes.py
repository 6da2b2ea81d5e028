"""Closing a lead on the page."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, StringConstraints
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from terradiff.formats.outcomes import Visit, record_visits, with_outcomes
from terradiff.review.web.bodies import json_bytes
from terradiff.review.web.watcher import Watcher, watcher_of


class _Closing(BaseModel):
    zone: str
    outcome: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
    """Empty to open the lead again."""
    visited: date | None = None


async def outcomes(request: Request) -> Response:
    """Those of all the closed leads, after any that the request gives."""
    closing = None
    if request.method == "POST":
        closing = _Closing.model_validate_json(await json_bytes(request))
    return await run_in_threadpool(_answer, watcher_of(request), closing)


def _answer(watcher: Watcher, closing: _Closing | None) -> Response:
    result = watcher.current().session.result
    if closing:
        if not any(zone.name == closing.zone for zone in result.zones):
            raise HTTPException(409, "The result has no such parcel. Reload the page.")
        visit = Visit(closing.outcome, closing.visited) if closing.outcome else Visit(None)
        record_visits(watcher.folder, result, {closing.zone: visit})
        watcher.follow_soon()
    closed = (zone for zone in with_outcomes(result, watcher.folder).zones if zone.outcome)
    return JSONResponse(
        [[zone.name, zone.outcome, zone.visited and zone.visited.isoformat()] for zone in closed]
    )
