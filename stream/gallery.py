"""The enrolled people: their crops, and the MLPs trained on them, in one SQLite file."""

from __future__ import annotations

import hashlib
import logging
import os
import sqlite3
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from platformdirs import user_data_path

from stream.database import Schema, transaction
from stream.errors import FacestreamError
from stream.faces.naming import Classifier
from stream.faces.recogniser import Recogniser
from stream.gallery_panels import Panels
from stream.progress_lines import with_progress
from stream.results import is_stranger
from stream.roster import Roster

MOST_PEOPLE = 5000
_LONGEST_NAME = 100
_SCHEMA = Schema(
    "gallery",
    0x46534731,
    1,
    (
        "people (id INTEGER PRIMARY KEY, name TEXT NOT NULL, key TEXT NOT NULL UNIQUE)",
        """faces (id INTEGER PRIMARY KEY,
            person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
            refused INTEGER NOT NULL, digest BLOB NOT NULL, model TEXT, embeddings BLOB,
            crop BLOB NOT NULL, UNIQUE (person, digest))""",
        "classifier (version TEXT NOT NULL, model TEXT NOT NULL, arrays BLOB NOT NULL)",
    ),
)

log = logging.getLogger(__name__)


def default_gallery() -> Path:
    return user_data_path("facestream", appauthor=False) / "gallery.db"


def checked_name(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not name or len(name) > _LONGEST_NAME:
        raise FacestreamError(f"{name!r}: a name has 1 to {_LONGEST_NAME} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise FacestreamError(f"{name!r}: a name cannot hold control characters or broken text")
    if is_stranger(name):
        raise FacestreamError(f"{name}: names that start with 'unknown' are kept for strangers")
    return name


def name_key(name: str) -> str:
    """Names that differ only in letter case or spacing are one person."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class Gallery:
    """Without a path, the user's own gallery, which counts as empty until someone is enrolled."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, recogniser: str | Path | None = None
    ) -> None:
        self.path = Path(path) if path is not None else default_gallery()
        self.recogniser = Recogniser.load(recogniser)
        self.recogniser_path = os.path.abspath(recogniser) if recogniser else None
        self._optional = path is None
        self._rosters: dict[float, Roster] = {}

    def roster(self, false_accept: float) -> Roster:
        """The people as they stand, ready to name faces."""
        if false_accept not in self._rosters:
            self._rosters[false_accept] = Roster(self, false_accept)
        return self._rosters[false_accept]

    def check_writable(self) -> None:
        """Fails now, not after the work, if this is no gallery or cannot become one."""
        if self.path.exists():
            self.people()
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if path.exists())
        if not os.access(nearest, os.W_OK) or (nearest != self.path and not nearest.is_dir()):
            raise FacestreamError(f"{self.path}: cannot write the gallery there")

    def people(self) -> dict[str, int]:
        """Each name, with the number of faces enrolled for it."""
        if self._is_absent():
            return {}
        with transaction(self.path, _SCHEMA, write=False) as database:
            query = """SELECT name, count(*) FROM people JOIN faces ON person = people.id
                WHERE NOT refused GROUP BY key ORDER BY key"""
            return dict(database.execute(query))

    def add(
        self, faces: Mapping[str, np.ndarray], refused: Mapping[str, np.ndarray] | None = None
    ) -> None:
        """Adds 112×92 crops under each name. `refused` crops are of someone who is not them."""
        rows = [
            (checked_name(name), is_refused, crop, embeddings)
            for is_refused, group in enumerate((faces, refused or {}))
            for name, crops in with_progress(group.items(), len(group), "Describing the faces")
            if len(crops)
            for crop, embeddings in zip(
                crops, self.recogniser.embed.with_mirror(crops), strict=True
            )
        ]
        with self._changing() as database:
            for name, is_refused, crop, embeddings in rows:
                if not is_refused:
                    insert = "INSERT OR IGNORE INTO people (name, key) VALUES (?, ?)"
                    database.execute(insert, (name, name_key(name)))
                person, digest = (
                    self._person(database, name),
                    hashlib.sha256(crop.tobytes()).digest(),
                )
                face = self.recogniser.fingerprint, embeddings.tobytes(), crop.tobytes()
                database.execute(
                    """INSERT INTO faces VALUES (NULL, ?, ?, ?, ?, ?, ?)
                    ON CONFLICT DO UPDATE SET refused = excluded.refused""",
                    (person, is_refused, digest, *face),
                )
            database.execute(
                "DELETE FROM people WHERE id NOT IN (SELECT person FROM faces WHERE NOT refused)"
            )

    def rename(self, name: str, new_name: str) -> None:
        new_name = checked_name(new_name)
        self._require(name)
        with self._changing() as database:
            person, key = self._person(database, name), name_key(new_name)
            query = "SELECT 1 FROM people WHERE key = ? AND id != ?"
            if database.execute(query, (key, person)).fetchone():
                raise FacestreamError(f"{self.path}: {new_name} is already enrolled")
            update = "UPDATE people SET name = ?, key = ? WHERE id = ?"
            database.execute(update, (new_name, key, person))

    def remove(self, *names: str) -> None:
        """Overwrites all that the file held of these people, and trains the MLP without them."""
        self._require(*names)
        with self._changing() as database:
            for person in [self._person(database, name) for name in names]:
                database.execute("DELETE FROM people WHERE id = ?", (person,))
        # Rebuilding also clears the copies that splitting a page leaves in its unused part.
        with transaction(self.path, _SCHEMA, write=True) as database:
            for statement in ("COMMIT", "VACUUM", "BEGIN"):
                database.execute(statement)

    def classifier(self) -> tuple[Classifier | None, str]:
        """None if nobody is enrolled, and a version that changes with the faces or the model."""
        if self._is_absent():
            return None, ""
        with transaction(self.path, _SCHEMA, write=False) as database:
            panels = Panels(database, self.recogniser)
            if not panels.are_stored:
                log.info("%s was made with another model; enrolling its crops again", self.path)
            if panels.are_stored or not os.access(self.path, os.W_OK):
                return panels.classifier()
        with transaction(self.path, _SCHEMA, write=True) as database:
            panels = Panels(database, self.recogniser)
            panels.store()
            return panels.classifier()

    def _require(self, *names: str) -> None:
        """Reads first, so that a mistyped name or path creates no file."""
        with transaction(self.path, _SCHEMA, write=False) as database:
            for name in names:
                self._person(database, name)

    def _is_absent(self) -> bool:
        return self._optional and not self.path.exists()

    def _person(self, database: sqlite3.Connection, name: str) -> int:
        row = database.execute("SELECT id FROM people WHERE key = ?", (name_key(name),)).fetchone()
        if row is None:
            raise FacestreamError(f"{self.path}: nobody named {name} is enrolled")
        return int(row[0])

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        with transaction(self.path, _SCHEMA, write=True) as database:
            yield database
            if database.execute("SELECT count(*) FROM people").fetchone()[0] > MOST_PEOPLE:
                raise FacestreamError(f"{self.path}: a gallery holds at most {MOST_PEOPLE} people")
            Panels(database, self.recogniser).store()
        self._rosters.clear()
