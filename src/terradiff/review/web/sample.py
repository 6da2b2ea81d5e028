"""The page on which the sample of ``assess`` is judged, and what it can fetch and send.

No response tells a plot's stratum, or what is mapped in it before it is judged.
"""

from functools import lru_cache
from pathlib import Path

import shapely
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from terradiff import defaults
from terradiff.assessment.sample import Judgement, Sample
from terradiff.assessment.sampler import Sampler
from terradiff.result.assessment import Assessment
from terradiff.review.web.bodies import json_bytes
from terradiff.review.web.watcher import watcher_of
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


async def page(request: Request) -> Response:
    return FileResponse(Path(__file__).with_name("static") / "sample.html")


async def open_sample(request: Request) -> Response:
    """Draws the sample if there is none, and enlarges it if asked."""
    opening = _Opening.model_validate_json(await json_bytes(request))

    def work() -> Response:
        sampler = _sampler(request)
        with watcher_of(request).writing:
            sample = sampler.open(opening.size)
        return JSONResponse(_progress(sampler, sample, sampler.assess(sample)))

    return await run_in_threadpool(work)


async def judge(request: Request) -> Response:
    sent = _Judging.model_validate_json(await json_bytes(request))

    def work() -> Response:
        sampler, index = _sampler(request), request.path_params["index"]
        with watcher_of(request).writing:
            sample = sampler.judge(sent.sample, index, sent.judgement, sent.corrects)
            return JSONResponse(_progress(sampler, sample, sampler.publish(sample)))

    return await run_in_threadpool(work)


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
    tiles = watcher_of(request).current().tiles
    content = tiles.thumbnail(view.col, view.row, view.side, PICTURE)
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "max-age=3600"})


def _progress(sampler: Sampler, sample: Sample, assessment: Assessment | None) -> Document:
    units = sampler.result.provenance.units
    return {
        "units": units,
        "name": sample.name,
        "size": sample.size,
        "most": len(sample.plots),
        "judged": len(sample.judgements),
        "dates": [source.date for source in sampler.result.provenance.inputs.values()],
        "assessment": assessment
        and assessment.model_dump() | {"sentence": assessment.sentence_in(units)},
    }


def _sampler(request: Request) -> Sampler:
    session = watcher_of(request).current().session
    return _samplers(session.folder, session.result)


SAMPLE_ROUTES = [
    Route("/sample", page),
    Route("/api/sample", open_sample, methods=["POST"]),
    Route("/api/sample/plots/{index:int}", plot),
    Route("/api/sample/plots/{index:int}", judge, methods=["POST"]),
    Route("/api/sample/picture", picture),
]
