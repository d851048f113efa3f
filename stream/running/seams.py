"""Joins the pieces of a visit that goes on from one of a camera's recordings into the next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream.core.clocks import Clock
from stream.core.results import Event, Visit, is_stranger
from stream.core.spelled_dates import series_of
from stream.running.to_read import RecordingFile
from stream.store.file_content import path_of
from stream.store.record import Record
from stream.tracking.same_person import SamePerson

ReadAgain = Callable[[str, str], list[Event]]
"""From a recording's path and seed to its events."""


class _Ending(NamedTuple):
    moment: datetime
    length_s: float
    loose_ends: list[Event]
    """The departures, held back, of the visits that lasted to a recording's end."""


class Seams:
    """Of one run, whose recordings it is shown in their order."""

    def __init__(
        self,
        files: Sequence[RecordingFile],
        record: Record,
        same: SamePerson,
        bridge_s: float,
        read_again: ReadAgain,
    ) -> None:
        self.same, self.bridge_s = same, bridge_s
        self._record, self._read_again = record, read_again
        self._series = {file.name: _series(file.state.path) for file in files}
        self._to_come = Counter(self._series[file.name] for file in files)
        self._endings: dict[str, _Ending] = {}

    def before(self, file: RecordingFile, clock: Clock | None) -> Seam:
        series = self._series[file.name]
        self._to_come[series] -= 1
        return Seam(self, file, clock, self._endings.pop(series, None))

    def leave_open(self, file: RecordingFile, ending: _Ending) -> bool:
        """Whether there is another recording of this camera to wait for."""
        if self._to_come[series := self._series[file.name]]:
            self._endings[series] = ending
        return bool(self._to_come[series])

    def untold(self) -> list[Event]:
        """The departures that still wait, once no more recordings will be read."""
        endings, self._endings = self._endings.values(), {}
        return [departure for ending in endings for departure in ending.loose_ends]

    def logged_loose_ends(self, file: RecordingFile, began: datetime) -> list[Event]:
        """Of a file that an earlier run logged. The record has no faces, so it is read again."""
        with self._record.reading() as record:
            pieces = [
                piece
                for piece in record.pieces.latest()
                if abs(_seconds(began, datetime.fromisoformat(piece.end))) <= self.bridge_s
                and piece.recording != file.logged.id
            ]
            recordings = record.recordings.with_ids(piece.recording or 0 for piece in pieces)
            rows = {e.row.mark: e.row for e in record.with_ids(piece.whole for piece in pieces)}
        series = self._series[file.name]
        if not (earlier := next((r for r in recordings if _series(r.path) == series), None)):
            return []
        events = self._read_again(path_of(earlier.path), earlier.seed)
        likenesses = {each.visit.id: each.likeness for each in events if each.kind == "departure"}
        return [
            Event("departure", visit, likenesses[piece.mark])
            for piece in pieces
            if piece.mark in likenesses and piece.whole in rows
            if (visit := rows[piece.whole].dated_visit()) and visit.start and visit.start < began
        ]


class Seam:
    """Between one recording and the one before it."""

    def __init__(
        self, seams: Seams, file: RecordingFile, clock: Clock | None, last: _Ending | None
    ) -> None:
        self._seams, self._file, self._clock = seams, file, clock
        self._waiting = last.loose_ends if last else []
        self._follows: dict[str, str] = {}
        self._is_back_to_back = False
        if last and clock:
            gap_s = _seconds(last.moment, clock.origin)
            self._is_back_to_back = (
                -min(seams.bridge_s, last.length_s / 2) <= gap_s <= seams.bridge_s
            )

    @property
    def follows(self) -> dict[str, str] | None:
        """By piece, the visit that it goes on. None if the recording before was not seen."""
        return self._follows if self._follows or self._is_back_to_back else None

    def join(self, events: list[Event], length_s: float | None = None) -> list[Event]:
        """The events as outputs should have them. Give `length_s` with the last of them."""
        joined: list[Event] = []
        for event in events:
            if event.kind == "departure" and (earlier := self._take_loose_end(event)):
                self._follows[event.visit.id] = earlier.id
                joined = _without(event.visit, joined)
                event = event._replace(visit=_lengthened(earlier, event.visit))
            joined.append(event)
        return joined if length_s is None else self._ended(joined, length_s)

    def _ended(self, events: list[Event], length_s: float) -> list[Event]:
        if self._clock is None:
            return self._waiting + events
        moment = self._clock.at(length_s)
        is_loose = [
            kind == "departure" and _seconds(visit.end, moment) <= self._seams.bridge_s
            for kind, visit, *_ in events
        ]
        loose = [event for event, yes in zip(events, is_loose, strict=True) if yes]
        if self._seams.leave_open(self._file, _Ending(moment, length_s, loose)):
            events = [event for event, yes in zip(events, is_loose, strict=True) if not yes]
        return self._waiting + events

    @cached_property
    def _loose_ends(self) -> list[Event]:
        assert self._clock
        if self._is_back_to_back:
            return self._waiting
        return self._seams.logged_loose_ends(self._file, self._clock.origin)

    def _take_loose_end(self, departure: Event) -> Visit | None:
        if self._clock is None or departure.visit.start_s > self._seams.bridge_s:
            return None
        fitting = [end for end in self._loose_ends if self._goes_on(end, departure)]
        if not fitting:
            return None
        best = max(fitting, key=lambda end: _embedding(end) @ _embedding(departure))
        self._loose_ends[:] = [end for end in self._loose_ends if end is not best]
        return best.visit

    def _goes_on(self, before: Event, after: Event) -> bool:
        away_s = _seconds(before.visit.end, after.visit.start)
        if away_s > self._seams.bridge_s:
            return False
        if not (is_stranger(before.visit.name) or is_stranger(after.visit.name)):
            return before.visit.name == after.visit.name
        return self._seams.same.spans_a_seam(_embedding(before), _embedding(after), away_s)


def _without(piece: Visit, events: list[Event]) -> list[Event]:
    """A piece whose arrival is not among these has been announced, and must be withdrawn."""
    is_untold = any(each.kind == "arrival" and each.visit.id == piece.id for each in events)
    rest = [each for each in events if each.visit.id != piece.id]
    return rest if is_untold else [*rest, Event("merge", piece)]


def _lengthened(visit: Visit, piece: Visit) -> Visit:
    named = piece if is_stranger(visit.name) and not is_stranger(piece.name) else visit
    end_s, frames = visit.start_s + _seconds(visit.start, piece.end), visit.frames + piece.frames
    visit = replace(visit, name=named.name, score=named.score, guess=named.guess)
    return replace(visit, end=piece.end, end_s=end_s, frames=frames)


def _embedding(event: Event) -> np.ndarray:
    assert event.likeness
    return event.likeness.embedding


def _seconds(earlier: datetime | None, later: datetime | None) -> float:
    assert earlier and later
    return later.timestamp() - earlier.timestamp()


def _series(stored_path: str) -> str:
    return series_of(Path(path_of(stored_path)))
