"""The folder of sightings: each visit's best crop as a PNG, and one index of them all."""

from __future__ import annotations

import sqlite3
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from stream.database import Schema, transaction
from stream.errors import FacestreamError
from stream.faces.recogniser import Recogniser
from stream.photos import read_grey
from stream.results import UNKNOWN, Likeness, Visit
from stream.safe_files import StrPath, replace_file, writing

_SCHEMA = Schema(
    "folder of sightings",
    0x46535331,
    1,
    (
        """sightings (serial INTEGER PRIMARY KEY, visit TEXT NOT NULL UNIQUE, stored REAL NOT NULL,
            name TEXT NOT NULL, not_name TEXT, model TEXT NOT NULL, embedding BLOB NOT NULL)""",
        "counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL)",
    ),
)


class Sighting(NamedTuple):
    serial: int
    visit: str
    name: str
    not_name: str | None
    """Who the user said that this is not."""
    embedding: np.ndarray


def stranger_name(number: int) -> str:
    return f"{UNKNOWN}-{number}"


def is_numbered(name: str) -> bool:
    return name.startswith(f"{UNKNOWN}-")


class Store:
    def __init__(self, folder: StrPath, recogniser: Recogniser) -> None:
        self.folder, self.recogniser = Path(folder), recogniser

    def open(
        self, *, write: bool, create: bool = False
    ) -> AbstractContextManager[sqlite3.Connection]:
        index = self.folder / "sightings.db"
        if not (create or index.exists()):
            raise FacestreamError(f"{self.folder}: no sightings; `run --sightings` keeps them")
        return transaction(index, _SCHEMA, write=write)

    def picture(self, visit: str) -> Path:
        return self.folder / f"{Path(visit).name}.png"

    def sheet(self, name: str) -> Path:
        return self.folder / f"sheet-{Path(name).name}.png"

    def remove_sheets(self) -> None:
        for path in self.folder.glob(f"sheet-{UNKNOWN}-*.png"):
            with writing(path):
                path.unlink(missing_ok=True)

    def crops(self, sightings: list[Sighting]) -> np.ndarray:
        """Of those whose picture the user has not deleted."""
        pictures = [self.picture(each.visit) for each in sightings]
        return np.array([read_grey(path) for path in pictures if path.exists()])

    def sightings(self, database: sqlite3.Connection, after: int = 0) -> list[Sighting]:
        """Embeddings that another model stored are made again from the pictures."""
        query = """SELECT serial, visit, name, not_name, embedding, model FROM sightings
            WHERE serial > ? ORDER BY serial"""
        found = []
        for *fields, blob, model in database.execute(query, (after,)):
            sighting = Sighting._make([*fields, np.frombuffer(blob, np.float32)])
            if model == self.recogniser.fingerprint:
                found.append(sighting)
            elif model == self.recogniser.unlevelled_fingerprint:
                levelled = self.recogniser.embed.level(sighting.embedding[None])[0]
                found.append(sighting._replace(embedding=levelled))
            elif len(crops := self.crops([sighting])):
                found.append(sighting._replace(embedding=self.recogniser.embed(crops)[0]))
        return found

    def add(self, database: sqlite3.Connection, visit: Visit, likeness: Likeness) -> None:
        """A visit logged again replaces its sighting, and keeps what the user said of it."""
        if database.execute("SELECT 1 FROM sightings WHERE visit = ?", (visit.id,)).fetchone():
            count(database, "edits")
        face = self.recogniser.fingerprint, likeness.embedding.astype(np.float32).tobytes()
        database.execute(
            """INSERT INTO sightings VALUES (NULL, ?, ?, ?, NULL, ?, ?) ON CONFLICT DO UPDATE
            SET name = excluded.name, model = excluded.model, embedding = excluded.embedding""",
            (visit.id, time.time(), visit.name, *face),
        )
        with writing(path := self.picture(visit.id)):
            picture = cv2.imencode(".png", likeness.crops[0])[1].tobytes()
            replace_file(path, picture, private=True, durable=False)

    def forget_older(self, database: sqlite3.Connection, days: float) -> None:
        query = "DELETE FROM sightings WHERE stored < ? RETURNING visit"
        expired = database.execute(query, (time.time() - days * 86400,)).fetchall()
        for (visit,) in expired:
            with writing(self.picture(visit)):
                self.picture(visit).unlink(missing_ok=True)
        if expired:
            self.remove_sheets()
            count(database, "edits")

    def rename(self, database: sqlite3.Connection, sighting: Sighting) -> None:
        update = "UPDATE sightings SET name = ?, not_name = ? WHERE serial = ?"
        database.execute(update, (sighting.name, sighting.not_name, sighting.serial))
        count(database, "edits")


def count(database: sqlite3.Connection, counter: str, step: int = 1) -> int:
    """Counters only rise, so that a stranger's number is never given to another."""
    query = "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = value + ?2"
    return int(database.execute(f"{query} RETURNING value", (counter, step)).fetchall()[0][0])
