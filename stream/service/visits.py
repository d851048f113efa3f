"""The service's questions to the record and the sightings."""

from __future__ import annotations

import codecs
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta

from stream.answers.attendance.period import read_period
from stream.answers.attendance.sheet import Lateness, sessions_of
from stream.answers.attendance.tables import csv_bytes
from stream.answers.find.query import Query
from stream.answers.find.search import search
from stream.core.errors import FacestreamError
from stream.core.log_rows import Layout, LogRow
from stream.core.results import UNKNOWN, Visit, is_stranger
from stream.core.settings import NEAR_MISS
from stream.outputs.scene import Scene
from stream.running.feeds import Feeds
from stream.service.cameras import jpeg_of
from stream.service.models import (
    MOST_VISITS_CORRECTED,
    Found,
    Review,
    StrangerGroup,
    VisitInfo,
    VisitPage,
)
from stream.store.browsing import Filter, Place
from stream.store.directory import Directory
from stream.store.index import packed_embeddings
from stream.store.record import Entry, State
from stream.store.sightings import SightingsFolder

_MOST_TO_REVIEW = 24
"""Of each kind. The next ones move up as these are dealt with."""
_MOST_SOURCES = 200
_MOST_FOUND = 200
_ROWS_AT_ONCE = 2000
"""A download takes its turn at the record for this many, so that a slow one blocks no writer."""
_ATTENDANCE_DAYS = 31


class Visits:
    def __init__(self, feeds: Feeds, scene: Scene, sightings: SightingsFolder) -> None:
        self._feeds, self._scene, self._sightings = feeds, scene, sightings
        self._record = feeds.visit_log.record

    def here(self) -> list[VisitInfo]:
        """The latest to arrive first."""
        visits = self._scene.visits
        with self._record.reading() as record:
            stored = {entry.row.visit: entry for entry in record.with_ids(visits)}
        entries = [stored.get(each.id) or Entry(LogRow.of(each)) for each in visits.values()]
        return self._infos(reversed(entries))

    def page(self, wanted: Filter, count: int, after: str | None = None) -> VisitPage:
        with self._record.reading() as record:
            entries = record.browsing.page(wanted, count + 1, _place(after) if after else None)
        last = Place.of(entries[count - 1]) if len(entries) > count else None
        return VisitPage(
            visits=self._infos(entries[:count]), next=last and f"{last.serial}~{last.start}"
        )

    def sources(self) -> list[str]:
        with self._record.reading() as record:
            return list(
                dict.fromkeys([*self._scene.cameras, *record.browsing.sources(_MOST_SOURCES)])
            )

    def last_seen(self, names: Iterable[str]) -> dict[str, str]:
        with self._record.reading() as record:
            latest = {name: record.browsing.page(Filter(name), 1) for name in names}
        return {name: entries[0].row.end for name, entries in latest.items() if entries}

    def face(self, visit: str) -> bytes | None:
        """A JPEG, in colour unless a run without colour kept it."""
        if (likeness := self._feeds.likeness(visit)) and likeness.wide_crop:
            return likeness.wide_crop.jpeg
        with suppress(OSError, ValueError):
            if (colour := self._sightings.colour_picture(visit)).exists():
                return colour.read_bytes()
            if (crop := self._sightings.crop(visit)) is not None:
                return jpeg_of(crop)
        return None

    def review(self) -> Review:
        here = [each for each in self.here() if is_stranger(each.name) and not each.is_confirmed]
        # By number alone: one tap names a whole group, so none is joined on a mere likeness.
        by_number = defaultdict(list)
        for sighting in self._sightings.newest_strangers(MOST_VISITS_CORRECTED):
            by_number[sighting.name].append(sighting.visit)
        groups = sorted(by_number.values(), key=len, reverse=True)[:_MOST_TO_REVIEW]
        with self._record.reading() as record:
            near = record.browsing.near_misses(10 * _MOST_TO_REVIEW)
            grouped = list(map(record.with_ids, groups))
        asked = (each for each in self._infos(near) if each.may_be and each.face)
        return Review(
            here=here,
            near_misses=[each for each in asked if not each.is_here][:_MOST_TO_REVIEW],
            groups=[
                _group(visits)
                for entries in grouped
                if (visits := [v for v in self._infos(entries[::-1]) if is_stranger(v.name)])
            ],
        )

    def search(self, query: Query) -> Found:
        """Among the faces that are kept. Each camera is judged apart, as in `find`."""
        faces = {each.visit: each.embedding for each in self._sightings.sightings()}
        by_source: dict[str, list[Entry]] = defaultdict(list)
        with self._record.reading() as record:
            for entry in record.with_ids(faces):
                by_source[entry.row.source].append(entry)
        groups = list(by_source.values())
        packed = (packed_embeddings(faces[entry.row.visit] for entry in each) for each in groups)
        gallery, rate = self._feeds.gallery, self._feeds.settings.false_accept
        hits = search(enumerate(packed), query, gallery.recogniser.calibration, rate)
        sure, possibly = (
            self._infos(groups[hit.reading][hit.number] for hit in some[:_MOST_FOUND])
            for some in (hits.sure, hits.possible)
        )
        namer = gallery.roster(rate).namer()
        name = namer.name(namer.verdict(query.embedding))
        return Found(name=name, visits=sure, possibly=possibly, searched=hits.searched)

    def csv(self, wanted: Filter) -> Iterator[bytes]:
        """The visits that have ended, with the log's columns."""
        yield codecs.BOM_UTF8 + Layout().header()
        for entries in self._in_parts(wanted):
            yield b"".join(Layout().line(each.row) for each in entries if each.state != State.OPEN)

    def attendance(self, day: date | None, source: str) -> bytes:
        """Of that day, or of the last month."""
        first, last = (day, day) if day else (date.today() - timedelta(_ATTENDANCE_DAYS - 1), None)
        eve = date.fromordinal(max(first.toordinal() - 1, 1))  # A visit may span midnight.
        wanted, visits = Filter("", source, str(eve), str(last or "9999")), list[Visit]()
        for entries in self._in_parts(wanted):
            visits += filter(None, (entry.row.dated_visit() for entry in entries))
        period, log = read_period(first, last, None, None), self._feeds.visit_log.path
        return csv_bytes(sessions_of(visits, log, self._feeds.gallery, period, Lateness()))

    def _in_parts(self, wanted: Filter) -> Iterator[list[Entry]]:
        after = None
        while True:
            with self._record.reading() as record:
                entries = record.browsing.page(wanted, _ROWS_AT_ONCE, after, newest_first=False)
            if not entries:
                return
            yield entries
            after = Place.of(entries[-1])

    def _infos(self, entries: Iterable[Entry]) -> list[VisitInfo]:
        directory = self._feeds.gallery.roster(self._feeds.settings.false_accept).directory
        return [self._info(entry, directory) for entry in entries]

    def _info(self, entry: Entry, directory: Directory) -> VisitInfo:
        row, in_view = entry.row, self._scene.visits.get(entry.row.visit)
        is_here = in_view is not None
        if in_view and row.name == UNKNOWN and is_stranger(in_view.name):
            row = row._replace(name=in_view.name)  # The record gets a number when a visit ends.
        is_near = is_stranger(row.name) and row.score >= NEAR_MISS and not entry.is_said
        has_face = row.visit.isalnum() and (is_here or self._sightings.picture(row.visit).exists())
        return VisitInfo(
            id=row.mark,
            source=row.source,
            name=row.name,
            start=row.start,
            end=row.end,
            seconds=round(row.end_s - row.start_s, 3),
            score=row.score,
            is_here=is_here,
            is_confirmed=entry.is_said,
            may_be=directory.present_name("", entry.guess) if is_near and entry.guess else "",
            face=f"/api/visits/{row.visit}/face.jpg" if has_face else None,
        )


def _place(text: str) -> Place:
    serial, _, start = text.partition("~")
    if not (serial.isdecimal() and len(serial) < 19):
        raise FacestreamError("after: give what an earlier page gave as next")
    return Place(start, int(serial))


def _group(visits: list[VisitInfo]) -> StrangerGroup:
    """A name is offered only if most of the group came close to it."""
    ((may_be, votes),) = Counter(each.may_be for each in visits).most_common(1)
    names = list(dict.fromkeys(each.name for each in visits)) or [UNKNOWN]
    return StrangerGroup(names=names, visits=visits, may_be=may_be * (2 * votes > len(visits)))
