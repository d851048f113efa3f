"""Slides the boosted trees over every position and scale of a picture."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from queue import LifoQueue
from typing import NamedTuple

import numba
import numpy as np

from cascades.channels import CELL, fill_planes, level_layout, workspace
from cascades.grouping import SCORE
from cascades.jit import ANY_GREY, inlined, kernel, kernel_for
from cascades.patches import Pyramid
from cascades.resampling import resampled
from cascades.simd import any_lane, convert, load, reinterpret, splat, store, where

SCALE_STEP = 2 ** (1 / 3)
MARGIN = 1
"""Cells of context that a window has on each side of the object."""
ROUND = 4
"""Trees that vote together, between two checks of the floor."""
MAX_LEAF = 127 // ROUND
"""A round's votes add up in eight bits."""
MAX_TREES = 512
_REJECTED = -32000  # below any sum of MAX_TREES leaves, and one more round cannot wrap it
_LANES = 32  # wider is no faster: more windows wait for the last one to be dropped
_LANES_OF_FOUR = _LANES // 4
_MOST_CELLS = 700_000
"""In one strip of a level. Each takes about 40 bytes."""
_workspaces: LifoQueue[tuple[int, int, tuple[np.ndarray, ...]]] = LifoQueue()
"""One for each core, however many threads scan. Each is made when it is first needed."""
for _ in range(os.cpu_count() or 1):
    _workspaces.put((-1, 0, ()))
_REACH = 0.8
"""How far round a region is scanned, in object sizes, to find what only overlaps it."""

_LEAST_SEEN = 0.67
"""The share of an object's width or height that the picture must have room for."""

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


class Trees(NamedTuple):
    """A soft cascade of depth-2 trees: a window is dropped once its sum falls to a tree's floor.

    Only the floors that end a round count, and the last one.
    Node 0 is the root; node 1 follows when its feature is at most its split, node 2 otherwise.
    """

    object_cells: tuple[int, int]
    """Width and height."""
    recipes: np.ndarray
    """int64 (planes, 4): see `fill_planes`."""
    boxes: np.ndarray
    """int64 (trees, 3 nodes, 2, 3): a feature is one (plane, y, x) less another."""
    splits: np.ndarray
    """int8 (trees, 3)."""
    leaves: np.ndarray
    """int8 (trees, 4)."""
    floors: np.ndarray
    """int16 (trees,)."""

    @property
    def window(self) -> tuple[int, int]:
        return self.object_cells[0] + 2 * MARGIN, self.object_cells[1] + 2 * MARGIN

    @property
    def padding(self) -> int:
        """Cells added round a level, so that an object partly out of the picture is seen."""
        return min(self.window) // 2


def scan(
    pyramid: Pyramid,
    trees: Trees,
    min_size: float,
    region: Region | None = None,
    max_size: float = math.inf,
) -> np.ndarray:
    """Rows of (x, y, w, h, score) for the best of the windows that pass all the trees.

    Sizes are the object's shorter side.
    """
    cells_x, cells_y = trees.object_cells
    size = min_size * SCALE_STEP**0.5
    levels: dict[int, list[tuple[int, ...]]] = {}
    while size < max_size:
        cell = size / min(cells_x, cells_y)
        if pyramid.width / cell < _LEAST_SEEN * cells_x:
            break
        if pyramid.height / cell < _LEAST_SEEN * cells_y:
            break
        halvings = min(max(int(cell / CELL).bit_length() - 1, 0), pyramid.deepest)
        levels.setdefault(halvings, []).extend(_strips(pyramid, trees, cell, region))
        size *= SCALE_STEP
    if not levels:
        return np.empty((0, 5))
    padding, layout = trees.padding, level_layout.py_func
    shapes = (strip[4:] for strips in levels.values() for strip in strips)
    room = max(layout(CELL * rows, CELL * columns, padding)[2] for rows, columns in shapes)
    with _buffers(room, len(trees.recipes)) as buffers:
        shared = padding, *trees, *buffers
        return np.concatenate(
            [
                _scan_octave(pyramid.octave(halvings), halvings, np.array(its_levels), *shared)
                for halvings, its_levels in levels.items()
            ]
        )


def _strips(
    pyramid: Pyramid, trees: Trees, cell: float, region: Region | None
) -> list[tuple[int, ...]]:
    """The parts of the picture to scan: left, top, width and height, then rows and columns.

    There is one, unless its planes would take too much memory.
    """
    left, top, right, bottom = 0, 0, pyramid.width, pyramid.height
    if region:
        reach_x, reach_y = (int(_REACH * cells * cell) for cells in trees.object_cells)
        left, top = max(region[0] - reach_x, 0), max(region[1] - reach_y, 0)
        right, bottom = min(region[2] + reach_x, right), min(region[3] + reach_y, bottom)
    width, height = max(right - left, 1), max(bottom - top, 1)
    columns, shared = max(round(width / cell), 1), int(2 * trees.window[1] * cell)
    tallest = max(int(_MOST_CELLS / columns * cell), 2 * shared)
    starts = range(0, max(height - shared, 1), tallest - shared)
    spans = [(top + start, min(tallest, height - start)) for start in starts]
    return [(left, y, width, tall, max(round(tall / cell), 1), columns) for y, tall in spans]


@contextmanager
def _buffers(room: int, planes: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Kept between scans, since fresh memory costs a page fault every 4 kB."""
    kept = _workspaces.get()
    try:
        if room > kept[0] or planes > kept[1]:
            kept = room, planes, workspace(room, planes)
        yield kept[2]
    finally:
        _workspaces.put(kept)


@kernel
def _tree_tables(
    boxes: np.ndarray, splits: np.ndarray, leaves: np.ndarray, stride: int, room: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each tree's six offsets, and its splits and leaves. Trees that vote 0 fill the last round.

    Each split or leaf is written four times over, since four bytes fill a vector sooner than one.
    """
    count = -(-len(boxes) // ROUND) * ROUND
    offsets, constants = np.zeros((count, 6), np.int32), np.zeros((count, 7), np.uint32)
    for tree in range(len(boxes)):
        for node in range(3):
            for side in range(2):
                plane, y = boxes[tree, node, side, 0], boxes[tree, node, side, 1]
                offsets[tree, 2 * node + side] = (
                    plane * room + y * stride + boxes[tree, node, side, 2]
                )
            constants[tree, node] = np.uint8(splits[tree, node]) * 0x01010101
        for leaf in range(4):
            constants[tree, 3 + leaf] = np.uint8(leaves[tree, leaf]) * 0x01010101
    return offsets, constants


@inlined
def _spread(four_bytes: int):  # type: ignore[no-untyped-def]
    return reinterpret(splat(four_bytes, _LANES_OF_FOUR), np.int8)


@inlined
def _exceeds(planes: np.ndarray, first: int, second: int, split: int):  # type: ignore[no-untyped-def]
    return load(planes, first, _LANES) - load(planes, second, _LANES) > _spread(split)


@inlined
def _vote(planes: np.ndarray, at: int, offsets: np.ndarray, constants: np.ndarray, tree: int):  # type: ignore[no-untyped-def]
    root = _exceeds(planes, at + offsets[tree, 0], at + offsets[tree, 1], constants[tree, 0])
    low = _exceeds(planes, at + offsets[tree, 2], at + offsets[tree, 3], constants[tree, 1])
    high = _exceeds(planes, at + offsets[tree, 4], at + offsets[tree, 5], constants[tree, 2])
    return where(
        root,
        where(high, _spread(constants[tree, 6]), _spread(constants[tree, 5])),
        where(low, _spread(constants[tree, 4]), _spread(constants[tree, 3])),
    )


@kernel
def passing_windows(
    planes: np.ndarray,
    level_shape: tuple[int, int],
    padding: int,
    window: tuple[int, int],
    boxes: np.ndarray,
    splits: np.ndarray,
    leaves: np.ndarray,
    floors: np.ndarray,
) -> np.ndarray:
    """Rows of (x, y, sum above the last floor), in cells of the padded level.

    A whole vector of neighbouring windows goes through each tree at once, without a branch,
    until none of them is left.
    """
    rows, stride, room = level_layout(level_shape[0], level_shape[1], padding)
    last_x, last_y = level_shape[1] // CELL + 2 * padding - window[0], rows - window[1]
    offsets, constants = _tree_tables(boxes, splits, leaves, stride, room)
    found = np.empty((max(last_x + 1, 0) * max(last_y + 1, 0), 3), np.int32)
    lane_sums, count = np.empty(_LANES, np.int16), 0
    for at in range(0, last_y * stride + last_x + 1, _LANES):
        sums, floor = splat(np.int16(0), _LANES), -1
        for first in range(0, len(floors), ROUND):
            votes = splat(np.int8(0), _LANES)
            for tree in range(first, first + ROUND):
                votes += _vote(planes, at, offsets, constants, np.uint64(tree))
            sums += convert(votes, np.int16)
            floor = floors[np.uint64(min(first + ROUND, len(floors)) - 1)]
            alive = sums > floor
            if not any_lane(alive):
                break
            sums = where(alive, sums, _REJECTED)
        else:
            store(lane_sums, 0, sums)
            for lane in range(_LANES):
                if lane_sums[lane] > floor:
                    y, x = divmod(at + lane, stride)
                    if x <= last_x and y <= last_y:
                        found[count, 0], found[count, 1] = x, y
                        found[count, 2] = lane_sums[lane] - floor
                        count += 1
    return found[:count]


@kernel
def _peaks(windows: np.ndarray, stride: int, sums: np.ndarray) -> np.ndarray:
    """The windows that no neighbour beats, each moved to its neighbours' centre of gravity.

    That leaves a quarter as many to group. `sums` is room for a map of the level.
    """
    for x, y, _ in windows:
        for around in range(9):
            sums[(y + around // 3) * stride + x + around % 3] = 0
    for x, y, above_floor in windows:
        sums[(y + 1) * stride + x + 1] = above_floor
    peaks, count = np.empty((len(windows), 3)), 0
    for x, y, own in windows:
        best = total = across = down = 0
        for around in range(9):
            other = sums[(y + around // 3) * stride + x + around % 3]
            best, total = max(best, other), total + other
            across, down = across + other * (around % 3 - 1), down + other * (around // 3 - 1)
        if own == best:
            peaks[count, 0], peaks[count, 1], peaks[count, 2] = (
                x + across / total,
                y + down / total,
                own,
            )
            count += 1
    return peaks[:count]


@kernel_for(
    ANY_GREY,
    numba.int64,
    numba.int64[:, ::1],
    numba.int64,
    numba.types.UniTuple(numba.int64, 2),
    *(numba.int64[:, ::1], numba.int64[:, :, :, ::1], numba.int8[:, ::1], numba.int8[:, ::1]),
    *(numba.int16[::1], numba.uint8[::1], numba.int16[::1], numba.int8[::1]),
)
def _scan_octave(
    octave: np.ndarray,
    halvings: int,
    levels: np.ndarray,
    padding: int,
    object_cells: tuple[int, int],
    recipes: np.ndarray,
    boxes: np.ndarray,
    splits: np.ndarray,
    leaves: np.ndarray,
    floors: np.ndarray,
    phases: np.ndarray,
    work: np.ndarray,
    planes: np.ndarray,
) -> np.ndarray:
    hits, shrink = np.empty((0, 5)), 0.5**halvings
    window = object_cells[0] + 2 * MARGIN, object_cells[1] + 2 * MARGIN
    for left, top, width, height, rows, columns in levels:
        cell_x, cell_y, shape = width / columns, height / rows, (CELL * rows, CELL * columns)
        steps = cell_x / CELL * shrink, cell_y / CELL * shrink
        level = resampled(octave, (left * shrink, top * shrink), steps, shape)
        fill_planes(level, padding, recipes, (phases, work, planes))
        windows = passing_windows(planes, shape, padding, window, boxes, splits, leaves, floors)
        windows = _peaks(windows, level_layout(shape[0], shape[1], padding)[1], work)
        found = np.empty((len(windows), 5))
        for index in range(len(windows)):
            found[index, 0] = left + (windows[index, 0] + MARGIN - padding) * cell_x
            found[index, 1] = top + (windows[index, 1] + MARGIN - padding) * cell_y
            found[index, 2], found[index, 3] = object_cells[0] * cell_x, object_cells[1] * cell_y
            found[index, SCORE] = windows[index, 2]
        hits = np.concatenate((hits, found))
    return hits
