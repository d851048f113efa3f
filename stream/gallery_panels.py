"""Keeps what is learned from a gallery's faces in step with them, a panel of people at a time."""

from __future__ import annotations

import hashlib
import io
import sqlite3
from itertools import groupby

import numpy as np

from stream.database import crops_from
from stream.faces.mlp import Labelled
from stream.faces.naming import PANEL_SIZE, Classifier, Panel
from stream.faces.recogniser import Recogniser
from stream.progress_lines import with_progress

_Face = tuple[int, int, int, bytes]
"""Its person's id, its own id, whether it is refused, and the digest of its crop."""


class Panels:
    """The panels as one transaction sees them. Each is stored under a digest of its faces."""

    def __init__(self, database: sqlite3.Connection, recogniser: Recogniser) -> None:
        self._database, self._recogniser = database, recogniser
        faces = database.execute("SELECT person, id, refused, digest FROM faces ORDER BY 1, 2")
        by_panel = [list(some) for _, some in groupby(faces, lambda f: (f[0] - 1) // PANEL_SIZE)]
        self._faces = {_digest(recogniser.fingerprint, some): some for some in by_panel}
        self._stored = dict(database.execute("SELECT version, rowid FROM classifier"))

    @property
    def are_stored(self) -> bool:
        return self._faces.keys() == self._stored.keys()

    def store(self) -> None:
        """Trains the panels whose faces or model have changed, and deletes what they replace."""
        for version in self._stored.keys() - self._faces.keys():
            row = self._stored.pop(version)
            self._database.execute("DELETE FROM classifier WHERE rowid = ?", (row,))
        missing = [version for version in self._faces if version not in self._stored]
        for version in with_progress(missing, len(missing), "Learning the people"):
            panel = self._train(self._faces[version], keep_embeddings=True)
            np.savez(arrays := io.BytesIO(), **panel.to_arrays())  # type: ignore[arg-type]
            self._stored[version] = self._database.execute(
                "INSERT INTO classifier VALUES (?, ?, ?)",
                (version, self._recogniser.fingerprint, arrays.getvalue()),
            ).lastrowid

    def classifier(self) -> tuple[Classifier | None, str]:
        """With its version. Panels that are not stored are trained, for this once."""
        if not self._faces:
            return None, ""
        names = [name for (name,) in self._database.execute("SELECT name FROM people ORDER BY id")]
        versions = with_progress(self._faces, len(self._faces), "Learning the people")
        panels = [self._panel(version) for version in versions]
        classifier = Classifier(names, panels, self._recogniser.calibration)
        return classifier, _digest(names, list(self._faces))

    def _panel(self, version: str) -> Panel:
        if version not in self._stored:
            return self._train(self._faces[version], keep_embeddings=False)
        query = "SELECT arrays FROM classifier WHERE rowid = ?"
        (blob,) = self._database.execute(query, (self._stored[version],)).fetchone()
        with np.load(io.BytesIO(blob), allow_pickle=False) as arrays:
            return Panel.from_arrays(arrays)

    def _train(self, faces: list[_Face], keep_embeddings: bool) -> Panel:
        people, ids, refusals, _ = zip(*faces, strict=True)
        labels = np.unique(people, return_inverse=True)[1].repeat(2)
        refused = np.array(refusals, bool).repeat(2)
        embeddings = np.concatenate([self._with_mirror(face, keep_embeddings) for face in ids])
        own, others = (Labelled(embeddings[rows], labels[rows]) for rows in (~refused, refused))
        return Panel.train(own, others, self._recogniser.calibration.strangers)

    def _with_mirror(self, face: int, keep: bool) -> np.ndarray:
        """Two embeddings. Those that another model stored are made again from the crop."""
        query = "SELECT model, embeddings, crop FROM faces WHERE id = ?"
        model, blob, crop = self._database.execute(query, (face,)).fetchone()
        if model != self._recogniser.fingerprint:
            blob = self._recogniser.embed.with_mirror(crops_from([crop])).tobytes()
            if keep:
                update = "UPDATE faces SET model = ?, embeddings = ? WHERE id = ?"
                self._database.execute(update, (self._recogniser.fingerprint, blob, face))
        return np.frombuffer(blob, np.float32).reshape(2, -1)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
