"""Merges overlapping hits. Boxes are rows of (x, y, w, h, score)."""

import numpy as np

from cascades.jit import kernel

SCORE = 4
"""The column after x, y, w and h."""


@kernel
def overlap(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The shared area as a share of the union, and of the smaller box."""
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    if width <= 0 or height <= 0:
        return 0.0, 0.0
    shared, areas = width * height, (first[2] * first[3], second[2] * second[3])
    return shared / (areas[0] + areas[1] - shared), shared / min(areas[0], areas[1])


def group(boxes: np.ndarray, min_overlap: float, min_inside: float = 2.0) -> np.ndarray:
    """One box for each cluster, best first, with its best member's score.

    The best box left claims all that overlap it by `min_overlap` of their union, and becomes
    their mean, weighted by score. It also removes those that share `min_inside` of the
    smaller's area. Scores must be positive.
    """
    return _group(np.ascontiguousarray(boxes), min_overlap, min_inside)


@kernel
def _group(boxes: np.ndarray, min_overlap: float, min_inside: float) -> np.ndarray:
    by_top = np.argsort(boxes[:, 1], kind="mergesort")
    x, y, w, h = boxes[by_top, 0], boxes[by_top, 1], boxes[by_top, 2], boxes[by_top, 3]
    scores = boxes[by_top, SCORE]
    groups, count = np.zeros((len(boxes), 5)), 0
    claimed, shared = np.zeros(len(boxes), np.bool_), np.empty(len(boxes))
    for best in np.argsort(-scores, kind="mergesort"):
        if claimed[best]:
            continue
        # Only a band of rows can overlap enough, which keeps large pictures near linear time.
        highest = -np.inf if min_inside <= 1 else y[best] - h[best] / min_overlap
        left, top, right, bottom = x[best], y[best], x[best] + w[best], y[best] + h[best]
        band = range(np.uint64(_first_from(y, highest)), np.uint64(_first_from(y, bottom)))
        for other in band:  # Without a branch, so that it takes a vector at a time.
            across = min(right, x[other] + w[other]) - max(left, x[other])
            down = min(bottom, y[other] + h[other]) - max(top, y[other])
            shared[other] = max(across, 0.0) * max(down, 0.0)
        area, weight, claimed[best] = w[best] * h[best], scores[best], True
        groups[count] = weight * left, weight * top, weight * w[best], weight * h[best], weight
        for other in band:
            if shared[other] == 0 or claimed[other]:
                continue
            its_area = w[other] * h[other]
            is_member = shared[other] >= min_overlap * (area + its_area - shared[other])
            claimed[other] = is_member or shared[other] >= min_inside * min(area, its_area)
            if is_member:
                weight += scores[other]
                for side in range(4):
                    groups[count, side] += scores[other] * boxes[by_top[other], side]
        for side in range(4):
            groups[count, side] /= weight
        count += 1
    return groups[:count]


@kernel
def _first_from(rising: np.ndarray, least: float) -> int:
    low, high = 0, len(rising)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rising[middle] < least else (low, middle)
    return low
