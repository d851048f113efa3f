"""The record: one SQLite file beside each log, which holds its visits and their recordings."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from stream.core.log_rows import LogRow
from stream.core.safe_files import StrPath
from stream.store.browsing import INDEXES, Browsing
from stream.store.database import WAIT_FOR_WRITER_S, Schema, erase_leftovers, transaction
from stream.store.pieces import TABLES, Pieces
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
_VERSION_2 = (
    "ALTER TABLE visits ADD COLUMN is_said INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE visits ADD COLUMN former_name TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE visits ADD COLUMN is_behind INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX visits_behind ON visits (is_behind) WHERE is_behind",
)
_SCHEMA = Schema("record", 0x46535231, (_VERSION_1, _VERSION_2, INDEXES, TABLES), holds_faces=False)
_NEXT_POSITION = "SELECT coalesce(max(position), 0) + 1 FROM visits"
_AS_LISTED = "position IS NULL, position, serial"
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
    is_said: bool = False
    """The user gave its name, which outranks the model's."""
    former_name: str = ""
    """What its row was called before we changed that. A spreadsheet may save it back."""
    is_behind: bool = False
    """Its row in the CSV has yet to get that change."""
    serial: int = 0

    def as_new(self, row: LogRow) -> Entry:
        """The same visit, with a row that is to take the place of its own."""
        return Entry(row, self.person, self.guess, self.recording)

    def named_as(self, said: Entry) -> Entry:
        """With the name that the user gave to another reading of this visit."""
        former_name = said.former_name if self.row.name == said.row.name else self.row.name
        row = self.row._replace(name=said.row.name)
        return self._replace(row=row, person=said.person, is_said=True, former_name=former_name)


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

    @contextmanager
    def reading(self) -> Iterator[RecordChange]:
        """As it stands, and without touching the CSV."""
        with transaction(self.path, _SCHEMA, write=False) as database:
            yield RecordChange(database)

    def erase_leftovers(self) -> None:
        erase_leftovers(self.path, _SCHEMA)


class RecordChange:
    """One transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self.recordings = database, Recordings(database)

    @property
    def browsing(self) -> Browsing:
        return Browsing(self, self._database)

    @property
    def pieces(self) -> Pieces:
        return Pieces(self, self._database)

    @property
    def csv_stamp(self) -> str | None:
        """How the CSV stood when it last agreed with the record; None if it never has."""
        return self._database.execute("SELECT stamp FROM csv").fetchone()[0]

    @csv_stamp.setter
    def csv_stamp(self, stamp: str) -> None:
        self._database.execute("UPDATE csv SET stamp = ?1 WHERE stamp IS NOT ?1", (stamp,))

    def entries(self, *states: State) -> list[Entry]:
        """In the order of their rows, and then of their ends."""
        return self.select(f"state IN ({', '.join('?' * len(states))})", *states)

    def has(self, state: State) -> bool:
        return bool(
            self._database.execute(
                "SELECT 1 FROM visits WHERE state = ? LIMIT 1", (state,)
            ).fetchall()
        )

    def next_position(self) -> int:
        return int(self._database.execute(_NEXT_POSITION).fetchone()[0])

    def entries_of(self, recording: int) -> list[Entry]:
        return self.current("recording = ?", recording)

    def current(self, condition: str, *values: object) -> list[Entry]:
        """Without those that a later reading has replaced."""
        return self.select(f"{condition} AND {_IS_CURRENT}", *values)

    def with_ids(self, visit_ids: Iterable[str]) -> list[Entry]:
        condition = f"mark IN (SELECT value FROM json_each(?)) AND {_IS_CURRENT}"
        return self.select(condition, json.dumps(list(visit_ids)))

    def names(self) -> list[tuple[str, str]]:
        """Each pair of a name and a person's id that a visit has, or a replaced one had."""
        return self._database.execute("SELECT DISTINCT name, person FROM visits").fetchall()

    def every_trace(self, names: Iterable[tuple[str, str]], visits: Iterable[str]) -> list[Entry]:
        """In any state, the visits with one of these pairs from `names()`, or one of these ids."""
        condition = """mark IN (SELECT value FROM json_each(?)) OR (name, person) IN
            (SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?))"""
        return self.select(condition, json.dumps(list(visits)), json.dumps(list(names)))

    def with_name(self, name: str, person: str) -> list[Entry]:
        return self.select(f"name = ? AND person = ? AND {_IS_CURRENT}", name, person)

    def guesses(self, least_score: float) -> dict[str, str]:
        """By visit, whom a stranger nearly was, unless the user has said that they are nobody."""
        query = f"""SELECT mark, guess FROM visits
            WHERE score >= ? AND person = '' AND guess != '' AND NOT is_said AND {_IS_CURRENT}"""
        return dict(self._database.execute(query, (least_score,)))

    def behind(self) -> list[Entry]:
        return self.select("is_behind")

    def put(self, entry: Entry) -> None:
        """Adds a visit, or replaces the one with its id. An ended visit is not opened again."""
        for earlier in self.select(f"mark = ? AND {_IS_CURRENT}", entry.row.mark):
            if entry.state == State.OPEN != earlier.state:
                return
            if earlier.is_said:
                entry = entry.named_as(earlier)
            if earlier.state == State.LISTED and earlier.row == entry.row:
                entry = entry._replace(
                    state=earlier.state, position=earlier.position, is_behind=earlier.is_behind
                )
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

    def change(self, entry: Entry, changed: Entry) -> None:
        """Gives a visit another name, person, guess or score. Its row follows at the next write."""
        is_renamed = changed.row.name != entry.row.name and not entry.is_behind
        former_name = entry.row.name if is_renamed else entry.former_name
        is_behind = entry.is_behind or changed.row != entry.row
        self._update(changed._replace(former_name=former_name, is_behind=is_behind))

    def take_typed_name(self, entry: Entry, name: str) -> None:
        typed = Entry(entry.row._replace(name=name), "", entry.guess, is_said=True)
        self._update(typed._replace(serial=entry.serial))

    def set_behind(self, entries: Iterable[Entry], is_behind: bool) -> None:
        update = "UPDATE visits SET is_behind = ? WHERE serial = ?"
        self._database.executemany(update, [(is_behind, entry.serial) for entry in entries])

    def _update(self, entry: Entry) -> None:
        update = """UPDATE visits SET (name, score, person, guess, is_said, former_name, is_behind)
            = (?, ?, ?, ?, ?, ?, ?) WHERE serial = ?"""
        values = entry.row.name, entry.row.score, entry.person, entry.guess, entry.is_said
        self._database.execute(update, (*values, entry.former_name, entry.is_behind, entry.serial))

    def set_recording(self, entries: Iterable[Entry], recording: int) -> None:
        update = "UPDATE visits SET recording = ? WHERE serial = ?"
        self._database.executemany(update, [(recording, entry.serial) for entry in entries])

    def forget_guess(self, person: str) -> None:
        self._database.execute("UPDATE visits SET guess = '' WHERE guess = ?", (person,))

    def former_names(self) -> list[str]:
        return [
            name for (name,) in self._database.execute("SELECT DISTINCT former_name FROM visits")
        ]

    def forget_former_names(self, names: Iterable[str]) -> None:
        update = "UPDATE visits SET former_name = '' WHERE former_name = ?"
        self._database.executemany(update, [(name,) for name in names])

    def select(
        self, condition: str, *values: object, order: str = _AS_LISTED, index: str = ""
    ) -> list[Entry]:
        query = f"""SELECT {_ROW}, {", ".join(Entry._fields[1:])}
            FROM visits {index and f"INDEXED BY {index}"} WHERE {condition} ORDER BY {order}"""
        width = len(LogRow._fields)
        rows = self._database.execute(query, values)
        return [Entry(LogRow(*row[:width]), *row[width:]) for row in rows]
