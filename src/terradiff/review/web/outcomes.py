"""Closing a lead on the page."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, StringConstraints
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from terradiff.formats.outcomes import Visit, record_visits, with_outcomes
from terradiff.review.web.watcher import session_of, watcher_of


class Closing(BaseModel):
    zone: str
    outcome: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
    """Empty to open the lead again."""
    visited: date | None = None


def close_lead(request: Request, closing: Closing) -> Response:
    session = session_of(request)
    if not any(zone.name == closing.zone for zone in session.result.zones):
        raise HTTPException(409, "The result has no such parcel. Reload the page.")
    visit = Visit(closing.outcome, closing.visited) if closing.outcome else Visit(None)
    record_visits(session.folder, session.result, {closing.zone: visit})
    watcher_of(request).follow_soon()
    return outcomes(request)


def outcomes(request: Request) -> Response:
    """Those of all the closed leads."""
    session = session_of(request)
    closed = (zone for zone in with_outcomes(session.result, session.folder).zones if zone.outcome)
    return JSONResponse(
        [[zone.name, zone.outcome, zone.visited and zone.visited.isoformat()] for zone in closed]
    )
