"""Opens the SQLite files, and brings those of earlier releases up to date."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from stream.core.errors import FacestreamError
from stream.core.private import private_file, private_folder

WAIT_FOR_WRITER_S = 600.0
"""Longer than the first training of the largest gallery takes on a slow computer."""
_RETRY_S = 0.001
"""Often enough to slip in between another process's transactions."""


class DamagedStore(FacestreamError):
    """The file's bytes are no longer those that SQLite wrote."""


class Schema(NamedTuple):
    kind: str
    application_id: int
    steps: tuple[tuple[str, ...], ...]
    """The statements that lead to each version from the one before. A new file takes them all."""
    holds_faces: bool = True
    """If so, only its owner may read it."""


@contextmanager
def transaction(
    path: Path, schema: Schema, *, write: bool, wait_s: float = WAIT_FOR_WRITER_S
) -> Iterator[sqlite3.Connection]:
    """All or nothing. Writers wait their turn, and create or migrate the file as needed."""
    if os.path.isdir(path) or not (write or os.path.exists(path)):
        cause = "is a folder, not a" if os.path.isdir(path) else "there is no such"
        raise FacestreamError(f"{path}: {cause} {schema.kind}")
    if schema.holds_faces and not os.path.exists(path):
        private_folder(path.parent)
        private_file(path)
    try:
        with closing(_begin(path, write, wait_s)) as database:
            version = _version(database, path, schema)
            if write and schema.holds_faces:
                private_file(path)
            if write or version == len(schema.steps):
                _migrate(database, schema, version)
                yield database
                database.execute("COMMIT")
                return
            # A reader may have no right to write, so it migrates a copy.
            with closing(_configured(sqlite3.connect(":memory:", isolation_level=None))) as copy:
                if version:
                    database.backup(copy)
                database.execute("COMMIT")
                _migrate(copy, schema, version)
                yield copy
    except sqlite3.Error as error:
        is_damage = type(error) is sqlite3.DatabaseError
        message = f"{path}: cannot {'write' if write else 'read'} the {schema.kind}: {error}"
        raise (DamagedStore if is_damage else FacestreamError)(message) from None


def erase_leftovers(path: Path, schema: Schema) -> None:
    """Rebuilding the file clears the copies that splitting a page leaves in its unused part."""
    with transaction(path, schema, write=True) as database:
        for statement in ("COMMIT", "VACUUM", "BEGIN"):
            database.execute(statement)


def _begin(path: Path, write: bool, wait_s: float) -> sqlite3.Connection:
    """SQLite's own waiting tries ever more seldom, so a busy writer would keep the others out."""
    database = sqlite3.connect(path, timeout=0, isolation_level=None)
    deadline = time.monotonic() + wait_s
    while True:
        try:
            _configured(database).execute("BEGIN IMMEDIATE" if write else "BEGIN")
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                database.close()
                raise
            time.sleep(_RETRY_S)
        else:
            database.execute(f"PRAGMA busy_timeout = {round(1000 * wait_s)}")
            return database


def _configured(database: sqlite3.Connection) -> sqlite3.Connection:
    database.execute("PRAGMA foreign_keys = ON")
    database.execute("PRAGMA secure_delete = ON")
    database.execute("PRAGMA cache_spill = OFF")  # spilling would lock readers out
    return database


def _version(database: sqlite3.Connection, path: Path, schema: Schema) -> int:
    """0 for an empty file."""
    application_id, version, pages = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "page_count")
    )
    if application_id == 0 and pages <= 1:
        return 0
    if application_id != schema.application_id:
        raise FacestreamError(f"{path}: is not a facestream {schema.kind}")
    if version > len(schema.steps):
        raise FacestreamError(f"{path}: was written by a newer release; upgrade to read it")
    return int(version)


def _migrate(database: sqlite3.Connection, schema: Schema, version: int) -> None:
    for number, statements in enumerate(schema.steps[version:], version + 1):
        for statement in statements:
            database.execute(statement)
        database.execute(f"PRAGMA application_id = {schema.application_id}")
        database.execute(f"PRAGMA user_version = {number}")
