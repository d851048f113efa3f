"""Remembers which logs a gallery has named, so that a change to its people can reach them."""

from __future__ import annotations

import logging
import os
from contextlib import suppress
from typing import NamedTuple

from stream.core.errors import FacestreamError
from stream.core.private import data_folder
from stream.core.safe_files import StrPath
from stream.store.database import Schema, transaction

_VERSION_1 = (
    """CREATE TABLE logs (gallery BLOB NOT NULL, log BLOB NOT NULL, sightings BLOB NOT NULL,
        false_accept REAL NOT NULL, PRIMARY KEY (gallery, log, sightings))""",
)
_SCHEMA = Schema("list of logs", 0x46534C31, (_VERSION_1,))
_BRIEF_WAIT_S = 2.0

log = logging.getLogger(__name__)


class KnownLog(NamedTuple):
    path: str
    sightings: str
    """The folder that kept its faces, or empty."""
    false_accept: float


def note_log(gallery: StrPath, known: KnownLog) -> None:
    """An account without a data folder can still run; its user then has to give --log."""
    row = _stored(gallery), _stored(known.path), known.sightings and _stored(known.sightings)
    path = data_folder() / "logs.db"
    with (
        suppress(FacestreamError),
        transaction(path, _SCHEMA, write=True, wait_s=_BRIEF_WAIT_S) as database,
    ):
        database.execute("REPLACE INTO logs VALUES (?, ?, ?, ?)", (*row, known.false_accept))


def known_logs(gallery: StrPath) -> list[KnownLog]:
    """Those that are still there."""
    if not (path := data_folder() / "logs.db").exists():
        return []
    query = "SELECT log, sightings, false_accept FROM logs WHERE gallery = ? ORDER BY rowid"
    try:
        with transaction(path, _SCHEMA, write=False) as database:
            rows = database.execute(query, (_stored(gallery),)).fetchall()
    except FacestreamError as error:
        log.warning("%s; delete it, and name the logs with --log", error)
        return []
    found = (KnownLog(os.fsdecode(csv), os.fsdecode(faces), rate) for csv, faces, rate in rows)
    return [each for each in found if os.path.isfile(each.path)]


def _stored(path: StrPath) -> bytes:
    return os.fsencode(os.path.normcase(os.path.realpath(path)))
