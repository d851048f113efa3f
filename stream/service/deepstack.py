"""DeepStack's face API, as its clients and CodeProject.AI's speak it.

They hold `confidence` and `similarity` against bars from 0.4 to 0.8, which a stranger's score often
passes. So, as in DeepStack, a stranger has the confidence 0, and two people stay under 0.4.
"""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Any

import numpy as np
from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.datastructures import FormData

from stream.api import detect, identify, verify
from stream.core.errors import FacestreamError
from stream.core.results import UNKNOWN, Box
from stream.media.pictures import as_grey
from stream.service.desk import Desk
from stream.service.uploads import Upload

router = APIRouter(prefix="/v1/vision/face", tags=["DeepStack"])
_UNDER_EVERY_BAR = 0.39
_Answer = dict[str, Any]
_Call = Callable[[Desk, FormData], Awaitable[_Answer]]


def _route(*paths: str) -> Callable[[_Call], _Call]:
    def register(call: _Call) -> _Call:
        async def answer(request: Request) -> JSONResponse:
            desk, started = request.app.state.desk, perf_counter()
            async with request.form() as form:
                if not (request.state.has_token or desk.access.is_token(form.get("api_key"))):
                    raise HTTPException(401, "Incorrect api key")
                fields = await call(desk, form)
            duration_ms = round(1000 * (perf_counter() - started))
            return JSONResponse({"success": True, **fields, "duration": duration_ms})

        for path in paths:
            router.post(path, name=call.__name__, description=call.__doc__ or "")(answer)
        return call

    return register


@_route("", "/")
async def find_faces(desk: Desk, form: FormData) -> _Answer:
    """Takes `image` and `min_confidence`."""
    least = _min_confidence(form)

    def predictions(photos: list[Upload]) -> list[_Answer]:
        grey = photos[0].read_with(as_grey)
        rows = detect(grey, desk.settings).tolist()
        return [_prediction(Box(*box), score, grey) for *box, score in rows if score >= least]

    return {"predictions": await desk.with_photos(predictions, form.getlist("image"))}


@_route("/recognize")
async def recognize(desk: Desk, form: FormData) -> _Answer:
    """Takes `image`, and `min_confidence`, which can make it stricter but never laxer."""
    least = _min_confidence(form)

    def predictions(photos: list[Upload]) -> list[_Answer]:
        grey = photos[0].read_with(as_grey)
        return [
            _prediction(face.box, face.score, grey) | {"userid": face.name}
            if face.name != UNKNOWN and face.score >= least
            else _prediction(face.box, 0, grey) | {"userid": UNKNOWN}
            for face in identify(grey, desk.gallery, desk.settings)
        ]

    return {"predictions": await desk.with_photos(predictions, form.getlist("image"))}


@_route("/register")
async def register(desk: Desk, form: FormData) -> _Answer:
    """Takes `userid`, and photos under any names. They join the person's earlier ones."""
    name = _userid(form)
    is_new = not (await run_in_threadpool(desk.gallery.directory)).id_of(name)
    await desk.with_photos(lambda photos: desk.changes.add(name, photos), _files(form))
    return {"message": "face added" if is_new else "face updated"}


@_route("/list")
async def list_faces(desk: Desk, form: FormData) -> _Answer:
    return {"faces": await run_in_threadpool(desk.names)}


@_route("/delete")
async def delete(desk: Desk, form: FormData) -> _Answer:
    """Takes `userid` out of the gallery. Their visits stay in the log."""
    await run_in_threadpool(desk.changes.remove, _userid(form))
    return {}


@_route("/match")
async def match(desk: Desk, form: FormData) -> _Answer:
    """Takes two photos."""

    def similarity(photos: list[Upload]) -> float:
        if len(photos) != 2:
            raise FacestreamError(f"expected two image files, not {len(photos)}")
        one, other = (photo.content for photo in photos)
        same, score = verify(one, other, desk.settings, desk.gallery.recogniser_path)
        return round(score if same else _UNDER_EVERY_BAR * score, 4)

    return {"similarity": await desk.with_photos(similarity, _files(form))}


def _prediction(box: Box, confidence: float, grey: np.ndarray) -> _Answer:
    """Clients cut the box out of their picture, so it must lie inside that."""
    height, width = grey.shape
    return {
        "confidence": round(confidence, 4),
        "x_min": max(round(box.x), 0),
        "y_min": max(round(box.y), 0),
        "x_max": min(round(box.x + box.w), width),
        "y_max": min(round(box.y + box.h), height),
    }


def _min_confidence(form: FormData) -> float:
    try:
        least = float(str(form.get("min_confidence") or 0))
    except ValueError:
        least = math.nan
    if not 0 <= least <= 1:
        raise FacestreamError("min_confidence must be a number from 0 to 1")
    return least


def _userid(form: FormData) -> str:
    if not isinstance(name := form.get("userid"), str) or not name.strip():
        raise FacestreamError("userid not specified")
    return name


def _files(form: FormData) -> list[object]:
    return [value for _, value in form.multi_items()]
