"""Small sums on embeddings."""

import math

import numpy as np

from stream.maths.groups import sum_by_group


def unit(rows: np.ndarray) -> np.ndarray:
    if rows.ndim == 1:  # A frame loop does this thousands of times a second.
        return rows / (math.sqrt(rows @ rows) + 1e-12)
    return rows / (np.sqrt((rows * rows).sum(axis=-1, keepdims=True)) + 1e-12)


def templates(embeddings: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean direction of the embeddings with each label, from 0 up."""
    return unit(sum_by_group(embeddings, labels, labels.max() + 1)).astype(np.float32)
