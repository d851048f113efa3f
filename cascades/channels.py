"""Turns one pyramid level into planes of box means, so that a Haar feature is one subtraction.

A level is cut into cells of 2×2 pixels. Each cell has six channels: brightness, gradient
magnitude and four gradient orientations, all divided by the gradient energy around the cell.
A plane holds, at every cell, one channel's mean over one shape of box, from 0 to 127.

Every array here is flat: cell (x, y) is at `y * stride + x`. Boxes at a row's end therefore
wrap into the next row, which touches only the padding.
"""

import numpy as np

from cascades.jit import inlined, kernel
from cascades.simd import (
    convert,
    load,
    magnitude,
    maximum,
    minimum,
    running_sum,
    splat,
    store,
)

CELL = 2
CHANNELS = 6
BRIGHTNESS, MAGNITUDE = 0, 1
MAX_BOX = 8
"""The longest side of a box, in cells. Sides are powers of two."""

_LANES = 32
"""Two of AVX2's registers, which narrow to one of bytes."""
_REACH = 3
_NEIGHBOURS = (2 * _REACH + 1) ** 2
_ENERGY_FLOOR = 4.0 * _NEIGHBOURS
_SLACK = 128
_WORK_ROWS = CHANNELS + 2


@kernel
def level_layout(height: int, width: int, padding: int) -> tuple[int, int, int]:
    """Rows and stride in cells, and the room that one plane needs, for a level's pixel size."""
    rows = height // CELL + 2 * padding
    stride = max(width // CELL + 2 * padding, 32)  # the integral adds whole vectors row to row
    return rows, stride, ((rows + 2 * MAX_BOX + 2) * stride + 2 * _SLACK) // 64 * 64


@kernel
def workspace(room: int, plane_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Buffers for `fill_planes`. Those made for the largest level serve all the others."""
    return (
        np.empty(4 * room, np.uint8),
        np.empty(_WORK_ROWS * room, np.int16),
        np.empty(plane_count * room, np.int8),
    )


@kernel
def _split_cells(level: np.ndarray, padding: int, phases: np.ndarray) -> None:
    """One plane for each of a cell's four pixels, padded, with a spare row above and below."""
    height, width = level.shape
    rows, stride, room = level_layout(height, width, padding)
    cells = width // CELL
    for phase_y in range(2):
        for row in range(rows + 2):
            source = level[min(max(2 * (row - 1 - padding) + phase_y, 0), height - 1)]
            even = np.uint64(2 * phase_y * room + row * stride)
            odd = even + np.uint64(room)
            for x in range(padding):
                phases[even + np.uint64(x)] = phases[odd + np.uint64(x)] = source[0]
            for x in range(padding + cells, stride):
                phases[even + np.uint64(x)] = phases[odd + np.uint64(x)] = source[width - 1]
            for x in range(cells):
                phases[even + np.uint64(padding + x)] = source[2 * x]
                phases[odd + np.uint64(padding + x)] = source[2 * x + 1]


@inlined
def _pixels(phases: np.ndarray, at: int):  # type: ignore[no-untyped-def]
    return convert(load(phases, at, _LANES), np.int16)


@kernel
def _orientations(across, down):  # type: ignore[no-untyped-def]
    """A gradient's strength, and how far it leans to each of four directions."""
    upright = magnitude(across) - magnitude(down)
    slanted = magnitude(across + down) - magnitude(across - down)
    return magnitude(across) + magnitude(down), upright, slanted


@kernel
def _raw_channels(phases: np.ndarray, cells: int, stride: int, room: int, work: np.ndarray) -> None:
    for at in range(0, cells, _LANES):
        a = at + stride
        b, c, d = a + room, a + 2 * room, a + 3 * room
        pa, pb = _pixels(phases, a), _pixels(phases, b)
        pc, pd = _pixels(phases, c), _pixels(phases, d)
        m0, u0, s0 = _orientations(pb - _pixels(phases, b - 1), pc - _pixels(phases, c - stride))
        m1, u1, s1 = _orientations(_pixels(phases, a + 1) - pa, pd - _pixels(phases, d - stride))
        m2, u2, s2 = _orientations(pd - _pixels(phases, d - 1), _pixels(phases, a + stride) - pa)
        m3, u3, s3 = _orientations(_pixels(phases, c + 1) - pc, _pixels(phases, b + stride) - pb)
        upright = maximum(u0, 0) + maximum(u1, 0) + maximum(u2, 0) + maximum(u3, 0)
        slanted = maximum(s0, 0) + maximum(s1, 0) + maximum(s2, 0) + maximum(s3, 0)
        store(work, at, pa + pb + pc + pd)
        store(work, at + room, (m0 + m1 + m2 + m3) >> 2)
        store(work, at + 2 * room, upright)
        store(work, at + 3 * room, upright - (u0 + u1 + u2 + u3))
        store(work, at + 4 * room, slanted)
        store(work, at + 5 * room, slanted - (s0 + s1 + s2 + s3))


@kernel
def _integrate(work: np.ndarray, source: int, target: int, cells: int, stride: int) -> int:
    """Writes a channel's integral image, and returns the corner above and left of cell 0.

    Sums wrap at 16 bits, which leaves the sum of any small box exact. The channel counts as
    zero outside its cells.
    """
    first = target + (_REACH + 1) * (stride + 1)
    for at in range(target, first, _LANES):
        store(work, at, splat(np.int16(0), _LANES))
    end = cells + (MAX_BOX + 1) * stride + _LANES
    for at in range(cells, end + _LANES, _LANES):
        store(work, source + at, splat(np.int16(0), _LANES))
    along = splat(np.int16(0), _LANES)
    for at in range(0, end, _LANES):
        along = running_sum(load(work, source + at, _LANES), along)
        store(work, first + at, along + load(work, first + at - stride, _LANES))
    return first - stride - 1


@inlined
def _box_sum(work: np.ndarray, corner: int, across: int, down: int):  # type: ignore[no-untyped-def]
    lower = load(work, corner + down + across, _LANES) - load(work, corner + down, _LANES)
    return lower - load(work, corner + across, _LANES) + load(work, corner, _LANES)


@kernel
def _normalise(work: np.ndarray, cells: int, stride: int, room: int) -> None:
    side, back = 2 * _REACH + 1, _REACH * (stride + 1)
    light = _integrate(work, BRIGHTNESS * room, CHANNELS * room, cells, stride) - back
    energy = _integrate(work, MAGNITUDE * room, (CHANNELS + 1) * room, cells, stride) - back
    for at in range(0, cells, _LANES):
        around = convert(_box_sum(work, energy + at, side, side * stride), np.float32)
        gain = splat(np.float32(_NEIGHBOURS), _LANES) / (around + _ENERGY_FLOOR)
        mean = convert(_box_sum(work, light + at, side, side * stride) >> 1, np.float32)
        relative = convert(load(work, at, _LANES), np.float32) - mean * (2 / _NEIGHBOURS)
        store(work, at, convert(minimum(maximum(relative * gain * 5 + 64, 0), 127), np.int16))
        for channel in range(1, CHANNELS):
            here = at + channel * room
            scaled = convert(load(work, here, _LANES), np.float32) * gain
            scaled = scaled * (32 if channel == MAGNITUDE else 12)
            store(work, here, minimum(convert(scaled, np.int16), 127))


@kernel
def fill_planes(
    level: np.ndarray, padding: int, recipes: np.ndarray, buffers: tuple[np.ndarray, ...]
) -> None:
    """Fills the last of `buffers` with one plane, `room` apart, for each recipe.

    A recipe is (channel, width, height, chequered). A chequered box counts only its top-left
    and bottom-right quarters.
    """
    phases, work, planes = buffers
    rows, stride, room = level_layout(level.shape[0], level.shape[1], padding)
    cells = rows * stride
    _split_cells(level, padding, phases)
    _raw_channels(phases, cells, stride, room, work)
    _normalise(work, cells, stride, room)
    integrated, origin = -1, 0
    for index in range(len(recipes)):
        channel, width, height = recipes[index, 0], recipes[index, 1], recipes[index, 2]
        if channel != integrated:
            integrated = channel
            origin = _integrate(work, channel * room, CHANNELS * room, cells, stride)
        shift, target = 0, index * room
        while 1 << shift < width * height:
            shift += 1
        if recipes[index, 3]:
            across, down = width // 2, height // 2 * stride
            for at in range(0, cells, _LANES):
                total = _box_sum(work, origin + at, across, down)
                total += _box_sum(work, origin + at + across + down, across, down)
                store(planes, target + at, convert(total >> (shift - 1), np.int8))
        else:
            for at in range(0, cells, _LANES):
                total = _box_sum(work, origin + at, width, height * stride)
                store(planes, target + at, convert(total >> shift, np.int8))
