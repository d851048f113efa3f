"""Keeps a sighting of each visit, and gives a returning stranger the same number."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic

from stream.core.errors import FacestreamError
from stream.core.names import stranger_name
from stream.core.results import UNKNOWN, Event, FrameResult, Likeness, Visit
from stream.core.safe_files import StrPath
from stream.people.stranger_numbers import Numbers
from stream.store.roster import Roster
from stream.store.sightings import KEEP_DAYS, Sighting, SightingsChange, SightingsFolder

_LEAST_QUALITY = 0.15
"""A poorer face would match nobody when it returns, so it is given no new number."""
_CLEAR_QUALITY = 0.5
"""A poorer face that nearly matches a numbered stranger is more likely them than someone new."""
_TIDY_EVERY_S = 600
"""How late an expired sighting may be removed."""
_NAMING_S = 0.2
"""After the gallery changes, the frame loops get this long to name those in view themselves."""
_MOST_AT_ONCE = 200
"""The visits that are remembered, to keep two who were there together from one number."""

log = logging.getLogger(__name__)


class SightingKeeper:
    """Any thread may call it, and other processes may share the folder."""

    def __init__(
        self, folder: StrPath, roster: Roster, keep_days: float | None, in_colour: bool = False
    ) -> None:
        self._in_colour = in_colour
        self._store = SightingsFolder(folder, roster.recogniser)
        self._roster, self._namer, self._mutex = roster, roster.namer(), threading.Lock()
        self._in_view: dict[str, Visit] = {}
        """The open visits that have been given a number, by id."""
        self._departed: deque[Visit] = deque(maxlen=_MOST_AT_ONCE)
        self._edits = -1
        with self._store.changing(create=True) as change:
            self.folder_id = change.folder_id
            if keep_days is not None:
                change.keep_for(keep_days)
        if undated := self._tidy():
            log.warning(
                "%s: %d sighting(s) from an earlier release are over %g days old. "
                "They stay until you say how long, with --keep-days",
                *(folder, undated, KEEP_DAYS),
            )

    def has(self, visit: str) -> bool:
        return self._store.picture(visit).exists()

    def label(self, result: FrameResult) -> FrameResult:
        """The result, with a number in place of `unknown` for each stranger who has one."""
        is_due = monotonic() > self._tidy_at or self._roster.namer() is not self._namer
        if not (result.events or self._in_view or is_due):
            return result
        with self._mutex:
            events = result.events
            with _forgiving():
                if is_due:
                    self._tidy()
                events = [new for event in events for new in self._relabel(event)]
                if monotonic() > self._withdraw_at:
                    events += self._withdraw_numbers()
            faces = [
                face._replace(name=self._in_view[face.visit].name)
                if face.visit in self._in_view
                else face
                for face in result.faces
            ]
        return result._replace(faces=faces, events=events)

    def keep_now(self, visit: Visit, likeness: Likeness) -> None:
        """Of someone who is still in view, so that a correction has a face to learn from."""
        with self._mutex, self._changing() as change:
            self._put(visit, likeness, change)

    def tidy_if_due(self) -> None:
        """Faces must expire also while no camera gives a frame."""
        with self._mutex, _forgiving():
            if monotonic() > self._tidy_at:
                self._tidy()

    def discard(self, visits: Iterable[str]) -> None:
        """The sightings of visits that a new reading of their recording did not find again."""
        if visits := list(visits):
            with self._mutex, _forgiving(), self._changing() as change:
                change.remove(visits)
                for visit in visits:
                    self._numbers.remove(visit)

    def _tidy(self) -> int:
        self._tidy_at, self._namer = monotonic() + _TIDY_EVERY_S, self._roster.namer()
        self._withdraw_at = monotonic() + _NAMING_S
        with self._store.changing(create=True) as change:
            undated, edits = change.tidy(), change.edits
        self._catch_up(edits)
        return undated

    @contextmanager
    def _changing(self) -> Iterator[SightingsChange]:
        """For a change that the caller also makes to the numbers, so they need no reloading."""
        with self._store.changing(create=True) as change:
            self._catch_up(change.edits)
            self._edits = -1  # Should this fail, the numbers are read afresh.
            yield change
            edits = change.edits
        self._edits = edits

    def _catch_up(self, edits: int) -> None:
        """Reads only the new sightings, unless another has changed or removed some."""
        if edits != self._edits:
            self._edits, self._serial, self._numbers = edits, 0, Numbers(self._namer.calibration)
        for sighting in self._store.sightings(self._serial):
            self._serial = sighting.serial
            self._numbers.put(sighting.visit, sighting.name, sighting.embedding)

    def _withdraw_numbers(self) -> list[Event]:
        """From those in view who have been enrolled, even if they are not yet recognised."""
        in_view, self._withdraw_at = list(self._in_view.values()), float("inf")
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
        with self._changing() as change:
            if visit.name == UNKNOWN:
                visit = replace(visit, name=self._number_for(visit, likeness, change))
            self._put(visit, likeness, change)
        self._departed.append(visit)
        return visit

    def _put(self, visit: Visit, likeness: Likeness, change: SightingsChange) -> None:
        person = self._roster.directory.id_of(visit.name)
        change.put(
            Sighting(visit.id, visit.name, person, None, likeness.embedding, likeness.quality),
            likeness.crops[0],
            likeness.wide_crop if self._in_colour else None,
        )
        self._numbers.put(visit.id, visit.name, likeness.embedding)

    def _number_for(self, visit: Visit, likeness: Likeness, change: SightingsChange) -> str:
        barred = [other.name for other in self._departed if _together(visit, other)]
        barred.append(change.not_name(visit.id) or "")
        name, is_near_miss = self._numbers.match(likeness.embedding, barred, self._namer)
        if name:
            return name
        if self._namer.name(self._namer.verdict(likeness.embedding, likeness.quality)) != UNKNOWN:
            return UNKNOWN  # They were enrolled a moment ago, and are no new stranger.
        if likeness.quality < (_CLEAR_QUALITY if is_near_miss else _LEAST_QUALITY):
            return UNKNOWN
        return stranger_name(change.new_number())


@contextmanager
def _forgiving() -> Iterator[None]:
    """The log matters more than a sighting."""
    try:
        yield
    except FacestreamError as error:
        log.warning("%s", error)


def _together(one: Visit, other: Visit) -> bool:
    overlapping = one.start_s <= other.end_s and other.start_s <= one.end_s
    return overlapping and one.source == other.source and one.id != other.id
