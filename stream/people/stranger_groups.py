"""Groups faces into people by K-means in the LDA space, choosing K itself."""

import numpy as np

from stream.faces.calibration import BETWEEN_AVERAGES, Calibration, same_stranger_bar
from stream.faces.vectors import templates
from stream.maths.groups import nearest_others
from stream.maths.kmeans import fit_kmeans

_FALSE_JOIN = 0.02
"""The chance that a face is put with another person. The user sees the sheet before acting."""


def group_faces(
    embeddings: np.ndarray, calibration: Calibration, counts: np.ndarray | None = None
) -> np.ndarray:
    """A label for each row. `counts` says how many faces each row is the mean of.

    Groups that match better than strangers would are merged until none is left. That sets K,
    and the centres from which K-means starts.
    """
    bar = same_stranger_bar(embeddings, calibration, _FALSE_JOIN)
    labels = np.arange(len(embeddings))
    while True:
        centres = templates(embeddings, labels)
        nearest, similarity = nearest_others(centres)
        own, sizes = np.arange(len(centres)), np.bincount(labels, counts)
        bars = bar * np.where(np.minimum(sizes, sizes[nearest]) > 2, BETWEEN_AVERAGES, 1)
        merging = (nearest[nearest] == own) & (similarity > bars)
        if not merging.any():
            return fit_kmeans(embeddings, centres).labels
        merged = np.where(merging, np.minimum(own, nearest), own)
        labels = np.unique(merged, return_inverse=True)[1][labels]
