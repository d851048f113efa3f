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
    by_top = boxes[np.argsort(boxes[:, 1], kind="stable")]
    return _group(by_top, np.argsort(-by_top[:, SCORE], kind="stable"), min_overlap, min_inside)


@kernel
def _group(
    by_top: np.ndarray, by_score: np.ndarray, min_overlap: float, min_inside: float
) -> np.ndarray:
    groups, count = np.zeros((len(by_top), 5)), 0
    claimed = np.zeros(len(by_top), np.bool_)
    for index in by_score:
        if claimed[index]:
            continue
        best, weight = by_top[index], 0.0
        # Only a band of rows can overlap enough, which keeps large pictures near linear time.
        first, highest = index, best[1] - best[3] / min_overlap
        while first > 0 and (min_inside <= 1 or by_top[first - 1, 1] > highest):
            first -= 1
        for other in range(first, len(by_top)):
            if by_top[other, 1] > best[1] + best[3]:
                break
            if claimed[other] or by_top[other, 0] > best[0] + best[2]:
                continue
            of_union, of_smaller = overlap(best, by_top[other])
            if of_union >= min_overlap or other == index:
                claimed[other] = True
                weight += by_top[other, SCORE]
                for side in range(4):
                    groups[count, side] += by_top[other, SCORE] * by_top[other, side]
            elif of_smaller >= min_inside:
                claimed[other] = True
        for side in range(4):
            groups[count, side] /= weight
        groups[count, SCORE] = best[SCORE]
        count += 1
    return groups[:count]
