"""Keeps what is learned from a gallery's faces in step with them, a panel of people at a time."""

from __future__ import annotations

import hashlib
import io
import sqlite3
import zlib
from itertools import groupby

import numpy as np

from stream.core.progress_lines import with_progress
from stream.faces.crops import CROP_SHAPE
from stream.faces.mlp import Labelled
from stream.faces.naming import PANEL_SIZE, Classifier, Panel
from stream.faces.recogniser import Recogniser

_Face = tuple[int, int, int, bytes]
"""Its person's id, its own id, whether it is refused, and the digest of its crop."""
_LENGTH_ERROR = 1e-3
"""A stored embedding whose length is further than this from 1 has been damaged."""


class Panels:
    """The panels as one transaction sees them. Each is stored under a digest of its faces."""

    def __init__(self, database: sqlite3.Connection, recogniser: Recogniser) -> None:
        self._database, self._recogniser = database, recogniser
        faces = database.execute("SELECT person, id, refused, digest FROM faces ORDER BY 1, 2")
        by_panel = [list(some) for _, some in groupby(faces, lambda f: (f[0] - 1) // PANEL_SIZE)]
        self._faces = {_digest(recogniser.fingerprint, some): some for some in by_panel}
        self._sound = {version for (version,) in database.execute("SELECT version FROM panels")}
        self._loaded: dict[str, Panel] = {}

    def load(self) -> bool:
        """Whether all are stored and whole. If not, the rest still have to be trained."""
        query = "SELECT checksum, CAST(arrays AS BLOB) FROM panels WHERE version = ?"
        for version in (self._sound & self._faces.keys()) - self._loaded.keys():
            checksum, blob = self._database.execute(query, (version,)).fetchone()
            if zlib.crc32(blob) != checksum:
                self._sound.remove(version)
                continue
            with np.load(io.BytesIO(blob), allow_pickle=False) as arrays:
                self._loaded[version] = Panel.from_arrays(arrays)
        return self._loaded.keys() == self._faces.keys()

    def store(self) -> None:
        """Trains the panels whose faces or model have changed, and deletes what they replace."""
        for version in self._sound - self._faces.keys():
            self._database.execute("DELETE FROM panels WHERE version = ?", (version,))
        missing = [version for version in self._faces if version not in self._sound]
        for version in with_progress(missing, len(missing), "Learning the people"):
            self._loaded[version] = self._train(self._faces[version], keep_embeddings=True)
            np.savez(arrays := io.BytesIO(), **self._loaded[version].to_arrays())  # type: ignore[arg-type]
            row = version, zlib.crc32(arrays.getvalue()), arrays.getvalue()
            self._database.execute("REPLACE INTO panels VALUES (?, ?, ?)", row)

    def classifier(self) -> tuple[Classifier | None, str]:
        """With its version. Panels that were not loaded are trained, for this once."""
        if not self._faces:
            return None, ""
        names = [name for (name,) in self._database.execute("SELECT name FROM people ORDER BY id")]
        items = with_progress(self._faces.items(), len(self._faces), "Learning the people")
        panels = [self._loaded.get(version) or self._train(faces) for version, faces in items]
        classifier = Classifier(names, panels, self._recogniser.calibration)
        return classifier, _digest(names, list(self._faces))

    def _train(self, faces: list[_Face], keep_embeddings: bool = False) -> Panel:
        people, ids, refusals, _ = zip(*faces, strict=True)
        labels = np.unique(people, return_inverse=True)[1].repeat(2)
        refused = np.array(refusals, bool).repeat(2)
        embeddings = np.concatenate([self._with_mirror(face, keep_embeddings) for face in ids])
        own, others = (Labelled(embeddings[rows], labels[rows]) for rows in (~refused, refused))
        return Panel.train(own, others, self._recogniser.calibration)

    def _with_mirror(self, face: int, keep: bool) -> np.ndarray:
        """Two embeddings. Those that are damaged or another model's are made from the crop."""
        query = "SELECT model, embeddings, crop FROM faces WHERE id = ?"
        model, blob, crop = self._database.execute(query, (face,)).fetchone()
        stored = np.frombuffer(blob, np.float32).reshape(2, -1)
        lengths = np.linalg.norm(stored.astype(float), axis=1)
        if model == self._recogniser.fingerprint and (abs(lengths - 1) < _LENGTH_ERROR).all():
            return stored
        crops = np.frombuffer(bytearray(crop), np.uint8).reshape(1, *CROP_SHAPE)
        embeddings = self._recogniser.embed.with_mirror(crops)[0]
        if keep:
            update = "UPDATE faces SET model = ?, embeddings = ? WHERE id = ?"
            self._database.execute(
                update, (self._recogniser.fingerprint, embeddings.tobytes(), face)
            )
        return embeddings


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
