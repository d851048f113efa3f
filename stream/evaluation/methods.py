"""The ways of recognising that `evaluate` can compare."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream.faces.features import designed_features
from stream.faces.mlp import Labelled, train_mlp
from stream.faces.naming import Classifier
from stream.faces.recogniser import Recogniser
from stream.faces.vectors import templates, unit
from stream.maths.lda import fit_lda
from stream.maths.pca import fit_pca

_EIGENFACES = 49
_MOST_COMPONENTS = 150
_SOMEONE_ELSE = 0.3
"""These methods have no calibration, so all start their MLP from this cosine."""

Pair = tuple[np.ndarray, np.ndarray]
Guess = Callable[[np.ndarray, np.ndarray, np.ndarray], Pair]
"""From training rows, their labels and test rows: each test row's best label, and its score."""


class Method(NamedTuple):
    name: str
    describe: Callable[[np.ndarray], np.ndarray]
    guess: Guess


def default_method(recogniser: Recogniser) -> Method:
    calibration = recogniser.calibration

    def guess(rows: np.ndarray, labels: np.ndarray, tests: np.ndarray) -> Pair:
        names = [str(label) for label in range(labels.max() + 1)]
        classifier = Classifier.train(names, Labelled(rows, labels), calibration)
        verdicts = [classifier.verdict(row) for row in unit(tests)]
        return np.array([int(v.candidate) for v in verdicts]), np.array([v.score for v in verdicts])

    return Method("default", recogniser.embed, guess)


def classic_methods() -> list[Method]:
    def pixels(crops: np.ndarray) -> np.ndarray:
        return designed_features("pixels", crops)

    return [
        Method("eigenfaces", pixels, _eigenfaces),
        Method("PCA+MLP", pixels, _pca_mlp),
        Method("Fisherfaces", pixels, _fisherfaces),
        Method("morphology+MLP", lambda crops: designed_features("morphology", crops), _lda_mlp),
    ]


def _eigenfaces(rows: np.ndarray, labels: np.ndarray, tests: np.ndarray) -> Pair:
    """The nearest photo, at a distance measured against how far that person's own photos spread."""
    pca = fit_pca(rows, _EIGENFACES)
    rows, tests = pca.project(rows), pca.project(tests)
    counts = np.bincount(labels)
    centres = np.array([rows[labels == label].mean(axis=0) for label in range(len(counts))])
    scatter = np.bincount(labels, np.linalg.norm(rows - centres[labels], axis=1))
    thresholds = (scatter + (scatter.sum() / len(rows) or 1)) / (counts + 1)
    squares = (tests**2).sum(axis=1)[:, None] - 2 * tests @ rows.T + (rows**2).sum(axis=1)
    best = labels[squares.argmin(axis=1)]
    return best, -np.sqrt(squares.min(axis=1).clip(0)) / thresholds[best]


def _fisher_space(rows: np.ndarray, labels: np.ndarray, tests: np.ndarray) -> Pair:
    pca = fit_pca(rows, _MOST_COMPONENTS)
    rows, tests = pca.project(rows), pca.project(tests)
    if labels.max():
        lda = fit_lda(rows, labels, shrinkage=0.1)
        rows, tests = lda.project(rows), lda.project(tests)
    return unit(rows), unit(tests)


def _fisherfaces(rows: np.ndarray, labels: np.ndarray, tests: np.ndarray) -> Pair:
    rows, tests = _fisher_space(rows, labels, tests)
    cosines = tests @ templates(rows, labels).T
    return cosines.argmax(axis=1), cosines.max(axis=1)


def _mlp(rows: np.ndarray, labels: np.ndarray, tests: np.ndarray) -> Pair:
    """These methods know no strangers, so random directions stand for "someone else"."""
    anyone = unit(np.random.default_rng(0).standard_normal((500, rows.shape[1])))
    network = train_mlp(
        Labelled(rows, labels), Labelled(rows[:0], labels[:0]), anyone, _SOMEONE_ELSE
    )
    outputs = network(tests.astype(np.float32))[:, : labels.max() + 2]
    return outputs[:, :-1].argmax(axis=1), outputs[:, :-1].max(axis=1) - outputs[:, -1]


def _pca_mlp(rows: np.ndarray, labels: np.ndarray, tests: np.ndarray) -> Pair:
    pca = fit_pca(rows, _EIGENFACES)
    return _mlp(unit(pca.project(rows)), labels, unit(pca.project(tests)))


def _lda_mlp(rows: np.ndarray, labels: np.ndarray, tests: np.ndarray) -> Pair:
    rows, tests = _fisher_space(rows, labels, tests)
    return _mlp(rows, labels, tests)
