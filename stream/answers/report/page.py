"""Fills in the report's template."""

from pathlib import Path

from stream.answers.attendance import tables
from stream.answers.attendance.period import Period
from stream.answers.attendance.sheet import Lateness, sessions_of
from stream.answers.log_reading import read_log
from stream.answers.pages import check_page, write_page
from stream.answers.presence import Person, summarise
from stream.answers.report.thumbnails import read_thumbnails
from stream.answers.report.timelines import STRIP_WIDTH, Calendar, Recordings, duration
from stream.core.cells import on_one_line
from stream.core.results import Visit
from stream.core.safe_files import StrPath, refuse_to_replace
from stream.store.gallery import Gallery, as_gallery

_MOST_SESSIONS = 31
"""A month of days. `attendance` gives any others."""
_MOST_MARKS = 10_000
"""Keeps the page quick to open."""


def write_report(
    log: StrPath,
    output: StrPath,
    sightings: StrPath | None = None,
    day_first: bool | None = None,
    gallery: Gallery | StrPath | None = None,
) -> list[Person]:
    """Write the page, and return the people on it."""
    refuse_to_replace(output, log)
    check_page(output)
    people = summarise(visits := read_log(log, day_first))
    thumbnails = {} if sightings is None else read_thumbnails(people, sightings)
    axes: list[Calendar | Recordings] = [Calendar(people), Recordings(people)]
    write_page(
        "report/page.html.jinja",
        output,
        any(thumbnails.values()),
        title=on_one_line(Path(log).name),
        people=people,
        visit_count=len(visits),
        source_count=len({visit.source for visit in visits}),
        axes=[axis for axis in axes if axis.ticks],
        thumbnails=thumbnails,
        strip_width=STRIP_WIDTH,
        duration=duration,
        **_attendance(visits, log, as_gallery(gallery)),
    )
    return people


def _attendance(visits: list[Visit], log: StrPath, gallery: Gallery) -> dict[str, object]:
    """Of the latest sessions, and only if somebody is enrolled who could be absent."""
    if not (enrolled := gallery.people()):
        return {"sheet": []}
    most = min(max(_MOST_MARKS // len(enrolled), 1), _MOST_SESSIONS)
    sessions = sessions_of(visits, log, gallery, Period(), Lateness())
    shown = sessions[-most:]
    about = (
        tables.heading(shown[0])
        if len(sessions) == 1
        else f"the last {len(shown)} of {len(sessions)} days or recordings"
    )
    return {"sheet": tables.rows_of(shown) if shown else [], "sheet_about": about}
