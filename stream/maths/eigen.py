"""The linear algebra that PCA and LDA share."""

import numpy as np

_LARGEST_EXACT_SIZE = 2500
"""A larger matrix takes many seconds to decompose in full."""
_SUBSPACE_ITERATIONS = 7


def as_floats(rows: np.ndarray) -> np.ndarray:
    """Keep float64; anything else becomes float32, which is twice as fast."""
    rows = np.asarray(rows)
    if rows.ndim != 2 or rows.size == 0:
        raise ValueError(f"expected one sample to a row, got an array of shape {rows.shape}")
    return rows if rows.dtype == np.float64 else rows.astype(np.float32, copy=False)


def top_eigenpairs(scatter: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of a scatter matrix, and their eigenvectors as columns.

    A few pairs of a large matrix are sought in a subspace, so the last of them are approximate.
    """
    size = len(scatter)
    subspace_size = count + max(20, count // 4)
    if size <= _LARGEST_EXACT_SIZE or 3 * subspace_size > size:
        return _exact_eigenpairs(scatter, count)
    basis = np.random.default_rng(0).standard_normal((size, subspace_size)).astype(scatter.dtype)
    for _ in range(_SUBSPACE_ITERATIONS):
        basis = np.linalg.qr(scatter @ basis)[0]
    values, vectors = _exact_eigenpairs(basis.T @ scatter @ basis, count)
    return values, basis @ vectors


def _exact_eigenpairs(scatter: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(scatter)
    return np.maximum(values[::-1][:count], 0), np.ascontiguousarray(vectors[:, ::-1][:, :count])


def with_fixed_signs(axes: np.ndarray) -> np.ndarray:
    """Make each row's largest entry positive, since LAPACK builds differ in the sign they pick."""
    largest = np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1)
    return np.ascontiguousarray(np.where(largest < 0, -axes, axes))
