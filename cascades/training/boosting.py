"""Real AdaBoost over depth-2 trees, with logistic weights, which forgive a wrong label."""

from typing import NamedTuple

import numpy as np

from cascades.jit import kernel
from cascades.scanner import MAX_LEAF, ROUND, Trees
from cascades.training.features import FeaturePool
from cascades.workers import in_parallel

_LEAF_UNIT = 40
_SHRINKAGE = 0.5
_DRAWN = 10_000
_FEATURES = 1600
_BINS = 128


class Windows(NamedTuple):
    """Windows that passed the trees so far."""

    values: np.ndarray
    """int8, one row of (plane, y, x) values for each window."""
    sums: np.ndarray


class Booster:
    """Adds trees that tell these objects from these backgrounds."""

    def __init__(self, trees: Trees, pool: FeaturePool, objects: Windows, others: Windows) -> None:
        self.trees, self._pool = trees, pool
        self._values = objects.values, others.values
        self._sums = [objects.sums.astype(np.int64), others.sums.astype(np.int64)]
        self.alive = [np.arange(len(sums)) for sums in self._sums]

    def add_tree(self, objects_to_keep: int, rng: np.random.Generator) -> None:
        weights = self._weights()
        drawn = [
            alive[np.minimum(np.searchsorted(np.cumsum(share), _comb(rng)), len(alive) - 1)]
            for alive, share in zip(self.alive, weights, strict=True)
        ]
        root = self._best_split(drawn, rng)
        high = [self._exceeds(side, drawn[side], root) for side in (0, 1)]
        low_split = self._best_split([rows[~up] for rows, up in zip(drawn, high, strict=True)], rng)
        high_split = self._best_split([rows[up] for rows, up in zip(drawn, high, strict=True)], rng)
        nodes = np.array([root, low_split, high_split])

        reached = [_reach_leaves(self._values[side], self.alive[side], nodes) for side in (0, 1)]
        objects, others = (np.bincount(reached[s], weights[s], 4) + 1e-4 for s in (0, 1))
        leaves = np.rint(_SHRINKAGE * _LEAF_UNIT * 0.5 * np.log(objects / others))
        leaves = leaves.clip(-MAX_LEAF, MAX_LEAF).astype(np.int8)
        sums = [self._sums[side] + leaves[reached[side]] for side in (0, 1)]
        spare = min(max(len(sums[0]) - objects_to_keep, 0), len(sums[0]) - 1)
        floor = np.partition(sums[0], spare)[spare] - 1
        ends_a_round = (len(self.trees.floors) + 1) % ROUND == 0
        for side in (0, 1):
            kept = (sums[side] > floor) | (not ends_a_round)
            self.alive[side], self._sums[side] = self.alive[side][kept], sums[side][kept]

        added = self._pool.boxes(nodes[:, :2]), nodes[:, 2], leaves, floor
        grown = [
            np.concatenate([old, np.array([new], old.dtype)])
            for old, new in zip(self.trees[2:], added, strict=True)
        ]
        self.trees = Trees(self.trees.object_cells, self.trees.recipes, *grown)

    def _weights(self) -> list[np.ndarray]:
        """Each side's weights sum to one, about the point halfway between the two sides."""
        middle = (self._sums[0].mean() + self._sums[1].mean()) / 2
        margins = self._sums[0] - middle, middle - self._sums[1]
        weights = [1 / (1 + np.exp(np.minimum(each / _LEAF_UNIT, 30))) for each in margins]
        return [each / each.sum() for each in weights]

    def _exceeds(self, side: int, rows: np.ndarray, node: tuple[int, int, int]) -> np.ndarray:
        return self._values[side][rows, node[0]] - self._values[side][rows, node[1]] > node[2]

    def _best_split(self, rows: list[np.ndarray], rng: np.random.Generator) -> tuple[int, int, int]:
        """A random search, then a second one around what the first liked."""
        features = self._pool.draw(_FEATURES, rng)
        costs, _ = self._costs(rows, features)
        features = self._pool.near(features[np.argsort(costs)[:12]], _FEATURES // 2, rng)
        costs, splits = self._costs(rows, features)
        best = costs.argmin()
        return features[best, 0], features[best, 1], splits[best]

    def _costs(self, rows: list[np.ndarray], features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pairs = features.astype(np.uint16)
        counts = in_parallel(
            lambda side: _histograms(self._values[side], rows[side], pairs), (0, 1)
        )
        return _cheapest_splits(*counts)


def _comb(rng: np.random.Generator) -> np.ndarray:
    return (np.arange(_DRAWN) + rng.random()) / _DRAWN


@kernel
def _histograms(values: np.ndarray, rows: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(pairs), _BINS), np.uint16)
    for row in rows:
        window = values[row]
        for index in range(len(pairs)):
            difference = np.int64(window[pairs[index, 0]]) - np.int64(window[pairs[index, 1]])
            counts[index, np.uint64(difference + 128) >> np.uint64(1)] += np.uint16(1)
    return counts


@kernel
def _cheapest_splits(objects: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each feature, the split that leaves the least of AdaBoost's bound, and that bound."""
    costs, splits = np.full(len(objects), np.inf), np.zeros(len(objects), np.int64)
    all_objects, all_others = float(objects[0].sum()), float(others[0].sum())
    for index in range(len(objects)):
        low_objects = low_others = 0.0
        for step in range(_BINS):
            low_objects += objects[index, step]
            low_others += others[index, step]
            above = (all_objects - low_objects + 1) * (all_others - low_others + 1)
            cost = np.sqrt((low_objects + 1) * (low_others + 1)) + np.sqrt(above)
            if cost < costs[index]:
                costs[index], splits[index] = cost, 2 * step + 1 - 128
    return costs, splits


@kernel
def _reach_leaves(values: np.ndarray, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    leaves = np.empty(len(rows), np.int64)
    for index, row in enumerate(rows):
        high = int(values[row, nodes[0, 0]] - values[row, nodes[0, 1]] > nodes[0, 2])
        first, second, split = nodes[1 + high, 0], nodes[1 + high, 1], nodes[1 + high, 2]
        leaves[index] = 2 * high + int(values[row, first] - values[row, second] > split)
    return leaves
