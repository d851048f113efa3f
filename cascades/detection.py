"""What a detector finds, and what its scores mean."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cascades.grouping import overlap


class Detection(NamedTuple):
    """One object. Inside the detector, and in its kernels, many are the rows of one array."""

    x: float
    y: float
    w: float
    h: float
    score: float

    @staticmethod
    def from_rows(rows: np.ndarray) -> list[Detection]:
        return [Detection(*row) for row in rows.tolist()]

    def overlap(self, other: Detection) -> tuple[float, float]:
        """The shared area as a share of the union, and of the smaller box."""
        return overlap.py_func(self, other)  # For one pair, calling the kernel would cost more.


class Grades(NamedTuple):
    """The scores at which a cascade is trusted. These suit one that training has calibrated."""

    holding: float = 0.35
    """Keeps a known object for a moment, as through a turn of the head."""
    glimpsed: float = 0.4
    """May be the object, which is enough to hide it."""
    likely: float = 0.75
    """Prints and patterns seldom score above this for long."""
    sure: float = 0.9
    """One frame with this score is enough to believe in the object."""
    faint: float = 0.28
    """Keeps an object hidden, once it has been believed in."""
