"""The record's list of recordings: which have been read, and with what."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from stream.core.settings import Settings
from stream.store.file_content import FileContent, FileState

QUICK = "--quick"
_OVERRULINGS = ("rotate", "aspect", "start", "timezone", "rate")


class ReadWith(NamedTuple):
    """What a recording was last read to its end with. None is "not known"."""

    gallery: str | None = None
    """The gallery's version, which covers the recogniser. None if it is still to be read."""
    settings: str | None = None
    sightings: str | None = None
    """The id of the folder that got its faces."""
    frames: str | None = None
    """The CSV that got its frames."""

    @property
    def is_quick(self) -> bool:
        return (self.settings or "").endswith(QUICK)

    @property
    def overrulings(self) -> set[str]:
        """What the user said of the recording itself, against what it seemed to be."""
        options = tuple(f"--{name} " for name in _OVERRULINGS)
        return {each for each in (self.settings or "").split(", ") if each.startswith(options)}


def options_text(settings: Settings, with_naming: bool = True) -> str:
    """What decides a recording's visits, besides the gallery, in words for the user."""
    numbers = {
        "--min-size": settings.min_size,
        **({"--false-accept": settings.false_accept} if with_naming else {}),
        "--scan-interval": settings.scan_interval_s,
    }
    parts = [f"{option} {value:g}" for option, value in numbers.items()]
    for kind, file in (("cascade", settings.cascade), ("aligner", settings.aligner)):
        digest = hashlib.sha256(Path(file).read_bytes()).hexdigest()[:8] if file else ""
        parts.append(f"another {kind} ({digest})" if file else f"the shipped {kind}")
    given = {name: getattr(settings, name) for name in _OVERRULINGS}
    given["start"] = (stamp := settings.start_stamp) and stamp.moment.isoformat()
    parts += [f"--{name} {value}" for name, value in given.items() if value is not None]
    return ", ".join(parts + [QUICK] * settings.quick)


class LoggedRecording(NamedTuple):
    id: int
    seed: str
    """Its visits' ids follow from this, which stays as the file grows."""
    path: str
    content: FileContent
    old_sample: int | None
    """For one that an earlier release listed: a checksum of a few bytes, in place of digests."""
    read_with: ReadWith


class Recordings:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def content_of(self, file: FileState) -> FileContent | None:
        """Without reading the file, if it is as it was when it was last digested."""
        query = "SELECT header, body FROM files WHERE path = ? AND stamp = ?"
        row = self._database.execute(query, (file.path, file.stamp)).fetchone()
        return FileContent(file.size, *row) if row else None

    def note_content(self, file: FileState, content: FileContent) -> None:
        row = file.path, file.stamp, content.header, content.body
        self._database.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", row)

    def with_content(self, content: FileContent) -> list[LoggedRecording]:
        return self._select("size = ? AND header = ? AND body = ?", *content)

    def with_ids(self, ids: Iterable[int]) -> list[LoggedRecording]:
        return self._select("id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))

    def undigested_like(self, file: FileState) -> list[LoggedRecording]:
        condition = "size = ? AND old_modified_ns = ? AND body IS NULL"
        return self._select(condition, file.size, file.modified_ns)

    def that_may_have_grown(self, file: FileState, content: FileContent) -> list[LoggedRecording]:
        """Smaller ones that lay at this path, and the latest to begin with the same header."""
        latest_alike = "SELECT max(id) FROM recordings WHERE header = ?3 AND size < ?1"
        condition = f"size < ?1 AND (path = ?2 OR id = ({latest_alike}))"
        return self._select(condition, file.size, file.path, content.header)

    def add(self, file: FileState, content: FileContent) -> LoggedRecording:
        insert = "INSERT INTO recordings (seed, path, size, header, body) VALUES (?, ?, ?, ?, ?)"
        self._database.execute(insert, (content.digest, file.path, *content))
        return self.with_content(content)[0]

    def add_undigested(self, file: FileState, sample: int, gallery: str | None) -> int:
        insert = """INSERT INTO recordings (seed, path, size, old_modified_ns, old_sample, gallery)
            VALUES (?1 || ?3, ?1, ?2, ?3, ?4, ?5) RETURNING id"""
        values = file.path, file.size, file.modified_ns, sample, gallery
        return int(self._database.execute(insert, values).fetchall()[0][0])

    def update(
        self, recording: int, file: FileState, content: FileContent, read_with: ReadWith
    ) -> None:
        update = """UPDATE recordings SET old_sample = NULL,
            (path, size, header, body, gallery, settings, sightings, frames) =
            (?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?"""
        self._database.execute(update, (file.path, *content, *read_with, recording))

    def read_again(self, recordings: set[int] | None = None) -> None:
        """Marks these, or all, as still to be read."""
        update = "UPDATE recordings SET gallery = NULL"
        if recordings is None:
            self._database.execute(update)
        else:
            self._database.executemany(f"{update} WHERE id = ?", [(each,) for each in recordings])

    def _select(self, condition: str, *values: object) -> list[LoggedRecording]:
        query = f"""SELECT id, seed, path, size, header, body, old_sample,
            gallery, settings, sightings, frames FROM recordings WHERE {condition}
            ORDER BY id DESC"""
        return [
            LoggedRecording(
                id_, seed, path, FileContent(size, header, body), sample, ReadWith(*rest)
            )
            for id_, seed, path, size, header, body, sample, *rest in self._database.execute(
                query, values
            )
        ]
