"""The index: the face of every visit in some recordings and photos, for `find` to search."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from stream.core.log_rows import LogRow
from stream.core.private import data_folder
from stream.core.safe_files import StrPath
from stream.faces.crops import CROP_SHAPE
from stream.faces.recogniser import Recogniser
from stream.faces.vectors import unit
from stream.store.database import Schema, transaction

_VERSION_1 = (
    # A search reads only this table, so all of a reading's embeddings are one value.
    """CREATE TABLE readings (id INTEGER PRIMARY KEY, content TEXT NOT NULL UNIQUE,
        settings TEXT NOT NULL, model TEXT NOT NULL, embeddings BLOB NOT NULL)""",
    """CREATE TABLE files (path BLOB PRIMARY KEY, stamp TEXT NOT NULL,
        reading INTEGER NOT NULL REFERENCES readings ON DELETE CASCADE) WITHOUT ROWID""",
    "CREATE INDEX files_by_reading ON files (reading)",
    """CREATE TABLE visits (reading INTEGER NOT NULL REFERENCES readings ON DELETE CASCADE,
        number INTEGER NOT NULL, start TEXT, end TEXT, start_s REAL, end_s REAL, frames REAL,
        visit TEXT, crops BLOB NOT NULL, UNIQUE (reading, number))""",
)
_SCHEMA = Schema("index", 0x46534931, (_VERSION_1,))
UNIT = 320
"""Stands for 1 in a stored embedding, whose values stay under 0.4."""
_KEPT_CROPS = 3
"""Enough for another recogniser to describe a visit nearly as well as all its looks would."""
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 88)


class IndexedVisit(NamedTuple):
    row: LogRow
    embedding: np.ndarray
    crops: Sequence[np.ndarray]
    """The best first."""


class Reading(NamedTuple):
    """A file's content, as it was once read."""

    id: int
    settings: str
    model: str


def default_index() -> Path:
    return data_folder() / "index.db"


class Index:
    def __init__(self, path: StrPath | None, recogniser: Recogniser) -> None:
        self.path, self._recogniser = Path(default_index() if path is None else path), recogniser

    @contextmanager
    def using(self, write: bool) -> Iterator[IndexUse]:
        with transaction(self.path, _SCHEMA, write=write or not self.path.exists()) as database:
            yield IndexUse(database, self._recogniser)


class IndexUse:
    """One transaction. Paths are absolute."""

    def __init__(self, database: sqlite3.Connection, recogniser: Recogniser) -> None:
        self._database, self._recogniser = database, recogniser

    def files_under(self, path: str) -> dict[str, tuple[str, Reading]]:
        """That file, or all in that folder, each with how it stood when it was read."""
        place = os.fsencode(path)
        inside = os.path.join(place, b"")
        query = """SELECT path, stamp, id, settings, model FROM files JOIN readings ON reading = id
            WHERE path = ? OR path BETWEEN ? AND ?"""
        rows = self._database.execute(query, (place, inside, inside + b"\xff" * 8))
        return {os.fsdecode(file): (stamp, Reading(*rest)) for file, stamp, *rest in rows}

    def reading_of(self, content: str) -> Reading | None:
        query = "SELECT id, settings, model FROM readings WHERE content = ?"
        row = self._database.execute(query, (content,)).fetchone()
        return Reading(*row) if row else None

    def add(self, content: str, settings: str, visits: Sequence[IndexedVisit]) -> Reading:
        """In place of any earlier reading of that content."""
        model, embeddings = (
            self._recogniser.fingerprint,
            packed_embeddings(v.embedding for v in visits),
        )
        ((reading,),) = self._database.execute(
            """INSERT INTO readings VALUES (NULL, ?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET (settings, model, embeddings) = (?2, ?3, ?4) RETURNING id""",
            (content, settings, model, embeddings),
        )
        self._database.execute("DELETE FROM visits WHERE reading = ?", (reading,))
        self._database.executemany(
            "INSERT INTO visits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (reading, number, *row[2:7], row.visit, _jpeg(crops))
                for number, (row, _, crops) in enumerate(visits)
            ),
        )
        return Reading(reading, settings, model)

    def note_file(self, path: str, stamp: str, reading: Reading) -> None:
        row = os.fsencode(path), stamp, reading.id
        self._database.execute("REPLACE INTO files VALUES (?, ?, ?)", row)

    def forget(self, paths: Iterable[str]) -> None:
        """With the faces of everything that no file holds any more."""
        rows = [(os.fsencode(path),) for path in paths]
        self._database.executemany("DELETE FROM files WHERE path = ?", rows)
        self._database.execute("DELETE FROM readings WHERE id NOT IN (SELECT reading FROM files)")

    def describe_again(self, reading: int) -> None:
        """With the present recogniser, from the crops."""
        query = "SELECT crops FROM visits WHERE reading = ? ORDER BY number"
        crops = (_crops(jpeg) for (jpeg,) in self._database.execute(query, (reading,)))
        embeddings = packed_embeddings(
            unit(self._recogniser.embed(some).sum(axis=0)) for some in crops
        )
        update = "UPDATE readings SET model = ?, embeddings = ? WHERE id = ?"
        self._database.execute(update, (self._recogniser.fingerprint, embeddings, reading))

    def embeddings(self, readings: Collection[int]) -> Iterator[tuple[int, bytes]]:
        """Each reading's, as int8 rows."""
        query = "SELECT id, embeddings FROM readings WHERE id IN (SELECT value FROM json_each(?))"
        return self._database.execute(query, (json.dumps(sorted(readings)),))

    def row(self, reading: int, number: int) -> LogRow:
        """Without its source, name and score."""
        query = """SELECT '', '', start, end, start_s, end_s, frames, 0.0, visit FROM visits
            WHERE reading = ? AND number = ?"""
        return LogRow(*self._database.execute(query, (reading, number)).fetchone())

    def best_crop(self, reading: int, number: int) -> np.ndarray:
        query = "SELECT crops FROM visits WHERE reading = ? AND number = ?"
        return _crops(self._database.execute(query, (reading, number)).fetchone()[0])[0]


def packed_embeddings(embeddings: Iterable[np.ndarray]) -> bytes:
    return np.rint(np.array(list(embeddings)) * UNIT).clip(-127, 127).astype(np.int8).tobytes()


def _jpeg(crops: Sequence[np.ndarray]) -> bytes:
    return cv2.imencode(".jpg", np.concatenate(crops[:_KEPT_CROPS]), _JPEG)[1].tobytes()


def _crops(jpeg: bytes) -> np.ndarray:
    """A blank one, for a picture that has been damaged."""
    strip = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    if strip is None or strip.shape[1] != CROP_SHAPE[1] or len(strip) % CROP_SHAPE[0]:
        return np.zeros((1, *CROP_SHAPE), np.uint8)
    return strip.reshape(-1, *CROP_SHAPE)
