"""Holds one face against every visit of many."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cascades.jit import summing_kernel
from stream.answers.find.query import Query
from stream.faces.calibration import Calibration, search_standings
from stream.store.index import UNIT

MOST_POSSIBLE = 30
"""As many near misses as a person will look through."""
_NEAR_MISS = 0.01
"""A single stranger matches as well as a near miss with at most this chance."""


class Hit(NamedTuple):
    reading: int
    number: int
    score: float
    """The chance that no stranger in the whole search would match as well."""


class Hits(NamedTuple):
    """The surest first."""

    sure: list[Hit]
    possible: list[Hit]
    searched: int


def search(
    readings: Iterable[tuple[int, bytes]],
    query: Query,
    calibration: Calibration,
    false_accept: float,
) -> Hits:
    """`readings` gives the packed embeddings of each recording or camera, with its number."""
    ids, sizes, packed = [], [], bytearray()
    for reading, embeddings in readings:
        if embeddings:
            ids.append(reading)
            sizes.append(len(embeddings) // len(query.embedding))
            packed += embeddings
    if not ids:
        return Hits([], [], 0)
    faces = np.frombuffer(packed, np.int8).reshape(-1, len(query.embedding))
    starts = np.cumsum([0, *sizes[:-1]])
    cosines = _products(faces, (query.embedding / UNIT).astype(np.float32))
    standings = search_standings(cosines, starts, calibration)
    sure_from = calibration.standing_for(false_accept, len(faces))
    near = np.flatnonzero(standings >= min(calibration.standing_for(_NEAR_MISS, 1), sure_from))
    hits = Hits([], [], len(faces))
    for at in near[np.argsort(-standings[near], kind="stable")].tolist():
        if standings[at] < sure_from and len(hits.possible) >= MOST_POSSIBLE:
            break
        is_sure = standings[at] >= sure_from
        if query.namer:
            verdict = query.namer.verdict(faces[at] / UNIT)
            if verdict.candidate != query.name:
                continue
            is_sure &= query.namer.name(verdict) == query.name
        group = int(np.searchsorted(starts, at, "right")) - 1
        hit = Hit(ids[group], at - int(starts[group]), calibration.score(standings[at], len(faces)))
        (hits.sure if is_sure else hits.possible).append(hit)
    return hits._replace(possible=hits.possible[:MOST_POSSIBLE])


@summing_kernel
def _products(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    products = np.empty(len(rows), np.float32)
    for index in range(len(rows)):
        total = np.float32(0)
        for axis in range(len(vector)):
            total += np.float32(rows[index, axis]) * vector[axis]
        products[index] = total
    return products
