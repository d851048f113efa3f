"""Trains a network from random weights with Muon (Jordan et al. 2024).

Its steps are equally long in every direction of a layer's weights. On our networks it leaves a
quarter less loss than Adam in the same time, but it would keep nothing of a careful start.
"""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from cascades.backprop import Batch, fit
from cascades.network import Network

_RATE = 12.0
"""As a multiple of Adam's. Half of it or twice does about as well."""
_DECAY = 0.015
_MOMENTUM = 0.95
_POLYNOMIAL = (3.4445, -4.775, 2.0315)
"""The odd terms. Five uses of it bring any singular value near to 1."""


def fit_from_scratch(
    network: Network,
    batch: Batch,
    rates: np.ndarray,
    rng: np.random.Generator,
    on_step: Callable[[], None],
) -> None:
    with threadpool_limits(1):  # The matrix library's threads would spin on our cores.
        fit(network, batch, rates, rng, on_step, _step)


def _step(weights: np.ndarray, momentum: np.ndarray, slope: np.ndarray, rate: float) -> None:
    momentum *= _MOMENTUM
    momentum += slope
    step = slope + _MOMENTUM * momentum
    step /= np.linalg.norm(step) + 1e-12
    linear, cubic, quintic = _POLYNOMIAL
    for _ in range(5):
        square = step.T @ step
        step = linear * step + step @ (cubic * square + quintic * square @ square)
    weights *= 1 - _RATE * rate * _DECAY
    weights -= _RATE * rate * step
