"""Adds faces to a gallery in such a way that they can be taken out again."""

from __future__ import annotations

import hashlib
import sqlite3

import numpy as np

from stream.faces.wide_crops import WideCrop

_IS_FACELESS = "id NOT IN (SELECT person FROM faces WHERE NOT refused)"
_Rows = list[tuple]


class Addition:
    """It knows people by their lasting ids, since row numbers are used again."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._was_refused: dict[tuple[str, bytes], bool | None] = {}
        """By person and digest; None for a face that was not there."""
        self._removed: list[tuple[tuple, _Rows]] = []
        """Those whose last face was refused, each with their faces."""

    def insert(
        self,
        person: int,
        is_refused: bool,
        model: str,
        crop: np.ndarray,
        embeddings: np.ndarray,
        wide: WideCrop | None,
    ) -> None:
        pixels, database = crop.tobytes(), self._database
        digest = hashlib.sha256(pixels).digest()
        ((lasting_id, was_refused),) = database.execute(
            """SELECT lasting_id, refused FROM people
            LEFT JOIN faces ON person = people.id AND digest = ? WHERE people.id = ?""",
            (digest, person),
        )
        self._was_refused.setdefault((lasting_id, digest), was_refused)
        face = person, is_refused, digest, model, embeddings.tobytes(), pixels
        _insert_face(database, face, (wide.points.tobytes(), wide.jpeg) if wide else None)

    def remove_the_faceless(self) -> None:
        database = self._database
        people = f"SELECT id, name, key, lasting_id FROM people WHERE {_IS_FACELESS}"
        faces = """SELECT refused, digest, model, embeddings, crop, points, jpeg
            FROM faces LEFT JOIN wide_crops ON face = faces.id WHERE person = ? ORDER BY id"""
        for row, *person in database.execute(people).fetchall():
            self._removed.append((tuple(person), database.execute(faces, (row,)).fetchall()))
        database.execute(f"DELETE FROM people WHERE {_IS_FACELESS}")

    def take_back(self, database: sqlite3.Connection) -> None:
        for person, faces in self._removed:
            insert = "INSERT OR IGNORE INTO people VALUES (NULL, ?, ?, ?) RETURNING id"
            for (row,) in database.execute(insert, person).fetchall():
                for *face, points, jpeg in faces:
                    _insert_face(database, (row, *face), (points, jpeg) if jpeg else None)
        is_it = "person = (SELECT id FROM people WHERE lasting_id = ?) AND digest = ?"
        for key, was_refused in self._was_refused.items():
            if was_refused is None:
                database.execute(f"DELETE FROM faces WHERE {is_it}", key)
            else:
                database.execute(f"UPDATE faces SET refused = ? WHERE {is_it}", (was_refused, *key))
        database.execute(f"DELETE FROM people WHERE {_IS_FACELESS}")


def _insert_face(database: sqlite3.Connection, face: tuple, wide: tuple | None) -> None:
    ((row,),) = database.execute(
        """INSERT INTO faces VALUES (NULL, ?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET refused = excluded.refused RETURNING id""",
        face,
    )
    if wide:
        database.execute("REPLACE INTO wide_crops VALUES (?, ?, ?)", (row, *wide))
