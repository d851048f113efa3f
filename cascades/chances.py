"""Draws training examples in proportion to their weights."""

import numpy as np


class Chances:
    """Sums the weights once, where `Generator.choice` would for every batch."""

    def __init__(self, weights: np.ndarray) -> None:
        self._running = np.cumsum(weights)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.searchsorted(self._running, rng.random(count) * self._running[-1])
