"""Remembers what each numbered stranger looks like, to know them again."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stream.core.names import is_numbered
from stream.core.results import UNKNOWN
from stream.faces.calibration import BETWEEN_AVERAGES, Calibration, same_stranger_bar
from stream.faces.naming import Namer
from stream.faces.vectors import unit

_FALSE_MATCH = 0.005
"""The chance that a new person gets another's number: low, since two numbers are easier mended."""
_NEAR_MISS = 0.5
"""The same, for a match that is too weak to count, yet better than most new people's best."""
_ROUNDING = 1e-3
"""What may be left of a sum when all its embeddings have been taken out again."""
_MEASURE_AGAIN = 1.1
"""The bars are measured again when the strangers have grown by this factor."""


class Match(NamedTuple):
    name: str | None = None
    """UNKNOWN for a stranger who has since been enrolled, and so has no number any more."""
    is_near_miss: bool = False


class Numbers:
    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._rows: dict[str, int] = {}
        self._names: list[str] = []
        self._sightings: dict[str, tuple[int, np.ndarray]] = {}
        """Each one's row and embedding, by visit."""
        self._sums = self._templates = np.zeros((0, calibration.strangers.shape[1]), np.float32)
        self._measured, self._sure, self._near = 0, 1.0, 1.0

    def put(self, visit: str, name: str, embedding: np.ndarray) -> None:
        """In place of that visit's earlier sighting. Only numbered strangers count."""
        self.remove(visit)
        if not is_numbered(name):
            return
        row = self._rows.setdefault(name, len(self._rows))
        if row == len(self._names):
            self._names.append(name)
        if row == len(self._sums):
            self._sums = np.pad(self._sums, ((0, row + 8), (0, 0)))
            self._templates = unit(self._sums)
        self._sightings[visit] = row, embedding
        self._add_to(row, embedding)

    def remove(self, visit: str) -> None:
        if visit in self._sightings:
            row, embedding = self._sightings.pop(visit)
            self._add_to(row, -embedding)

    def _add_to(self, row: int, embedding: np.ndarray) -> None:
        self._sums[row] += embedding
        has_sightings = np.linalg.norm(self._sums[row]) > _ROUNDING
        self._templates[row] = unit(self._sums[row]) * has_sightings

    def is_current(self, name: str, namer: Namer) -> bool:
        """False once the stranger is gone from the store, or their face is in the gallery."""
        if name not in self._rows:
            return False
        return namer.name(namer.verdict(self._templates[self._rows[name]])) == UNKNOWN

    def match(self, embedding: np.ndarray, barred: Iterable[str], namer: Namer) -> Match:
        templates = self._templates[: len(self._names)]
        if not len(templates):
            return Match()
        if len(templates) > _MEASURE_AGAIN * self._measured:
            self._measured = len(templates)
            self._sure = same_stranger_bar(templates, self._calibration, _FALSE_MATCH)
            self._near = same_stranger_bar(templates, self._calibration, _NEAR_MISS)
        cosines = templates @ embedding
        cosines[[self._rows[name] for name in barred if name in self._rows]] = -1
        matching = np.flatnonzero(cosines >= self._sure)
        if not len(matching):
            return Match(is_near_miss=bool(cosines.max() >= self._near))
        # Where one person has come to have two numbers, the one with more sightings goes on.
        best = cosines.argmax()
        aliases = matching[templates[matching] @ templates[best] >= BETWEEN_AVERAGES * self._sure]
        weights = np.linalg.norm(self._sums[aliases], axis=1) + cosines[aliases]
        name = self._names[aliases[weights.argmax()] if len(aliases) else best]
        return Match(name if self.is_current(name, namer) else UNKNOWN)
