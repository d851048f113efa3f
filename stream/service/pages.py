"""The page's screens, rendered here. Its script only sends forms and fetches these again."""

from datetime import date, datetime
from itertools import groupby
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Request, UploadFile
from fastapi.responses import HTMLResponse

from stream.answers.pages import templates
from stream.core.results import UNKNOWN, is_stranger
from stream.service.api import Wanted
from stream.service.desk import AtDesk
from stream.service.uploads import MOST_BYTES, MOST_PHOTOS
from stream.store.browsing import Filter

router = APIRouter(include_in_schema=False)
_VISITS_A_PAGE = 60
_LATEST_VISITS = 6


@router.get("/")
def live(desk: AtDesk) -> HTMLResponse:
    here = desk.visits.here()
    latest = desk.visits.page(Filter(), _LATEST_VISITS + len(here)).visits
    earlier = [visit for visit in latest if not visit.is_here][:_LATEST_VISITS]
    return render(
        "live", cameras=desk.cameras.all(), here=here, earlier=earlier, names=desk.names()
    )


@router.get("/visits")
def visits(desk: AtDesk, wanted: Wanted, after: str | None = None) -> HTMLResponse:
    page = desk.visits.page(wanted, _VISITS_A_PAGE, after)
    chosen = {"person": wanted.name, "camera": wanted.source, "day": wanted.first_day}
    return render(
        "visits",
        days=[(day, list(some)) for day, some in groupby(page.visits, lambda v: _day(v.start))],
        older=page.next,
        is_first_page=after is None,
        chosen=chosen,
        query=lambda **more: urlencode({key: v for key, v in (chosen | more).items() if v}),
        names=desk.names(),
        sources=desk.visits.sources(),
    )


@router.get("/review")
def review(desk: AtDesk) -> HTMLResponse:
    undoable, days = desk.changes.undoable(), desk.sightings.keep_days()
    return render(
        "review", review=desk.visits.review(), names=desk.names(), undoable=undoable, days=days
    )


@router.get("/people")
def people(desk: AtDesk) -> HTMLResponse:
    return render("people", people=desk.people(), names=desk.names())


@router.get("/people/{person}")
def person(desk: AtDesk, person: str) -> HTMLResponse:
    everyone = desk.people()
    if not (found := [each for each in everyone if each.id == person]):
        raise HTTPException(404, "there is no such person")
    latest = desk.visits.page(Filter(found[0].name), _LATEST_VISITS).visits
    others = [each for each in everyone if each.id != person]
    return render("person", person=found[0], others=others, visits=latest, names=desk.names())


@router.post("/search")
async def search(desk: AtDesk, photo: UploadFile) -> HTMLResponse:
    return render("found", found=await desk.with_photos(desk.search, [photo]))


def problem_page(request: Request, status: int, message: str) -> HTMLResponse:
    was_wrong = "token" in request.query_params
    screen = "sign_in" if status == 401 else "problem"
    return render(screen, status, message=message, was_wrong=was_wrong)


def render(screen: str, status: int = 200, **values: Any) -> HTMLResponse:
    page = _TEMPLATES.get_template(f"{screen}.html.jinja").render(screen=screen, **values)
    return HTMLResponse(page.encode(errors="backslashreplace"), status)


def _moment(text: str) -> datetime | None:
    """None for a visit without a date, or with one that a spreadsheet has spelled anew."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _day(text: str) -> str:
    if not (moment := _moment(text)):
        return "Without a date"
    year = f" {moment.year}" * (moment.year != date.today().year)
    spelled = f"{moment:%A} {moment.day} {moment:%B}{year}"
    return {0: "Today", 1: "Yesterday"}.get((date.today() - moment.date()).days, spelled)


def _clock(text: str) -> str:
    return f"{moment:%H:%M:%S}" if (moment := _moment(text)) else text


def _when(text: str) -> str:
    return f"{_day(text)}, {moment:%H:%M}" if (moment := _moment(text)) else text


def _length(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{max(round(seconds), 1)}\N{NO-BREAK SPACE}s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def _shown(name: str) -> str:
    return "Stranger" + name.removeprefix(UNKNOWN).replace("-", " ") if is_stranger(name) else name


_TEMPLATES = templates(__package__, "templates")
_TEMPLATES.auto_reload = False
_TEMPLATES.filters |= {"clock": _clock, "when": _when, "length_of": _length, "shown": _shown}
_TEMPLATES.tests["stranger"] = is_stranger
_TEMPLATES.globals |= {"most_bytes": MOST_BYTES, "most_photos": MOST_PHOTOS}
