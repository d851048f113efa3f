"""The record: one SQLite file beside each log, which holds its visits and their recordings."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from stream.core.log_rows import LogRow
from stream.core.safe_files import StrPath
from stream.store.database import WAIT_FOR_WRITER_S, Schema, erase_leftovers, transaction
from stream.store.recordings import Recordings

_VERSION_1 = (
    """CREATE TABLE recordings (id INTEGER PRIMARY KEY, seed TEXT NOT NULL,
        path TEXT NOT NULL, size INTEGER NOT NULL, header TEXT, body TEXT,
        old_modified_ns INTEGER, old_sample INTEGER,
        gallery TEXT, settings TEXT, sightings TEXT, frames TEXT)""",
    "CREATE INDEX recordings_by_size ON recordings (size)",
    "CREATE INDEX recordings_by_path ON recordings (path)",
    "CREATE INDEX recordings_by_header ON recordings (header)",
    "CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT, header TEXT, body TEXT)",
    """CREATE TABLE visits (serial INTEGER PRIMARY KEY, mark TEXT NOT NULL, state TEXT NOT NULL,
        source TEXT, name TEXT, start TEXT, end TEXT, start_s REAL, end_s REAL, frames REAL,
        score REAL, visit TEXT, person TEXT NOT NULL, guess TEXT NOT NULL,
        recording INTEGER REFERENCES recordings, writer TEXT, position INTEGER)""",
    "CREATE INDEX visits_by_mark ON visits (mark)",
    "CREATE INDEX visits_by_state ON visits (state)",
    "CREATE INDEX visits_by_recording ON visits (recording)",
    "CREATE INDEX visits_by_position ON visits (position)",
    "CREATE TABLE csv (stamp TEXT)",
    "INSERT INTO csv VALUES (NULL)",
)
_SCHEMA = Schema("record", 0x46535231, (_VERSION_1,), holds_faces=False)
_NEXT_POSITION = "SELECT coalesce(max(position), 0) + 1 FROM visits"
_ROW = ", ".join(LogRow._fields)


class State(StrEnum):
    """Where a visit stands with the CSV."""

    OPEN = "open"
    """The person is still there, as far as its writer knew."""
    WAITING = "waiting"
    LISTED = "listed"
    UNLISTED = "unlisted"
    """The user took its row out, or started a new CSV."""
    OUTDATED = "outdated"
    """A later reading replaced it, and its row is still to be taken out."""
    GONE = "gone"
    """That is done. It is remembered, since a spreadsheet may save the row back."""


CURRENT = (State.OPEN, State.WAITING, State.LISTED, State.UNLISTED)
_IS_CURRENT = f"state NOT IN ('{State.OUTDATED}', '{State.GONE}')"


class Entry(NamedTuple):
    """A visit, as the record holds it."""

    row: LogRow
    person: str = ""
    """The gallery's id for the row's name; empty for a stranger, or if it is not known."""
    guess: str = ""
    """The same for the person who fitted best."""
    recording: int | None = None
    writer: str | None = None
    state: str = State.WAITING
    position: int | None = None
    """Rises with each row that is added to the CSV."""
    serial: int = 0


def side_file(log: StrPath, suffix: str) -> Path:
    path = Path(os.path.realpath(log))
    return path.parent / f".{path.name}.{suffix}"


class Record:
    def __init__(self, log: StrPath) -> None:
        self.path = side_file(log, "record")

    @contextmanager
    def changing(self, wait_s: float = WAIT_FOR_WRITER_S) -> Iterator[RecordChange]:
        """Also the turn to touch the CSV: no other process is inside this at the same time."""
        with transaction(self.path, _SCHEMA, write=True, wait_s=wait_s) as database:
            yield RecordChange(database)

    def erase_leftovers(self) -> None:
        erase_leftovers(self.path, _SCHEMA)


class RecordChange:
    """One transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self.recordings = database, Recordings(database)

    @property
    def csv_stamp(self) -> str | None:
        """How the CSV stood when it last agreed with the record; None if it never has."""
        return self._database.execute("SELECT stamp FROM csv").fetchone()[0]

    @csv_stamp.setter
    def csv_stamp(self, stamp: str) -> None:
        self._database.execute("UPDATE csv SET stamp = ?1 WHERE stamp IS NOT ?1", (stamp,))

    def entries(self, *states: State) -> list[Entry]:
        """In the order of their rows, and then of their ends."""
        return self._select(f"state IN ({', '.join('?' * len(states))})", *states)

    def has(self, state: State) -> bool:
        return bool(
            self._database.execute(
                "SELECT 1 FROM visits WHERE state = ? LIMIT 1", (state,)
            ).fetchall()
        )

    def next_position(self) -> int:
        return int(self._database.execute(_NEXT_POSITION).fetchone()[0])

    def entries_of(self, recording: int) -> list[Entry]:
        return self._select(f"recording = ? AND {_IS_CURRENT}", recording)

    def put(self, entry: Entry) -> None:
        """Adds a visit, or replaces the one with its id. An ended visit is not opened again."""
        for earlier in self._select(f"mark = ? AND {_IS_CURRENT}", entry.row.mark):
            if entry.state == State.OPEN != earlier.state:
                return
            if earlier.state == State.LISTED and earlier.row == entry.row:
                entry = entry._replace(state=earlier.state, position=earlier.position)
                self.delete([earlier])
            else:
                self.withdraw([earlier])
        values = entry.row.mark, *entry.row, *entry[1:-1]
        columns = f"mark, {_ROW}, {', '.join(Entry._fields[1:-1])}"
        insert = f"INSERT INTO visits ({columns}) VALUES ({', '.join('?' * len(values))})"
        self._database.execute(insert, values)

    def withdraw(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.state == State.OPEN:
                self.delete([entry])
            else:  # Even a waiting row may be in the CSV, if a kill came just after it was added.
                self.set_state([entry], State.OUTDATED)

    def withdraw_open(self, visit_id: str) -> None:
        delete = "DELETE FROM visits WHERE mark = ? AND state = ?"
        self._database.execute(delete, (visit_id, State.OPEN))

    def delete(self, entries: Iterable[Entry]) -> None:
        serials = [(entry.serial,) for entry in entries]
        self._database.executemany("DELETE FROM visits WHERE serial = ?", serials)

    def set_state(self, entries: Iterable[Entry], state: State) -> None:
        """Entries that become listed take the next positions, in their order."""
        position = f"({_NEXT_POSITION})" if state == State.LISTED else "position"
        update = f"UPDATE visits SET state = ?, position = {position} WHERE serial = ?"
        self._database.executemany(update, [(state, entry.serial) for entry in entries])

    def set_name(self, entry: Entry, name: str) -> None:
        update = "UPDATE visits SET name = ?, person = '' WHERE serial = ?"
        self._database.execute(update, (name, entry.serial))

    def set_recording(self, entries: Iterable[Entry], recording: int) -> None:
        update = "UPDATE visits SET recording = ? WHERE serial = ?"
        self._database.executemany(update, [(recording, entry.serial) for entry in entries])

    def forget_guess(self, person: str) -> None:
        self._database.execute("UPDATE visits SET guess = '' WHERE guess = ?", (person,))

    def _select(self, condition: str, *values: object) -> list[Entry]:
        query = f"""SELECT {_ROW}, {", ".join(Entry._fields[1:])} FROM visits WHERE {condition}
            ORDER BY position IS NULL, position, serial"""
        width = len(LogRow._fields)
        rows = self._database.execute(query, values)
        return [Entry(LogRow(*row[:width]), *row[width:]) for row in rows]
