"""Eigenfaces, Fisherfaces, and how well a few components rebuild a face."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream.maths.lda import fit_lda
from stream.maths.pca import fit_pca

REBUILD_COMPONENTS = (5, 10, 25, 49, 100, 200)
_FISHER_SHRINKAGE = 0.1


class Rebuild(NamedTuple):
    components: int
    face: np.ndarray
    error: float
    """The root of the mean squared difference, in grey levels."""
    compression: float


class FaceSpace(NamedTuple):
    mean_face: np.ndarray
    eigenfaces: np.ndarray
    variance_shares: np.ndarray
    fisherfaces: np.ndarray
    """Empty when there is only one person."""
    original: np.ndarray
    rebuilds: list[Rebuild]


def fit_face_space(crops: np.ndarray, names: Sequence[str]) -> FaceSpace:
    """Needs three crops or more.

    The first is kept out of the PCA and then rebuilt, since a face that was fitted would flatter.
    """
    shape = crops.shape[1:]
    rows = crops.reshape(len(crops), -1).astype(np.float32)
    pca = fit_pca(rows[1:], max(REBUILD_COMPONENTS))
    projected = pca.project(rows)
    rebuilds = []
    for count in sorted({min(count, len(pca.axes)) for count in REBUILD_COMPONENTS}):
        face = pca.rebuild(projected[0, :count])
        error = float(np.sqrt(np.mean((face - rows[0]) ** 2)))
        rebuilds.append(Rebuild(count, face.reshape(shape), error, face.size / count))
    fisherfaces = pca.axes[:0]
    if len(set(names)) > 1:
        fisherfaces = fit_lda(projected, names, shrinkage=_FISHER_SHRINKAGE).axes @ pca.axes
    return FaceSpace(
        mean_face=pca.mean.reshape(shape),
        eigenfaces=pca.axes.reshape(-1, *shape),
        variance_shares=pca.variances / (pca.total_variance or 1),
        fisherfaces=fisherfaces.reshape(-1, *shape),
        original=crops[0],
        rebuilds=rebuilds,
    )
