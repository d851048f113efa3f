"""Marks each person for each day of a log, and for each of its recordings that has no date."""

from __future__ import annotations

import logging
import math
import os
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from numbers import Real
from typing import Literal, NamedTuple

from stream.answers.attendance.period import Period, Time, read_bound, read_period
from stream.answers.log_reading import read_log
from stream.answers.presence import DAY_S, EPOCH, Person, Span, summarise, total_s
from stream.core.errors import FacestreamError, check_type
from stream.core.names import name_key
from stream.core.results import Visit, is_stranger
from stream.core.safe_files import StrPath
from stream.core.settings import NEAR_MISS
from stream.store.directory import Directory
from stream.store.gallery import Gallery, as_gallery
from stream.store.record import Record

Status = Literal["present", "late", "probably", "absent"]
_Key = int | str
"""A day since 1970, or a recording without a date."""

logger = logging.getLogger(__name__)


class Mark(NamedTuple):
    """Times are seconds since midnight, or into a recording that has no date."""

    status: Status = "absent"
    first_s: float | None = None
    last_s: float | None = None
    minutes: float = 0.0
    confirm: str = ""
    """For "probably", the id of the stranger's visit that came closest."""


class Session(NamedTuple):
    title: str
    """The day, or the recording."""
    marks: dict[str, Mark]
    """By name, in order. Every session has every person."""
    late_from_s: float | None = None


class Lateness(NamedTuple):
    """Minutes after the start, or a time of day, or neither."""

    minutes: float | None = None
    clock_s: float | None = None


def attendance(
    log: StrPath = "visits.csv",
    start: Time = None,
    end: Time = None,
    late_after: float | str | None = None,
    source: str | None = None,
    gallery: Gallery | StrPath | None = None,
    day_first: bool | None = None,
) -> list[Session]:
    """A session for each day on which anyone was seen, and for each recording without a date."""
    check_type("a log", log, str | os.PathLike, "a path")
    visits = _of_source(read_log(log, day_first), source, log)
    zone = next((visit.start.tzinfo for visit in reversed(visits) if visit.start), None)
    period, lateness = read_period(start, end, day_first, zone), _lateness(late_after)
    if period.has_days and (undated := {visit.source for visit in visits if not visit.start}):
        if all(visit.start is None for visit in visits):
            raise FacestreamError(f"{log}: its visits have no dates, so give no day")
        logger.warning("left out %d recording(s) without a date, as %s", len(undated), min(undated))
    return sessions_of(visits, log, as_gallery(gallery), period, lateness)


def sessions_of(
    visits: list[Visit], log: StrPath, gallery: Gallery, period: Period, lateness: Lateness
) -> list[Session]:
    directory = gallery.directory()
    named = _with_present_names(visits, directory)
    people = {person.name: _spans(person) for person in summarise(named)}
    names = {*directory.names.values(), *(name for name in people if not is_stranger(name))}
    near, starts = _near_misses(visits, log, directory), _starts(visits)
    keys = {key for spans in people.values() for key in spans}
    if period.start.day is not None and period.start.day == period.end.day:
        keys.add(period.start.day)  # Asked for by name, so it is listed though nobody came.
    sessions = []
    for key in sorted(keys, key=lambda key: (isinstance(key, str), key)):
        if window := period.on(None if isinstance(key, str) else key):
            seen = {name: _within(people.get(name, {}).get(key, []), window) for name in names}
            late_s = _late_from(lateness, period, starts.get(key), seen)
            marks = {
                name: _mark(seen[name], late_s) or _probably(near.get((key, name), []), window)
                for name in sorted(names, key=name_key)
            }
            title = key if isinstance(key, str) else str(EPOCH.date() + timedelta(key))
            sessions.append(Session(title, marks, late_s))
    return sessions


def _of_source(visits: list[Visit], source: str | None, log: StrPath) -> list[Visit]:
    if source is None:
        return visits
    wanted = os.path.normpath(source)
    for is_it in (lambda path: path == wanted, lambda path: os.path.basename(path) == wanted):
        if theirs := [visit for visit in visits if is_it(os.path.normpath(visit.source))]:
            return theirs
    raise FacestreamError(f"{log}: no visit has the source {source}")


def _lateness(late_after: float | str | None) -> Lateness:
    check_type("late_after", late_after, Real | str | None, "minutes, or a time such as 09:10")
    if late_after is None:
        return Lateness()
    try:
        minutes = float(str(late_after).replace(",", "."))
    except ValueError:
        minutes = math.nan
        if ":" in str(late_after):
            return Lateness(clock_s=read_bound(str(late_after), "--late-after").seconds)
    if not 0 <= minutes < math.inf:
        raise FacestreamError(f"--late-after is {late_after}; give minutes, or a time as 09:10")
    return Lateness(minutes)


def _with_present_names(visits: list[Visit], directory: Directory) -> list[Visit]:
    """Also one spelling for a name that someone typed in two ways."""
    spellings: dict[str, str] = {}
    present = {
        name: spellings.setdefault(name_key(name), directory.present_name(name, ""))
        for name in dict.fromkeys(visit.name for visit in visits)
    }
    return [v if present[v.name] == v.name else replace(v, name=present[v.name]) for v in visits]


def _spans(person: Person) -> dict[_Key, list[Span]]:
    return dict([*person.days.items(), *person.recordings.items()])


def _near_misses(
    visits: list[Visit], log: StrPath, directory: Directory
) -> dict[tuple[_Key, str], list[tuple[Visit, list[Span]]]]:
    """The strangers who came close to each name, the closest first. Only the record knows."""
    near = defaultdict(list)
    if (record := Record(log)).path.exists():
        with record.reading() as stored:
            guesses = stored.guesses(NEAR_MISS)
        close = [visit for visit in visits if visit.id in guesses and is_stranger(visit.name)]
        for visit in sorted(close, key=lambda visit: -visit.score):
            name = directory.present_name("", guesses[visit.id])
            for key, spans in _spans(summarise([visit])[0]).items():
                near[key, name].append((visit, spans))
    return near


def _starts(visits: list[Visit]) -> dict[_Key, float]:
    """When each day's first recording or run began, if that was on that day."""
    starts: dict[_Key, float] = {}
    for visit in visits:
        if visit.start is None:
            starts[visit.source] = 0
            continue
        day, seconds = divmod((visit.start.replace(tzinfo=None) - EPOCH).total_seconds(), DAY_S)
        if (began_s := seconds - visit.start_s) >= 0:
            starts[int(day)] = min(began_s, starts.get(int(day), began_s))
    return starts


def _late_from(
    lateness: Lateness, period: Period, began_s: float | None, seen: dict[str, list[Span]]
) -> float | None:
    if lateness.minutes is None:
        return lateness.clock_s
    first_arrival_s = min((spans[0][0] for spans in seen.values() if spans), default=0.0)
    known = (each for each in (period.start.seconds, began_s) if each is not None)
    return next(known, first_arrival_s) + 60 * lateness.minutes


def _within(spans: list[Span], window: Span) -> list[Span]:
    inside = (span for span in spans if span[1] >= window[0] and span[0] < window[1])
    return [(max(start, window[0]), min(end, window[1])) for start, end in inside]


def _mark(spans: list[Span], late_from_s: float | None) -> Mark | None:
    if not spans:
        return None
    first_s, last_s = min(start for start, _ in spans), max(end for _, end in spans)
    is_late = late_from_s is not None and first_s > late_from_s
    return Mark("late" if is_late else "present", first_s, last_s, total_s(spans) / 60)


def _probably(near: list[tuple[Visit, list[Span]]], window: Span) -> Mark:
    for visit, spans in near:
        if mark := _mark(_within(spans, window), None):
            return mark._replace(status="probably", confirm=visit.id)
    return Mark()
