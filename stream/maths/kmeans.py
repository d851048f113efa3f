"""K-means by Lloyd's algorithm, started by greedy k-means++."""

from typing import NamedTuple

import numpy as np

from stream.maths.eigen import as_floats
from stream.maths.groups import sum_by_group

_DISTANCES_AT_A_TIME = 1 << 18
"""A block that stays in the cache."""


class Clusters(NamedTuple):
    centres: np.ndarray
    labels: np.ndarray
    inertia: float
    """The weighted sum of squared distances from each row to its centre."""


def fit_kmeans(
    rows: np.ndarray,
    start: int | np.ndarray,
    weights: np.ndarray | None = None,
    *,
    seed: int = 0,
    restarts: int = 1,
    max_iterations: int = 300,
) -> Clusters:
    """Cluster `rows`. `start` is the number of clusters, or their starting centres.

    No cluster comes back empty, so rows with few distinct values give fewer than were asked for.
    """
    rows = as_floats(rows)
    weights = np.ones(len(rows)) if weights is None else np.asarray(weights, np.float64)
    # Distances come from dot products, which lose their precision far from the origin.
    origin = rows.mean(axis=0)
    rows = rows - origin
    if isinstance(start, np.ndarray):
        starts = [(start - origin).astype(rows.dtype)]
    else:
        random = np.random.default_rng(seed)
        starts = [_spread_centres(rows, weights, start, random) for _ in range(restarts)]
    runs = (_lloyd(rows, weights, centres, max_iterations) for centres in starts)
    best = min(runs, key=lambda run: run.inertia)
    return best._replace(centres=best.centres + origin)


def nearest_centres(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The index of the centre that is nearest to each row."""
    half_norms = (centres * centres).sum(axis=1) / 2
    labels = np.empty(len(rows), np.intp)
    step = max(_DISTANCES_AT_A_TIME // len(centres), 1)
    for first in range(0, len(rows), step):
        closeness = rows[first : first + step] @ centres.T
        closeness -= half_norms
        labels[first : first + step] = closeness.argmax(axis=1)
    return labels


def _squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _spread_centres(
    rows: np.ndarray, weights: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    if count < 1:
        raise ValueError(f"K-means needs at least one cluster, got {count}")
    norms = _squared_lengths(rows)
    chosen = [random.choice(len(rows), p=weights / weights.sum())]
    distances = _squared_lengths(rows - rows[chosen[0]])
    while len(chosen) < count and (costs := weights * distances).any():
        candidates = random.choice(len(rows), 2 + int(np.log(count)), p=costs / costs.sum())
        to_candidates = norms[candidates, None] - 2 * rows[candidates] @ rows.T + norms
        chosen.append(candidates[(np.minimum(to_candidates, distances) @ weights).argmin()])
        distances = np.minimum(distances, _squared_lengths(rows - rows[chosen[-1]]))
    return rows[chosen]


def _lloyd(
    rows: np.ndarray, weights: np.ndarray, centres: np.ndarray, max_iterations: int
) -> Clusters:
    weighted_rows = rows * weights[:, None]
    labels = nearest_centres(rows, centres)
    for _ in range(max_iterations):
        totals = np.bincount(labels, weights, len(centres))
        filled = totals > 0
        sums = sum_by_group(weighted_rows, labels, len(centres))
        centres[filled] = sums[filled] / totals[filled, None]
        if not filled.all():
            worst_served = np.argsort(-weights * _squared_lengths(rows - centres[labels]))
            empty = np.flatnonzero(~filled)[: len(rows)]
            centres[empty] = rows[worst_served[: len(empty)]]
        previous, labels = labels, nearest_centres(rows, centres)
        if np.array_equal(previous, labels):
            break
    inertia = float(weights @ _squared_lengths(rows - centres[labels]))
    used, labels = np.unique(labels, return_inverse=True)
    return Clusters(centres[used], labels, inertia)
