"""Visits that go on through back-to-back recordings.

Such a visit has one row, which belongs to its first recording. The record also keeps the times of
its piece in each recording, so that any of them can be read again on its own.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from stream.core.log_rows import LogRow
from stream.core.results import is_stranger
from stream.store.rereading import forerunners

if TYPE_CHECKING:
    from stream.store.record import Entry, RecordChange

TABLES = (
    """CREATE TABLE pieces (mark TEXT NOT NULL, whole TEXT NOT NULL,
        recording INTEGER REFERENCES recordings,
        end TEXT, start_s REAL, end_s REAL, frames REAL)""",
    "CREATE INDEX pieces_by_whole ON pieces (whole)",
    "CREATE INDEX pieces_by_recording ON pieces (recording)",
)
"""Version 4 of the record."""
_LATEST_RECORDINGS = 256
"""The one before a new recording is looked for among this many."""


class Piece(NamedTuple):
    mark: str
    """The id that its own recording gives it."""
    whole: str
    """The id of its visit, which is the mark of the first piece."""
    recording: int | None
    end: str
    start_s: float
    end_s: float
    frames: float

    @staticmethod
    def of(entry: Entry, whole: str) -> Piece:
        row = entry.row
        return Piece(row.mark, whole, entry.recording, row.end, row.start_s, row.end_s, row.frames)


class Pieces:
    def __init__(self, record: RecordChange, database: sqlite3.Connection) -> None:
        self._record, self._database = record, database
        self._changed: dict[str, list[Entry]] = {}
        """The visits whose pieces have changed, each with the new ones."""

    def latest(self) -> list[Piece]:
        """The dated ones of the newest recordings. A visit in one recording counts as one."""
        newest = f"SELECT id FROM recordings ORDER BY id DESC LIMIT {_LATEST_RECORDINGS}"
        pieces = self._select(f"recording IN ({newest})")
        joined = {piece.mark for piece in pieces}
        entries = self._record.current(f"recording IN ({newest}) AND end != ''")
        alone = [each for each in entries if each.row.mark not in joined and each.row.dated_visit()]
        return pieces + [Piece.of(each, each.row.mark) for each in alone]

    def take_out(
        self, recording: int, entries: Sequence[Entry], follows: Mapping[str, str] | None
    ) -> list[Entry]:
        """Of a new reading's entries, gives back those that start a visit.

        `follows` has the visit that each of the others goes on. With None, the recording before
        was not seen, and they go on as in the last reading.
        """
        before = {piece.mark: piece for piece in self._select("recording = ?", recording)}
        self._database.execute("DELETE FROM pieces WHERE recording = ?", (recording,))
        self._changed = {piece.whole: [] for piece in before.values()}
        source = entries[0].row.source if entries else ""
        stand_ins = [
            LogRow(source, "", "", "", each.start_s, each.end_s, 0, 0, each.mark)
            for each in before.values()
        ]
        was = forerunners([entry.row for entry in entries], stand_ins)
        own = []
        for entry in entries:
            old = before[was[entry.row].mark] if entry.row in was else None
            was_first = old is not None and old.whole == old.mark
            as_before = old.whole if old and not was_first else None
            whole = as_before if follows is None else follows.get(entry.row.mark)
            if not (whole and self._add_to(whole, entry)):
                own.append(entry)
                if old and was_first:
                    self._start_again(old.whole, entry)
        return own

    def lengthen_visits(self) -> None:
        """After `take_out`, once the entries that it gave back are in the record."""
        for whole, new in self._changed.items():
            pieces = self._select("whole = ?", whole)
            if not (visits := self._record.with_ids([whole])):
                self._record.recordings.read_again({each.recording or 0 for each in pieces})
            elif pieces and visits[0].row.start:
                self._record.put(_over_all(visits[0], pieces, new))

    def _add_to(self, whole: str, entry: Entry) -> bool:
        visits = self._record.with_ids([whole])
        if not (visits and visits[0].row.start and entry.row.end):
            return False
        if not self._select("whole = ?1 AND mark = ?1", whole):
            self._insert(Piece.of(visits[0], whole))
        self._insert(Piece.of(entry, whole))
        self._changed.setdefault(whole, []).append(entry)
        return True

    def _start_again(self, whole: str, first: Entry) -> None:
        """Other settings may have given it another id."""
        mark = first.row.mark
        self._database.execute("UPDATE pieces SET whole = ? WHERE whole = ?", (mark, whole))
        self._insert(Piece.of(first, mark))
        self._changed.setdefault(mark, [])

    def _insert(self, piece: Piece) -> None:
        self._database.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?, ?)", piece)

    def _select(self, condition: str, *values: object) -> list[Piece]:
        rows = self._database.execute(f"SELECT * FROM pieces WHERE {condition}", values)
        return [Piece(*row) for row in rows]


def _over_all(visit: Entry, pieces: list[Piece], new: list[Entry]) -> Entry:
    end = max((piece.end for piece in pieces if piece.end), key=datetime.fromisoformat)
    length = datetime.fromisoformat(end) - datetime.fromisoformat(visit.row.start)
    end_s = round(visit.row.start_s + length.total_seconds(), 3)
    row = visit.row._replace(end=end, end_s=end_s, frames=sum(piece.frames for piece in pieces))
    named = [entry for entry in new if not is_stranger(entry.row.name)]
    if named and is_stranger(row.name):
        row = row._replace(name=named[0].row.name, score=named[0].row.score)
        visit = visit._replace(person=named[0].person, guess=named[0].guess)
    return visit.as_new(row)
