"""Fills in the report's template."""

import secrets
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from stream.answers.report.reading import read_log
from stream.answers.report.summary import Person, summarise
from stream.answers.report.thumbnails import read_thumbnails
from stream.answers.report.timelines import STRIP_WIDTH, Calendar, Recordings, duration
from stream.core.cells import on_one_line
from stream.core.errors import FacestreamError
from stream.core.safe_files import StrPath, refuse_to_replace, replace_file, writing


def write_report(
    log: StrPath, output: StrPath, sightings: StrPath | None = None, day_first: bool | None = None
) -> list[Person]:
    """Write the page, and return the people on it. A page that shows faces is private."""
    refuse_to_replace(output, log)
    _refuse_other_content(Path(output))
    people = summarise(read_log(log, day_first))
    thumbnails = {} if sightings is None else read_thumbnails(people, sightings)
    page = _render(on_one_line(Path(log).name), people, thumbnails)
    with writing(output):
        replace_file(output, page.encode(), private=any(thumbnails.values()))
    return people


def _refuse_other_content(output: Path) -> None:
    with writing(output):
        if output.is_file():
            with output.open("rb") as file:
                start = file.read(14).lower()
            if start not in (b"", b"<!doctype html"):
                raise FacestreamError(f"{output} exists and is not a page; choose another output")


def _render(title: str, people: list[Person], thumbnails: dict[str, list[str]]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["duration"] = duration
    environment.filters["count"] = _count
    axes: list[Calendar | Recordings] = [Calendar(people), Recordings(people)]
    return environment.get_template("page.html.jinja").render(
        title=title,
        people=people,
        visit_count=sum(len(person.visits) for person in people),
        source_count=len({visit.source for person in people for visit in person.visits}),
        axes=[axis for axis in axes if axis.ticks],
        thumbnails=thumbnails,
        strip_width=STRIP_WIDTH,
        nonce=secrets.token_urlsafe(),
    )


def _count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
