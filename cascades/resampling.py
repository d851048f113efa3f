"""Scales a part of a picture, eight pixels at a time. It cannot tilt, as `patches.sample` can."""

import numba
import numpy as np

from cascades.jit import ANY_GREY, inlined, kernel_for
from cascades.simd import convert, load, pair_products, store, take

MOST_STEP = 2.0
"""In source pixels for each new one. Eight new pixels then lie within sixteen of the source's."""
_BLOCK = 8
_SPAN = 16
_BITS = 7
"""Of a position between two pixels. With more, a weighted pixel would not fit in 16 bits."""
_ONE = 1 << _BITS
_PAIR = numba.types.UniTuple(numba.float64, 2)


@inlined
def _between(place: float, size: int) -> tuple[int, int, int]:
    """The two pixels about a place, and the second one's weight. The edge is repeated."""
    fine = int(min(max(place - 0.5, 0.0), size - 1.0) * _ONE + 0.5)
    return fine >> _BITS, min((fine >> _BITS) + 1, size - 1), fine & (_ONE - 1)


@inlined
def _pairs(source: np.ndarray, at: int, positions):  # type: ignore[no-untyped-def]
    return convert(take(load(source, at, _SPAN), positions), np.int16)


@kernel_for(ANY_GREY, _PAIR, _PAIR, numba.types.UniTuple(numba.int64, 2))
def resampled(
    source: np.ndarray,
    corner: tuple[float, float],
    steps: tuple[float, float],
    shape: tuple[int, int],
) -> np.ndarray:
    """Bilinear. `corner` and `steps` are (x, y) in the source, whose rows must be contiguous."""
    (height, width), (rows, columns) = source.shape, shape
    if width < _SPAN:
        widened = np.zeros((height, _SPAN), np.uint8)
        for y in range(height):
            for x in range(width):
                widened[y, x] = source[y, x]
        source = widened
    blocks = -(-columns // _BLOCK)
    starts = np.empty(blocks, np.int64)
    positions, weights = np.empty(blocks * _SPAN, np.uint8), np.empty(blocks * _SPAN, np.int16)
    for column in range(blocks * _BLOCK):
        left, right, weight = _between(corner[0] + (column + 0.5) * steps[0], width)
        if column % _BLOCK == 0:
            starts[column // _BLOCK] = min(left, source.shape[1] - _SPAN)
        start = starts[column // _BLOCK]
        positions[2 * column] = min(max(left - start, 0), _SPAN - 1)
        positions[2 * column + 1] = min(max(right - start, 0), _SPAN - 1)
        weights[2 * column], weights[2 * column + 1] = _ONE - weight, weight

    out = np.empty(rows * columns + _BLOCK, np.uint8)  # A row's last block runs into the next.
    for row in range(rows):
        upper, lower, weight = _between(corner[1] + (row + 0.5) * steps[1], height)
        upper, lower = upper * source.strides[0], lower * source.strides[0]
        for block in range(blocks):
            own = load(positions, block * _SPAN, _SPAN)
            pairs = _pairs(source, upper + starts[block], own) * (_ONE - weight)
            pairs += _pairs(source, lower + starts[block], own) * weight
            sums = pair_products(pairs, load(weights, block * _SPAN, _SPAN)) + _ONE * _ONE // 2
            store(out, row * columns + block * _BLOCK, convert(sums >> 2 * _BITS, np.uint8))
    return out[: rows * columns].reshape(shape)
