"""The JSON API, which the page's script uses too."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Header, HTTPException, Query, UploadFile
from fastapi.responses import Response, StreamingResponse
from pydantic import BeforeValidator

from stream.core.results import UNKNOWN
from stream.service.cameras import jpeg_of
from stream.service.desk import AtDesk
from stream.service.models import (
    CameraInfo,
    CorrectionRequest,
    Found,
    MergeRequest,
    NewName,
    Outcome,
    Person,
    Review,
    VisitInfo,
    VisitPage,
)
from stream.store.browsing import Filter

router = APIRouter(prefix="/api")
Day = Annotated[date | None, BeforeValidator(lambda text: text or None)]


class Jpeg(Response):
    media_type = "image/jpeg"


class Csv(StreamingResponse):
    media_type = "text/csv"


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


def _filter(desk: AtDesk, person: str = "", camera: str = "", day: Day = None) -> Filter:
    """`person` is a name, or `unknown` for all strangers."""
    if person and person != UNKNOWN:
        person = desk.gallery.directory().present_name(person, "")
    return Filter(person, camera, str(day or ""), str(day or ""))


Wanted = Annotated[Filter, Depends(_filter)]


@router.get("/cameras")
def cameras(desk: AtDesk) -> list[CameraInfo]:
    return desk.cameras.all()


@router.get("/cameras/{camera}/picture.jpg", response_class=Jpeg)
def camera_picture(
    desk: AtDesk, camera: str, width: Annotated[int, Query(ge=64, le=7680)] = 1280
) -> Response:
    """The latest frame, with its labels."""
    return _jpeg(desk.cameras.picture(camera, width))


@router.get("/here")
def who_is_here(desk: AtDesk) -> list[VisitInfo]:
    return desk.visits.here()


@router.get("/events", response_class=EventStream)
async def events(desk: AtDesk, last_event_id: Annotated[int | None, Header()] = None) -> Response:
    """Server-sent events: `arrival`, `naming`, `merge` and `departure` as `run --json` prints
    them, `camera` when one goes down or comes up, and `change` when a user has changed a name."""
    return EventStream(desk.board.stream(last_event_id), headers={"X-Accel-Buffering": "no"})


@router.get("/visits")
def visits(
    desk: AtDesk,
    wanted: Wanted,
    after: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> VisitPage:
    """The newest first."""
    return desk.visits.page(wanted, limit, after)


@router.get("/visits.csv", response_class=Csv)
def visits_csv(desk: AtDesk, wanted: Wanted) -> Response:
    return Csv(desk.visits.csv(wanted), headers=_saved_as("visits.csv"))


@router.get("/attendance.csv", response_class=Csv)
def attendance_csv(desk: AtDesk, day: Day = None, camera: str = "") -> Response:
    """Of one day, or without `day` of the last 31."""
    name = f"attendance-{day}.csv" if day else "attendance.csv"
    return Csv([desk.visits.attendance(day, camera)], headers=_saved_as(name))


@router.get("/visits/{visit}/face.jpg", response_class=Jpeg)
def visit_face(desk: AtDesk, visit: str) -> Response:
    return _jpeg(desk.visits.face(visit))


@router.get("/review")
def review(desk: AtDesk) -> Review:
    return desk.visits.review()


@router.post("/corrections")
def correct(desk: AtDesk, said: CorrectionRequest) -> Outcome:
    """Names, confirms or refuses visits. The gallery learns from their faces."""
    return desk.changes.correct(said.visits, said.name)


@router.delete("/corrections/{correction}")
def undo(desk: AtDesk, correction: str) -> Outcome:
    return desk.changes.undo(correction)


@router.get("/people")
def people(desk: AtDesk) -> list[Person]:
    return desk.people()


@router.post("/people")
async def add_person(
    desk: AtDesk, name: Annotated[str, Form()], photos: list[UploadFile]
) -> Outcome:
    """Enrols someone, or adds faces to them."""
    return await desk.with_photos(lambda uploads: desk.changes.add(name, uploads), photos)


@router.patch("/people/{person}")
def rename(desk: AtDesk, person: str, new: NewName) -> Outcome:
    return desk.changes.rename(person, new.name)


@router.post("/people/{person}/merge")
def merge(desk: AtDesk, person: str, other: MergeRequest) -> Outcome:
    return desk.changes.merge(person, other.into)


@router.delete("/people/{person}")
def forget(desk: AtDesk, person: str) -> Outcome:
    """Erases them from the gallery, the log and the kept faces."""
    return desk.changes.forget(person)


@router.get("/people/{person}/faces/{face}.jpg", response_class=Jpeg)
def person_face(desk: AtDesk, person: str, face: str) -> Response:
    picture = desk.gallery.picture(person, face)
    return _jpeg(picture if isinstance(picture, bytes | None) else jpeg_of(picture))


@router.delete("/people/{person}/faces/{face}")
def remove_face(desk: AtDesk, person: str, face: str) -> Outcome:
    return desk.changes.remove_face(person, face)


@router.post("/search")
async def search(desk: AtDesk, photo: UploadFile) -> Found:
    """The visits, of those whose faces are kept, that show the person in this photo."""
    return await desk.with_photos(desk.search, [photo])


def _jpeg(picture: bytes | None) -> Response:
    if picture is None:
        raise HTTPException(404, "there is no such picture")
    return Jpeg(picture)


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
