"""Keeps a sighting of each visit, and gives a returning stranger the same number."""

from __future__ import annotations

import logging
import sqlite3
import threading
from collections import deque
from dataclasses import replace
from time import monotonic

from stream.errors import FacestreamError
from stream.results import UNKNOWN, Event, FrameResult, Likeness, Visit
from stream.roster import Roster
from stream.safe_files import StrPath
from stream.strangers.numbers import Numbers
from stream.strangers.store import Store, count, is_numbered, stranger_name

_LEAST_QUALITY = 0.15
"""A poorer face would match nobody when it returns, so it is given no new number."""
_CLEAR_QUALITY = 0.5
"""A poorer face that nearly matches a numbered stranger is more likely them than someone new."""
_TIDY_EVERY_S = 600
log = logging.getLogger(__name__)


class Sightings:
    """Any thread may call `label`, and other processes may share the folder."""

    def __init__(self, folder: StrPath, roster: Roster, keep_days: float) -> None:
        self._store, self._keep_days = Store(folder, roster.recogniser), keep_days
        self._roster, self._namer, self._mutex = roster, roster.namer(), threading.Lock()
        self._in_view: dict[str, Visit] = {}
        """The open visits that have been given a number, by id."""
        self._departed: deque[Visit] = deque(maxlen=200)
        self._edits = -1
        self._tidy()

    def label(self, result: FrameResult) -> FrameResult:
        """The result, with a number in place of `unknown` for each stranger who has one."""
        is_due = monotonic() > self._tidy_at or self._roster.namer() is not self._namer
        if not (result.events or self._in_view or is_due):
            return result
        with self._mutex:
            try:
                if is_due:
                    self._tidy()
                events = [new for event in result.events for new in self._relabel(event)]
                events += self._withdraw_numbers() if is_due else []
            except FacestreamError as error:  # The log matters more than a sighting.
                log.warning("%s", error)
                events = result.events
            faces = [
                face._replace(name=self._in_view[face.visit].name)
                if face.visit in self._in_view
                else face
                for face in result.faces
            ]
        return result._replace(faces=faces, events=events)

    def _tidy(self) -> None:
        self._tidy_at, self._namer = monotonic() + _TIDY_EVERY_S, self._roster.namer()
        with self._store.open(write=True, create=True) as database:
            self._store.forget_older(database, self._keep_days)
            self._catch_up(database)

    def _withdraw_numbers(self) -> list[Event]:
        """From those in view who have been enrolled, even if they are not yet recognised."""
        in_view = list(self._in_view.values())
        enrolled = [v for v in in_view if not self._numbers.is_current(v.name, self._namer)]
        for visit in enrolled:
            del self._in_view[visit.id]
        return [Event("naming", replace(visit, name=UNKNOWN)) for visit in enrolled]

    def _relabel(self, event: Event) -> list[Event]:
        kind, visit, likeness, _ = event
        self._in_view.pop(visit.id, None)
        if likeness is None or kind == "merge":
            return [event]
        if kind == "departure":
            return [event._replace(visit=self._keep(visit, likeness))]
        if visit.name != UNKNOWN:
            return [event]
        barred = [other.name for other in self._in_view.values()]
        name = self._numbers.match(likeness.embedding, barred, self._namer).name
        if name is None or name == UNKNOWN:
            return [event]
        self._in_view[visit.id] = replace(visit, name=name)
        naming = Event("naming", self._in_view[visit.id], likeness)
        return [event, naming] if kind == "arrival" else [naming]

    def _keep(self, visit: Visit, likeness: Likeness) -> Visit:
        with self._store.open(write=True, create=True) as database:
            self._catch_up(database)
            if visit.name == UNKNOWN:
                visit = replace(visit, name=self._number_for(visit, likeness, database))
            self._store.add(database, visit, likeness)
            self._catch_up(database)
        self._departed.append(visit)
        return visit

    def _number_for(self, visit: Visit, likeness: Likeness, database: sqlite3.Connection) -> str:
        query = "SELECT not_name FROM sightings WHERE visit = ?"
        barred = [name for (name,) in database.execute(query, (visit.id,))]
        barred += [other.name for other in self._departed if _together(visit, other)]
        name, is_near_miss = self._numbers.match(likeness.embedding, barred, self._namer)
        if name:
            return name
        if likeness.quality < (_CLEAR_QUALITY if is_near_miss else _LEAST_QUALITY):
            return UNKNOWN
        return stranger_name(count(database, "strangers"))

    def _catch_up(self, database: sqlite3.Connection) -> None:
        """Reads only the new sightings, unless some have been changed or removed."""
        if (edits := count(database, "edits", 0)) != self._edits:
            self._edits, self._serial = edits, 0
            self._numbers = Numbers(self._namer.calibration)
        for sighting in self._store.sightings(database, self._serial):
            self._serial = sighting.serial
            if is_numbered(sighting.name):
                self._numbers.add(sighting.name, sighting.embedding)


def _together(one: Visit, other: Visit) -> bool:
    overlapping = one.start_s <= other.end_s and other.start_s <= one.end_s
    return overlapping and one.source == other.source and one.id != other.id
