"""The page on which the sample of ``assess`` is judged, and what it can fetch and send.

No response tells a plot's stratum, or what is mapped in it before it is judged.
"""

from functools import lru_cache

import shapely
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from terradiff import defaults
from terradiff.assessment.sample import Judgement, Sample
from terradiff.assessment.sampler import Sampler
from terradiff.render.heading import panel_names
from terradiff.result.assessment import Assessment
from terradiff.review.web.endpoints import page, post
from terradiff.review.web.watcher import session_of, watcher_of
from terradiff.storage.documents import Document

PICTURE = 768
MARGIN_M = 32
"""Shown around a plot at first, so that a house on its border is seen whole."""

_samplers = lru_cache(4)(Sampler)


class _Opening(BaseModel):
    size: int | None = Field(None, ge=1, le=defaults.MOST_PLOTS)


class _Judging(BaseModel):
    sample: str
    judgement: Judgement
    corrects: bool


class _View(BaseModel):
    """A square of the grid's pixels, which may reach past its edge."""

    col: int = Field(ge=-(10**7), le=10**7)
    row: int = Field(ge=-(10**7), le=10**7)
    side: int = Field(ge=1, le=4096)


def open_sample(request: Request, opening: _Opening) -> Response:
    """Draws the sample if there is none, and enlarges it if asked."""
    sampler = _sampler(request)
    with watcher_of(request).writing:
        sample = sampler.open(opening.size)
    return JSONResponse(_progress(sampler, sample, sampler.assess(sample)))


def judge(request: Request, sent: _Judging) -> Response:
    sampler, index = _sampler(request), request.path_params["index"]
    with watcher_of(request).writing:
        sample = sampler.judge(sent.sample, index, sent.judgement, sent.corrects)
        return JSONResponse(_progress(sampler, sample, sampler.publish(sample)))


def plot(request: Request) -> Response:
    sampler, index = _sampler(request), request.path_params["index"]
    sample = sampler.read()
    if index > len(sample.judgements) or index >= sample.size:
        raise HTTPException(404, "The sample has changed. Reload the page.")
    box, margin = sample.box(index), round(MARGIN_M / sampler.result.grid.resolution)
    document: Document = {
        "box": box._asdict(),
        "view": {"col": box.col - margin, "row": box.row - margin, "side": box.width + 2 * margin},
    }
    if index < len(sample.judgements):
        mapped = sampler.mapped.touching(box.outline)
        rings = shapely.get_exterior_ring(mapped.outlines)
        document["judgement"] = sample.judgements[index].model_dump()
        document["mapped"] = [
            {"direction": "built" if built else "removed", "corners": list(ring.coords)}
            for ring, built in zip(rings, mapped.built, strict=True)
        ]
    return JSONResponse(document)


def picture(request: Request) -> Response:
    """Before and after, side by side."""
    view = _View.model_validate(dict(request.query_params))
    content = session_of(request).tiles.thumbnail(view.col, view.row, view.side, PICTURE)
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "max-age=3600"})


def _progress(sampler: Sampler, sample: Sample, assessment: Assessment | None) -> Document:
    provenance = sampler.result.provenance
    return {
        "units": provenance.units,
        "isInventory": provenance.is_inventory,
        "panels": panel_names(provenance),
        "name": sample.name,
        "size": sample.size,
        "most": len(sample.plots),
        "judged": len(sample.judgements),
        "dates": provenance.dates,
        "assessment": assessment and assessment.model_dump() | {"sentence": assessment.sentence},
    }


def _sampler(request: Request) -> Sampler:
    session = session_of(request)
    return _samplers(session.folder, session.result)


SAMPLE_ROUTES = [
    page("/sample", "sample.html"),
    post("/api/sample", _Opening, open_sample),
    Route("/api/sample/plots/{index:int}", plot),
    post("/api/sample/plots/{index:int}", _Judging, judge),
    Route("/api/sample/picture", picture),
]
