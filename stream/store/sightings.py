"""The folder of sightings: each visit's best crop as a PNG, perhaps a colour JPEG, and an index.

Faces stay out of the record, so that deleting this folder deletes them, and logs can share it.
"""

from __future__ import annotations

import json
import logging
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from stream.core.errors import FacestreamError
from stream.core.results import UNKNOWN
from stream.core.safe_files import StrPath, replace_file, writing
from stream.faces.crops import CROP_SHAPE
from stream.faces.recogniser import Recogniser
from stream.faces.wide_crops import WideCrop
from stream.media.photos import read_grey
from stream.store.database import Schema, erase_leftovers, transaction

KEEP_DAYS = 30.0
"""Long enough to review a month, since faces should not be kept for ever."""
_DAY_S = 86400
_PICTURE = re.compile(r"v[0-9a-f]{12}\.png")
_VERSION_1 = (
    """CREATE TABLE sightings (serial INTEGER PRIMARY KEY, visit TEXT NOT NULL UNIQUE,
        stored REAL NOT NULL, name TEXT NOT NULL, not_name TEXT, model TEXT NOT NULL,
        embedding BLOB NOT NULL)""",
    "CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL)",
)
_VERSION_2 = (
    "ALTER TABLE sightings ADD COLUMN person TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE sightings ADD COLUMN keep_days REAL",  # Version 1 did not note it.
    "CREATE TABLE folder (id TEXT NOT NULL, keep_days REAL NOT NULL)",
    f"INSERT INTO folder VALUES (lower(hex(randomblob(8))), {KEEP_DAYS})",
)
_VERSION_3 = ("ALTER TABLE sightings ADD COLUMN quality REAL NOT NULL DEFAULT 1",)
_VERSION_4 = ("ALTER TABLE sightings ADD COLUMN wide_points BLOB",)
_STEPS = _VERSION_1, _VERSION_2, _VERSION_3, _VERSION_4
_SCHEMA = Schema("folder of sightings", 0x46535331, _STEPS)

log = logging.getLogger(__name__)


class Sighting(NamedTuple):
    visit: str
    name: str
    person: str
    """The gallery's id for that name; empty for a stranger."""
    not_name: str | None
    """Who the user said that this is not."""
    embedding: np.ndarray
    quality: float = 1.0
    serial: int = 0


class SightingsFolder:
    def __init__(self, folder: StrPath, recogniser: Recogniser) -> None:
        self.folder, self.recogniser = Path(folder), recogniser
        self._index = self.folder / "sightings.db"

    @contextmanager
    def changing(self, create: bool = False) -> Iterator[SightingsChange]:
        """Runs wait for this to end, so nothing slow may be done inside it."""
        if not create:
            self._require()
        with transaction(self._index, _SCHEMA, write=True) as database:
            yield SightingsChange(self, database)

    def exists(self) -> bool:
        return self._index.exists()

    def sightings(self, after: int = 0) -> list[Sighting]:
        """Those with a later serial number."""
        return self._select("serial > ?", after)

    def of_visits(self, visits: Iterable[str]) -> list[Sighting]:
        return self._select("visit IN (SELECT value FROM json_each(?))", json.dumps(list(visits)))

    def newest_strangers(self, most: int) -> list[Sighting]:
        numbered = f"SELECT serial FROM sightings WHERE name GLOB '{UNKNOWN}-*'"
        return self._select(f"serial IN ({numbered} ORDER BY serial DESC LIMIT ?)", most)

    def last_serial(self) -> int:
        return int(self._read("SELECT coalesce(max(serial), 0) FROM sightings")[0][0])

    def keep_days(self) -> float:
        return float(self._read("SELECT keep_days FROM folder")[0][0])

    def wide_crop(self, visit: str) -> WideCrop | None:
        query = "SELECT wide_points FROM sightings WHERE visit = ? AND wide_points IS NOT NULL"
        with suppress(OSError):
            for (points,) in self._read(query, visit):
                return WideCrop.stored(self.colour_picture(visit).read_bytes(), points)
        return None

    def _read(self, query: str, *values: object) -> list[tuple]:
        self._require()
        with transaction(self._index, _SCHEMA, write=False) as database:
            return database.execute(query, values).fetchall()

    def _select(self, condition: str, value: object) -> list[Sighting]:
        query = f"""SELECT visit, name, person, not_name, model, embedding, quality, serial
            FROM sightings WHERE {condition} ORDER BY serial"""
        rows = self._read(query, value)
        return [
            Sighting(visit, name, person, not_name, self._embedding(visit, model, blob), *rest)
            for visit, name, person, not_name, model, blob, *rest in rows
        ]

    def crop(self, visit: str) -> np.ndarray | None:
        """None if the user has deleted the picture or, with a warning, if it is damaged."""
        if not self.picture(visit).exists():
            return None
        try:
            if (crop := read_grey(self.picture(visit))).shape == CROP_SHAPE:
                return crop
            log.warning("skipped %s: it is no longer 92×112 pixels", self.picture(visit))
        except FacestreamError as error:
            log.warning("skipped %s", error)
        return None

    def crops(self, sightings: Iterable[Sighting]) -> dict[str, np.ndarray]:
        """By visit, for those that have one."""
        crops = {each.visit: self.crop(each.visit) for each in sightings}
        return {visit: crop for visit, crop in crops.items() if crop is not None}

    def picture(self, visit: str) -> Path:
        return self.folder / f"{Path(visit).name}.png"

    def colour_picture(self, visit: str) -> Path:
        return self.picture(visit).with_suffix(".jpg")

    def sheet(self, name: str) -> Path:
        return self.folder / f"sheet-{Path(name).name}.png"

    def remove_sheets(self) -> None:
        _delete(self.folder.glob(f"sheet-{UNKNOWN}-*.png"))

    def erase_leftovers(self) -> None:
        erase_leftovers(self._index, _SCHEMA)

    def _require(self) -> None:
        if not self.exists():
            raise FacestreamError(f"{self.folder}: no sightings; `run --sightings` keeps them")

    def _embedding(self, visit: str, model: str, blob: bytes) -> np.ndarray:
        """One that another model stored is made from the picture; without that, it is zeros."""
        embed, stored = self.recogniser.embed, np.frombuffer(blob, np.float32)
        if model == self.recogniser.fingerprint:
            return stored
        if model == self.recogniser.unlevelled_fingerprint:
            return embed.level(stored[None])[0]
        if (crop := self.crop(visit)) is not None:
            return embed(crop[None])[0]
        return np.zeros(embed.projection.shape[1], np.float32)


class SightingsChange:
    """One transaction. A picture is written before its row and deleted before it too."""

    def __init__(self, folder: SightingsFolder, database: sqlite3.Connection) -> None:
        self._folder, self._database = folder, database

    @property
    def folder_id(self) -> str:
        return str(self._database.execute("SELECT id FROM folder").fetchone()[0])

    @property
    def edits(self) -> int:
        """Rises whenever a stored sighting is changed or removed."""
        return self._count("edits", 0)

    def new_number(self) -> int:
        """A stranger's number is never given to another."""
        return self._count("strangers")

    def not_name(self, visit: str) -> str | None:
        query = "SELECT max(not_name) FROM sightings WHERE visit = ?"
        return self._database.execute(query, (visit,)).fetchone()[0]

    def put(self, sighting: Sighting, crop: np.ndarray, wide: WideCrop | None = None) -> None:
        """A visit logged again replaces its sighting, and keeps what the user said of it."""
        with writing(path := self._folder.picture(sighting.visit)):
            png = cv2.imencode(".png", crop)[1].tobytes()
            replace_file(path, png, private=True, durable=False)
        query = "SELECT 1 FROM sightings WHERE visit = ?"
        if self._database.execute(query, (sighting.visit,)).fetchone():
            self._count("edits")
        face = self._folder.recogniser.fingerprint, sighting.embedding.astype(np.float32).tobytes()
        self._insert(
            sighting.visit, time.time(), sighting.name, sighting.person, *face, sighting.quality
        )
        if wide:
            with writing(path := self._folder.colour_picture(sighting.visit)):
                replace_file(path, wide.jpeg, private=True, durable=False)
            update = "UPDATE sightings SET wide_points = ? WHERE visit = ?"
            self._database.execute(update, (wide.points.tobytes(), sighting.visit))

    def rename(self, sighting: Sighting) -> None:
        update = "UPDATE sightings SET name = ?, person = ?, not_name = ? WHERE visit = ?"
        values = sighting.name, sighting.person, sighting.not_name, sighting.visit
        self._database.execute(update, values)
        self._count("edits")

    def remove(self, visits: Iterable[str]) -> None:
        delete = "DELETE FROM sightings WHERE visit = ?"
        if removed := [each for each in visits if self._database.execute(delete, (each,)).rowcount]:
            _delete(map(self._folder.colour_picture, removed))
            _delete(map(self._folder.picture, removed))
            self._folder.remove_sheets()
            self._count("edits")

    def keep_for(self, days: float) -> None:
        """Applies to what is stored and to what will be, until it is said again."""
        for table in ("folder", "sightings"):
            self._database.execute(f"UPDATE {table} SET keep_days = ?", (days,))

    def tidy(self) -> int:
        """Removes what has expired. Returns how many might have, had their time been noted."""
        self._adopt_what_a_kill_left()
        now, query = time.time(), "SELECT visit FROM sightings WHERE stored + keep_days * ? < ?"
        self.remove([visit for (visit,) in self._database.execute(query, (_DAY_S, now))])
        query = "SELECT count(*) FROM sightings WHERE keep_days IS NULL AND stored < ?"
        return int(self._database.execute(query, (now - KEEP_DAYS * _DAY_S,)).fetchone()[0])

    def _adopt_what_a_kill_left(self) -> None:
        """A picture without a row gets one, so that it expires and can be forgotten."""
        folder = self._folder.folder
        _delete(folder.glob(".v*.[pj][np]g.*.tmp"))
        known = {visit for (visit,) in self._database.execute("SELECT visit FROM sightings")}
        for path in folder.glob("v*.png"):
            if path.stem not in known and _PICTURE.fullmatch(path.name):
                self._insert(path.stem, path.stat().st_mtime, UNKNOWN, "", "", b"", 1)

    def _insert(self, *row: object) -> None:
        self._database.execute(
            """INSERT INTO sightings
                (visit, stored, name, person, model, embedding, quality, keep_days)
            VALUES (?, ?, ?, ?, ?, ?, ?, (SELECT keep_days FROM folder)) ON CONFLICT DO UPDATE
            SET (name, person, model, embedding, quality) = (excluded.name, excluded.person,
                excluded.model, excluded.embedding, excluded.quality)""",
            row,
        )

    def _count(self, counter: str, step: int = 1) -> int:
        query = """INSERT INTO counters VALUES (?1, ?2) ON CONFLICT DO UPDATE
            SET value = value + ?2 RETURNING value"""
        return int(self._database.execute(query, (counter, step)).fetchall()[0][0])


def _delete(paths: Iterable[Path]) -> None:
    for path in paths:
        with writing(path):
            path.unlink(missing_ok=True)
