"""The MLP that decides among the enrolled people and "someone else"."""

from typing import NamedTuple

import numpy as np

from cascades.backprop import Loss, falling_rates, fit
from cascades.chances import Chances
from cascades.network import Layer, Network, aligned
from stream.faces.vectors import templates, unit

SHARPNESS = 20.0
"""At the start, a person's output is their template's cosine times this."""

_STEPS = 240
"""More steps name nobody more."""
_OWN = 80
"""The rows of a batch that are enrolled people. Strangers are half as many."""
_STRANGERS = 40
_REFUSED = 8
_OTHER_DAY = 3.2
"""The most noise added to a person's face. It leaves a cosine of 0.3, about the least named."""
_SAME_DAY = 0.5
"""The same for a refused face, which is to bar only faces very like it."""
_FREE_UNITS = 16
"""Hidden units that start out as nobody, for training to make use of."""
_WIDTH_STEP = 32
"""Layers are padded to a multiple of this, which the matrix kernel runs fastest."""


class Labelled(NamedTuple):
    embeddings: np.ndarray
    labels: np.ndarray


def train_mlp(own: Labelled, refused: Labelled, strangers: np.ndarray, start_bar: float) -> Network:
    """Output `n` is for label `n`, and the output after the last label's is for someone else.

    `refused` holds faces that the user said are not the labelled person. Each hidden unit starts
    out as one person's template, or as one refused face, so that a few hundred steps of
    backpropagation are enough. Under a cosine of `start_bar`, "someone else" wins at first.
    """
    rng = np.random.default_rng(0)
    centres = templates(*own)
    people, dimensions = centres.shape
    network = _start(centres, refused, start_bar, rng)
    chances = Chances(1 / np.bincount(own.labels)[own.labels])

    def scattered(rows: np.ndarray, most: float, rng: np.random.Generator) -> np.ndarray:
        """Embeddings as they might be on another day: LDA makes that variation round."""
        spread = rng.uniform(0, most, (len(rows), 1)).astype(np.float32) / dimensions**0.5
        return unit(rows + spread * rng.standard_normal(rows.shape, np.float32))

    def batch(rng: np.random.Generator) -> tuple[np.ndarray, Loss]:
        mine = chances.draw(_OWN, rng)
        rows = [scattered(unit(own.embeddings[mine] + centres[own.labels[mine]]), _OTHER_DAY, rng)]
        rows.append(strangers[rng.integers(len(strangers), size=_STRANGERS)])
        if len(refused.labels):
            chosen = rng.integers(len(refused.labels), size=_REFUSED)
            rows.append(scattered(refused.embeddings[chosen], _SAME_DAY, rng))
        inputs = np.concatenate(rows, dtype=np.float32)
        wanted = np.concatenate([own.labels[mine], np.full(len(inputs) - _OWN, people)])
        return inputs, lambda outputs: _softmax_slope(outputs, wanted, people + 1)

    fit(network, batch, falling_rates(2e-3, _STEPS), rng)
    return network


def _start(
    centres: np.ndarray, refused: Labelled, start_bar: float, rng: np.random.Generator
) -> Network:
    people, dimensions = centres.shape
    known = people + len(refused.labels)
    hidden, outputs = (
        -(-n // _WIDTH_STEP) * _WIDTH_STEP for n in (known + _FREE_UNITS, people + 1)
    )
    first = rng.normal(0, 1, (dimensions, hidden))
    first[:, :known] = SHARPNESS * np.concatenate([centres, refused.embeddings]).T
    first_bias, second, second_bias = (
        np.zeros(hidden),
        np.zeros((hidden, outputs)),
        np.zeros(outputs),
    )
    second[np.arange(people), np.arange(people)] = 1
    # A refused face's unit wakes for faces that are more like it than it is like the person.
    resemblance = (refused.embeddings * centres[refused.labels]).sum(axis=1)
    first_bias[people:known] = -SHARPNESS * np.maximum(resemblance, 0.6)
    second[np.arange(people, known), refused.labels] = -4
    second_bias[people] = SHARPNESS * start_bar
    layers = [
        Layer(aligned(first.reshape(1, dimensions, 1, hidden)), aligned(first_bias)),
        Layer(aligned(second.reshape(1, 1, hidden, outputs)), aligned(second_bias)),
    ]
    return Network((1, dimensions), layers)


def _softmax_slope(outputs: np.ndarray, wanted: np.ndarray, classes: int) -> np.ndarray:
    odds = np.exp(outputs[:, :classes] - outputs[:, :classes].max(axis=1, keepdims=True))
    slope = np.zeros_like(outputs)
    slope[:, :classes] = odds / odds.sum(axis=1, keepdims=True)
    slope[np.arange(len(wanted)), wanted] -= 1
    return slope / len(outputs)
