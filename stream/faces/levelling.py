"""Takes out of an embedding what its kind of face has in common, and leaves the person.

Faces that the network seldom saw, such as infants', all look alike to it. Once the mean of
their own kind is subtracted, any two strangers are about equally far apart, whoever they are.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cascades.jit import summing_kernel
from stream.maths.kmeans import fit_kmeans

_MOST_KINDS = 128
"""More centres level no better."""
_FACES_A_KIND = 150
"""A centre of fewer faces would stand for particular people, and take those out too."""
_SHARPNESS = 40.0
"""How fast a centre's weight falls with distance. Softer leaves more of the kind in."""


class Leveller(NamedTuple):
    centres: np.ndarray
    """The kinds of face: K-means centres, which are nobody in particular."""

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        """Rows of unit length, from rows of unit length."""
        return _level(np.array(embeddings, np.float32, order="C"), self.centres)

    @staticmethod
    def fit(cohort: np.ndarray) -> Leveller:
        kinds = int(np.clip(len(cohort) // _FACES_A_KIND, 1, _MOST_KINDS))
        return Leveller(fit_kmeans(cohort, kinds, max_iterations=50).centres.astype(np.float32))

    @staticmethod
    def that_does_nothing(dimensions: int) -> Leveller:
        return Leveller(np.zeros((1, dimensions), np.float32))


@summing_kernel
def _level(levelled: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """In place."""
    weights, single = np.empty(len(centres), np.float32), np.float32
    for row in levelled:
        nearest, total, power = single(4), single(0), single(0)
        for kind in range(len(centres)):
            squares = single(0)
            for axis in range(len(row)):
                squares += (row[axis] - centres[kind, axis]) ** 2
            weights[kind], nearest = squares, min(nearest, squares)
        for kind in range(len(centres)):
            weights[kind] = np.exp(single(_SHARPNESS / 2) * (nearest - weights[kind]))
            total += weights[kind]
        for kind in range(len(centres)):
            share = weights[kind] / total
            for axis in range(len(row)):
                row[axis] -= share * centres[kind, axis]
        for axis in range(len(row)):
            power += row[axis] * row[axis]
        for axis in range(len(row)):
            row[axis] /= np.sqrt(power) + single(1e-12)
    return levelled
