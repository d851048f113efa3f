"""One layer of a network, in float32 to train and in 16-bit fixed point to run.

The kernels serve both. A term is one float, or two neighbouring int16 values, whose two weights
are packed in one int32. What a sum becomes is given by its `finish`: for floats the least
result, and in fixed point the least result and the bits to shift out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from cascades.jit import inlined, kernel
from cascades.simd import (
    REGISTER_BYTES,
    convert,
    load,
    maximum,
    minimum,
    pair_products,
    reinterpret,
    repeat,
    shift_signed,
    store,
)

CHANNEL_BLOCK = 16
"""Every layer's width is a multiple of this."""
MOST_FIXED = 32767

_TWO_REGISTERS = REGISTER_BYTES // 2

Finish = Any


def _weighed(weights: Any, values: np.ndarray, at: int) -> Any:
    """A vector of weights times the term at `at`."""


def _finished(sums: Any, finish: Finish) -> Any:
    """A vector of sums as the next layer takes them."""


@overload(_weighed)
def _(weights, values, at) -> Callable[..., Any]:  # type: ignore[no-untyped-def]
    if values.dtype == types.float32:
        return lambda weights, values, at: weights * values[at]
    lanes = 2 * weights.lanes
    return lambda weights, values, at: pair_products(
        reinterpret(weights, np.int16), repeat(load(values, at, 2), lanes)
    )


@overload(_finished)
def _(sums, finish) -> Callable[..., Any]:  # type: ignore[no-untyped-def]
    if sums.is_float:
        return lambda sums, finish: maximum(sums, finish)
    return lambda sums, finish: convert(
        minimum(maximum(shift_signed(sums, finish[1]), finish[0]), MOST_FIXED), np.int16
    )


@inlined
def _multiply_tiles(
    values: np.ndarray,
    rows: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    finish: Finish,
    out: np.ndarray,
    lanes: int,
) -> None:
    # Six rows by two registers is the largest tile that AVX2's sixteen registers hold.
    width, last = len(bias), len(rows) - 1
    for column in range(0, width, lanes):
        for i0 in range(0, len(rows), 6):
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            i4, i5 = min(i0 + 4, last), min(i0 + 5, last)
            r0, r1, r2, r3, r4, r5 = rows[i0], rows[i1], rows[i2], rows[i3], rows[i4], rows[i5]
            s0 = s1 = s2 = s3 = s4 = s5 = load(bias, column, lanes)
            for index in range(len(terms)):
                term, weight = terms[index], load(weights, index * width + column, lanes)
                s0 += _weighed(weight, values, r0 + term)
                s1 += _weighed(weight, values, r1 + term)
                s2 += _weighed(weight, values, r2 + term)
                s3 += _weighed(weight, values, r3 + term)
                s4 += _weighed(weight, values, r4 + term)
                s5 += _weighed(weight, values, r5 + term)
            store(out, i0 * width + column, _finished(s0, finish))
            store(out, i1 * width + column, _finished(s1, finish))
            store(out, i2 * width + column, _finished(s2, finish))
            store(out, i3 * width + column, _finished(s3, finish))
            store(out, i4 * width + column, _finished(s4, finish))
            store(out, i5 * width + column, _finished(s5, finish))


@kernel
def _multiply_row(
    values: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    finish: Finish,
    out: np.ndarray,
) -> None:
    """One row reuses no weight, so it reads them in order, and only where the ReLU left a value."""
    width, count, second = len(bias), 0, np.uint64(values.itemsize == 2)
    present = np.empty(len(terms) + 1, np.int64)
    for index in range(len(terms)):
        present[count] = index
        count += (values[terms[index]] != 0) | (values[terms[index] + second] != 0)
    sums = bias.copy()
    for index in present[:count]:
        for column in range(0, width, CHANNEL_BLOCK):
            weight = load(weights, index * width + column, CHANNEL_BLOCK)
            term = _weighed(weight, values, terms[index])
            store(sums, column, load(sums, column, CHANNEL_BLOCK) + term)
    for column in range(0, width, CHANNEL_BLOCK):
        store(out, column, _finished(load(sums, column, CHANNEL_BLOCK), finish))


@kernel
def gathered_product(
    values: np.ndarray,
    rows: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    finish: Finish,
) -> np.ndarray:
    """`bias + values[rows[:, None] + terms] @ weights`, finished. Arrays in and out are flat."""
    out = np.empty(len(rows) * len(bias), values.dtype)
    if len(rows) == 1:
        _multiply_row(values[rows[0] :], terms, weights, bias, finish, out)
    elif len(bias) % _TWO_REGISTERS == 0:
        _multiply_tiles(values, rows, terms, weights, bias, finish, out, _TWO_REGISTERS)
    else:
        _multiply_tiles(values, rows, terms, weights, bias, finish, out, CHANNEL_BLOCK)
    return out


@kernel
def receptive_fields(
    maps_shape: tuple[int, ...], weights_shape: tuple[int, ...], stride: int, per_term: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Where each output's field starts in the flat input, and each term's offset from there."""
    count, height, width, channels = maps_shape
    tall, wide = weights_shape[0], weights_shape[1]
    starts = np.empty(
        (count, (height - tall) // stride + 1, (width - wide) // stride + 1), np.uint64
    )
    for patch in range(count):
        for y in range(starts.shape[1]):
            for x in range(starts.shape[2]):
                starts[patch, y, x] = (
                    (patch * height + y * stride) * width + x * stride
                ) * channels
    in_a_row = wide * channels // per_term
    offsets = np.empty(tall * in_a_row, np.uint64)
    for y in range(tall):
        for along in range(in_a_row):
            offsets[np.uint64(y * in_a_row + along)] = y * width * channels + along * per_term
    return starts, offsets


@kernel
def _padded(maps: np.ndarray, padding: int) -> np.ndarray:
    count, height, width, channels = maps.shape
    out = np.zeros((count, height + 2 * padding, width + 2 * padding, channels), maps.dtype)
    for patch in range(count):
        for y in range(height):
            source, target = maps[patch, y].ravel(), out[patch, y + padding].ravel()
            for along in range(width * channels):
                target[np.uint64(padding * channels + along)] = source[along]
    return out


@kernel
def convolve(
    maps: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    stride: int,
    padding: int,
    finish: Finish,
) -> np.ndarray:
    """Of `weights`, only the first two sides count; the rest are terms by output channels."""
    if padding:
        maps = _padded(maps, padding)
    per_term = weights.itemsize // maps.itemsize
    starts, offsets = receptive_fields(maps.shape, weights.shape, stride, per_term)
    out = gathered_product(maps.ravel(), starts.ravel(), offsets, weights.ravel(), bias, finish)
    return out.reshape((starts.shape[0], starts.shape[1], starts.shape[2], len(bias)))
