"""Sums over groups of rows, and each row's nearest."""

import numpy as np

_VALUES_AT_A_TIME = 1 << 22
_ROWS_AT_A_TIME = 1000
"""These two bound the memory, whatever the number of rows."""


def sum_by_group(rows: np.ndarray, groups: np.ndarray, group_count: int) -> np.ndarray:
    """Row `g` of the result is the float64 sum of the rows whose group is `g`."""
    width = rows.shape[1]
    sums = np.zeros(group_count * width)
    step = max(_VALUES_AT_A_TIME // width, group_count)
    for first in range(0, len(rows), step):
        cells = groups[first : first + step, None] * width + np.arange(width)
        sums += np.bincount(cells.ravel(), rows[first : first + step].ravel(), len(sums))
    return sums.reshape(group_count, width)


def nearest_others(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the other row with which its product is largest, and that product."""
    rows = rows.astype(np.float32)
    nearest, products = np.empty(len(rows), int), np.empty(len(rows))
    for first in range(0, len(rows), _ROWS_AT_A_TIME):
        block = rows[first : first + _ROWS_AT_A_TIME] @ rows.T
        np.fill_diagonal(block[:, first:], -1)
        nearest[first : first + _ROWS_AT_A_TIME] = block.argmax(axis=1)
        products[first : first + _ROWS_AT_A_TIME] = block.max(axis=1)
    return nearest, products
