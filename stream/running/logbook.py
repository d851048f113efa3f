"""Enters the results of one source in the log, by way of the sightings if they are kept."""

from __future__ import annotations

from dataclasses import replace
from time import monotonic

from stream.core.log_rows import LogRow
from stream.core.results import Event, FrameResult, Visit
from stream.people.sighting_keeper import SightingKeeper
from stream.running.scribe import Scribe
from stream.running.to_read import RecordingFile
from stream.store.record import Entry
from stream.store.recordings import ReadWith
from stream.store.roster import Roster
from stream.store.visit_log import VisitLog
from stream.tracking.visits import Visits

_CHECKPOINT_S = 1.0
"""How much of an open visit a kill may lose."""
_HAND_IN_S = 0.25
"""The same for a camera, but for the scribe's own wait."""
_SAME_START_S = 1.0
"""Two readings of one visit start within this of each other."""


class Logbook:
    def __init__(
        self,
        visit_log: VisitLog,
        keeper: SightingKeeper | None,
        roster: Roster,
        recording: RecordingFile | None = None,
        visits: Visits | None = None,
        scribe: Scribe | None = None,
    ) -> None:
        """With `visits`, each row is added as its visit ends, unless it would replace one.

        A camera's rows go by way of the `scribe`.
        """
        self._log, self._keeper, self._roster, self._recording = (
            visit_log,
            keeper,
            roster,
            recording,
        )
        has_rows = recording is not None and bool(recording.entries or recording.may_continue)
        self._visits, self._scribe = None if has_rows else visits, scribe
        self._said_of_open: dict[str, str] = {}
        earlier = recording.entries if recording else []
        self._said = {entry.row.visit: entry.row.name for entry in earlier if entry.is_said}
        self._entries: list[Entry] = []
        self._checkpointed = monotonic()

    def enter(self, result: FrameResult) -> FrameResult:
        """The result with strangers' numbers, once what it adds to the log is safe."""
        if self._said and result.events:
            result = result._replace(events=list(map(self._as_said, result.events)))
        if self._keeper:
            result = self._keeper.label(result)
        ended = [self._entry(event.visit) for event in result.events if event.kind == "departure"]
        if self._recording:
            self._entries += ended
        merged = [event.visit.id for event in result.events if event.kind == "merge"]
        # A camera's arrival is saved at once: unlike a recording's, it cannot be read again.
        has_news = bool(ended or merged if self._recording else result.events)
        if self._visits:
            self._save(self._visits, ended, merged, has_news)
        return result

    def _save(self, visits: Visits, ended: list[Entry], merged: list[str], has_news: bool) -> None:
        interval_s = _HAND_IN_S if self._scribe else _CHECKPOINT_S
        if has_news or monotonic() - self._checkpointed > interval_s:
            going_on = list(map(self._entry, visits.open_visits()))
            if self._scribe:
                self._scribe.hand_in(ended, going_on, merged, has_news)
            else:
                self._log.update(ended, going_on, merged)
            self._checkpointed = monotonic()
        if self._said_of_open is not (said := self._log.said):
            self._said_of_open = said
            visits.take_said(said)

    def finish(self, read_with: ReadWith, follows: dict[str, str] | None) -> None:
        """For a recording that has been read to its end. `follows` is its seam's."""
        file = self._recording
        assert file
        continued = file.may_continue if self._has_seen_again(file.may_continue) else []
        self._log.finish_recording(
            file.logged.id, file.state, file.content, read_with, self._entries, continued, follows
        )
        if self._keeper:
            earlier = {entry.row.visit for entry in file.entries + continued}
            gone = earlier - {entry.row.visit for entry in self._entries}
            self._keeper.discard(gone | set(follows or ()))

    def _as_said(self, event: Event) -> Event:
        """The record keeps a correction by itself. This gives it to the other outputs too."""
        name = self._said.get(event.visit.id, event.visit.name)
        return event._replace(visit=replace(event.visit, name=name))

    def _has_seen_again(self, earlier: list[Entry]) -> bool:
        return all(
            any(_is_same_visit(old.row, new.row) for new in self._entries) for old in earlier
        )

    def _entry(self, visit: Visit) -> Entry:
        id_of, recording = (
            self._roster.directory.id_of,
            self._recording and self._recording.logged.id,
        )
        return Entry(LogRow.of(visit), id_of(visit.name), id_of(visit.guess), recording or None)


def _is_same_visit(old: LogRow, new: LogRow) -> bool:
    has_same_date = old.start[:10] == new.start[:10]
    return has_same_date and old.name == new.name and abs(old.start_s - new.start_s) < _SAME_START_S
