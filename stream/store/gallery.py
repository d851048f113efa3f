"""The enrolled people: their crops, and the MLPs trained on them, in one SQLite file."""

from __future__ import annotations

import logging
import os
import secrets
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from stream.core.errors import FacestreamError, check_type
from stream.core.names import checked_name, name_key
from stream.core.private import data_folder
from stream.core.progress_lines import with_progress
from stream.core.safe_files import StrPath
from stream.faces.crops import CROP_SHAPE
from stream.faces.naming import Classifier
from stream.faces.recogniser import Recogniser
from stream.faces.wide_crops import WideCrop
from stream.store.additions import Addition
from stream.store.database import Schema, erase_leftovers, transaction
from stream.store.directory import Directory
from stream.store.panels import Panels
from stream.store.roster import Roster

MOST_PEOPLE = 5000
"""With more, few people would be named at any false-accept rate worth having."""
_VERSION_1 = (
    "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL, key TEXT NOT NULL UNIQUE)",
    """CREATE TABLE faces (id INTEGER PRIMARY KEY,
        person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        refused INTEGER NOT NULL, digest BLOB NOT NULL, model TEXT, embeddings BLOB,
        crop BLOB NOT NULL, UNIQUE (person, digest))""",
    "CREATE TABLE classifier (version TEXT NOT NULL, model TEXT NOT NULL, arrays BLOB NOT NULL)",
)
_VERSION_2 = (
    "ALTER TABLE people ADD COLUMN lasting_id TEXT",
    # Not random, so that every reader of a gallery that cannot be written arrives at the same.
    """UPDATE people SET lasting_id = id || '-' ||
        (SELECT lower(hex(substr(min(digest), 1, 6))) FROM faces WHERE person = people.id)""",
    """CREATE TABLE former_names (key TEXT PRIMARY KEY,
        person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE)""",
    """CREATE TABLE wide_crops (face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
        points BLOB NOT NULL, jpeg BLOB NOT NULL)""",
    "DROP TABLE classifier",
    "CREATE TABLE panels (version TEXT PRIMARY KEY, checksum INTEGER, arrays BLOB NOT NULL)",
)
_VERSION_3 = (
    """CREATE TABLE former_ids (lasting_id TEXT PRIMARY KEY,
        person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE)""",
)
_SCHEMA = Schema("gallery", 0x46534731, (_VERSION_1, _VERSION_2, _VERSION_3))
_FACE_ID = "'f' || lower(hex(substr(digest, 1, 4)))"
"""From the crop, since row numbers are used again."""

log = logging.getLogger(__name__)


def default_gallery() -> Path:
    return data_folder() / "gallery.db"


def as_gallery(gallery: Gallery | StrPath | None) -> Gallery:
    return gallery if isinstance(gallery, Gallery) else Gallery(gallery)


class Gallery:
    """Without a path, the user's own gallery, which counts as empty until someone is enrolled."""

    def __init__(self, path: StrPath | None = None, recogniser: StrPath | None = None) -> None:
        check_type("a gallery", path, str | os.PathLike | None, "a Gallery or a path")
        self.path = Path(path) if path is not None else default_gallery()
        self.recogniser = Recogniser.load(recogniser)
        self.recogniser_path = os.path.abspath(recogniser) if recogniser else None
        self._optional = path is None
        self._rosters: dict[float, Roster] = {}

    def roster(self, false_accept: float) -> Roster:
        """The people as they stand, ready to name faces."""
        if false_accept not in self._rosters:
            self._rosters[false_accept] = Roster(self, false_accept)
        self._rosters[false_accept].catch_up()
        return self._rosters[false_accept]

    def check_writable(self) -> None:
        """Fails now, not after the work, if this is no gallery or cannot become one."""
        if os.path.exists(self.path):
            self.people()
        nearest = next(filter(os.path.exists, (self.path, *self.path.absolute().parents)))
        if not os.access(nearest, os.W_OK) or (nearest != self.path and not nearest.is_dir()):
            raise FacestreamError(f"{self.path}: cannot write the gallery there")

    def create(self) -> None:
        """An empty one, unless it is there."""
        if not os.path.exists(self.path):
            self.check_writable()
            self.add({})

    def people(self) -> dict[str, int]:
        """Each name, with the number of faces enrolled for it."""
        query = """SELECT name, count(*) FROM people JOIN faces ON person = people.id
            WHERE NOT refused GROUP BY key ORDER BY key"""
        return dict(self._read(query))

    def directory(self) -> Directory:
        rows = self._read(
            """SELECT former_names.key, lasting_id, name, 0 FROM former_names
                JOIN people ON person = people.id
            UNION ALL SELECT key, lasting_id, name, 1 FROM people ORDER BY 4"""
        )
        names = {person: name for _, person, name, _ in rows}
        heirs = self._read(
            """SELECT former_ids.lasting_id, people.lasting_id FROM former_ids
            JOIN people ON person = people.id"""
        )
        return Directory(names, {key: person for key, person, _, _ in rows}, dict(heirs))

    def faces(self, name: str) -> dict[str, np.ndarray]:
        """The 112×92 crops that a person is enrolled from, by id, the oldest first."""
        self._require(name)
        query = f"""SELECT {_FACE_ID}, crop FROM faces JOIN people ON person = people.id
            WHERE key = ? AND NOT refused ORDER BY faces.id"""
        rows = self._read(query, name_key(name))
        return {face: np.frombuffer(crop, np.uint8).reshape(CROP_SHAPE) for face, crop in rows}

    def face_ids(self) -> dict[str, list[str]]:
        """The same ids for everyone, by the person's id."""
        query = f"""SELECT lasting_id, {_FACE_ID} FROM faces JOIN people ON person = people.id
            WHERE NOT refused ORDER BY key, faces.id"""
        ids: dict[str, list[str]] = {}
        for person, face in self._read(query):
            ids.setdefault(person, []).append(face)
        return ids

    def picture(self, person: str, face: str) -> bytes | np.ndarray | None:
        """By both ids, a face as a colour JPEG or, where none was kept, as its crop."""
        query = f"""SELECT jpeg, crop FROM faces JOIN people ON person = people.id
            LEFT JOIN wide_crops ON face = faces.id WHERE lasting_id = ? AND {_FACE_ID} = ?"""
        for jpeg, crop in self._read(query, person, face):
            return jpeg or np.frombuffer(crop, np.uint8).reshape(CROP_SHAPE)
        return None

    def wide_crops(self, name: str) -> list[WideCrop]:
        """Of those faces that came with one."""
        query = """SELECT jpeg, points FROM wide_crops JOIN faces ON face = faces.id
            JOIN people ON person = people.id WHERE key = ? AND NOT refused"""
        rows = self._read(query, name_key(name))
        return [WideCrop.stored(jpeg, points) for jpeg, points in rows]

    def add(
        self,
        faces: Mapping[str, np.ndarray],
        refused: Mapping[str, np.ndarray] | None = None,
        wide_crops: Mapping[str, Sequence[WideCrop | None]] | None = None,
    ) -> Addition:
        """Adds 112×92 crops under each name. `refused` crops are of someone who is not them."""
        groups = [(name, False, crops) for name, crops in faces.items() if len(crops)]
        groups += [(name, True, crops) for name, crops in (refused or {}).items() if len(crops)]
        describing = with_progress(groups, len(groups), "Describing the faces")
        described = [self.recogniser.embed.with_mirror(crops) for _, _, crops in describing]
        with self._changing() as database:
            addition = Addition(database)
            for (name, is_refused, crops), embeddings in zip(groups, described, strict=True):
                if not is_refused:
                    insert = "INSERT OR IGNORE INTO people VALUES (NULL, ?, ?, ?)"
                    database.execute(insert, (checked_name(name), name_key(name), _new_id()))
                person = self._person(database, name)
                wide = (not is_refused and (wide_crops or {}).get(name)) or [None] * len(crops)
                for face in zip(crops, embeddings, wide, strict=True):
                    addition.insert(person, is_refused, self.recogniser.fingerprint, *face)
            addition.remove_the_faceless()
        return addition

    def take_back(self, addition: Addition) -> None:
        with self._changing() as database:
            addition.take_back(database)

    def rename(self, name: str, new_name: str) -> None:
        new_name = checked_name(new_name)
        self._require(name)
        with self._changing() as database:
            person, key = self._person(database, name), name_key(new_name)
            query = "SELECT 1 FROM people WHERE key = ? AND id != ?"
            if database.execute(query, (key, person)).fetchone():
                raise FacestreamError(f"{self.path}: {new_name} is already enrolled")
            database.execute("REPLACE INTO former_names VALUES (?, ?)", (name_key(name), person))
            update = "UPDATE people SET name = ?, key = ? WHERE id = ?"
            database.execute(update, (new_name, key, person))

    def merge(self, name: str, into: str) -> None:
        """For one person who was enrolled twice. The first name becomes a former one."""
        self._require(name, into)
        if name_key(name) == name_key(into):
            raise FacestreamError(f"{name} and {into} are one name; give two people to merge")
        with self._changing() as database:
            pair = self._person(database, name), self._person(database, into)
            for statement in (
                """DELETE FROM faces WHERE person IN (?1, ?2) AND refused AND digest IN
                    (SELECT digest FROM faces WHERE person IN (?1, ?2) AND NOT refused)""",
                "UPDATE OR IGNORE faces SET person = ?2 WHERE person = ?1",
                "UPDATE former_names SET person = ?2 WHERE person = ?1",
                "UPDATE former_ids SET person = ?2 WHERE person = ?1",
                "REPLACE INTO former_names SELECT key, ?2 FROM people WHERE id = ?1",
                "REPLACE INTO former_ids SELECT lasting_id, ?2 FROM people WHERE id = ?1",
                "DELETE FROM people WHERE id = ?1 AND id != ?2",
            ):
                database.execute(statement, pair)

    def remove_faces(self, name: str, *faces: str) -> None:
        """By the ids that `faces` gives. A person keeps at least one."""
        theirs, wanted = set(self.faces(name)), {face.strip().lower() for face in faces}
        if unknown := sorted(wanted - theirs):
            raise FacestreamError(f"{self.path}: {name} has no face {unknown[0]}")
        if wanted == theirs:
            raise FacestreamError(f"{name} would have no face left; for that, use people remove")
        with self._changing() as database:
            person = self._person(database, name)
            delete = f"DELETE FROM faces WHERE person = ? AND {_FACE_ID} = ?"
            database.executemany(delete, [(person, face) for face in wanted])
        erase_leftovers(self.path, _SCHEMA)

    def remove(self, *names: str) -> None:
        """Overwrites all that the file held of these people, and trains the MLP without them."""
        self._require(*names)
        with self._changing() as database:
            for person in [self._person(database, name) for name in names]:
                database.execute("DELETE FROM people WHERE id = ?", (person,))
        erase_leftovers(self.path, _SCHEMA)

    def classifier(self) -> tuple[Classifier | None, str]:
        """None if nobody is enrolled, and a version that changes with the faces or the model."""
        if self._is_absent():
            return None, ""
        with transaction(self.path, _SCHEMA, write=False) as database:
            panels = Panels(database, self.recogniser)
            if not panels.load():
                log.info("%s: learning its people again from their crops", self.path)
            if panels.load() or not self._is_writable():
                return panels.classifier()
        with transaction(self.path, _SCHEMA, write=True) as database:
            panels = Panels(database, self.recogniser)
            panels.load()
            panels.store()
            return panels.classifier()

    def _read(self, query: str, *values: object) -> list[tuple]:
        if self._is_absent():
            return []
        with transaction(self.path, _SCHEMA, write=False) as database:
            return database.execute(query, values).fetchall()

    def _require(self, *names: str) -> None:
        """Reads first, so that a mistyped name or path creates no file."""
        with transaction(self.path, _SCHEMA, write=False) as database:
            for name in names:
                self._person(database, name)

    def _is_absent(self) -> bool:
        return self._optional and not os.path.exists(self.path)

    def _is_writable(self) -> bool:
        """SQLite keeps its journal in the same folder."""
        return os.access(self.path, os.W_OK) and os.access(self.path.resolve().parent, os.W_OK)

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
        for roster in list(self._rosters.values()):
            roster.catch_up(has_changed=True)


def _new_id() -> str:
    """Row numbers are used again after a removal, so other files cannot refer to those."""
    return secrets.token_hex(8)
