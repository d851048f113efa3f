"""Slides the boosted trees over every position and scale of a picture."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from cascades.channels import CELL, fill_planes, level_layout, workspace
from cascades.grouping import SCORE
from cascades.jit import inlined, kernel
from cascades.patches import Pyramid
from cascades.simd import any_lane, convert, load, splat, store, where

SCALE_STEP = 2 ** (1 / 3)
MARGIN = 1
"""Cells of context that a window has on each side of the object."""
MAX_LEAF = 31
MAX_TREES = 512
_REJECTED = -32000  # below any sum of MAX_TREES leaves, and one more leaf cannot wrap it
_LANES = 32  # wider is no faster: more windows wait for the last one to be dropped
_LARGEST_KEPT = 1 << 20
_kept = threading.local()
_REACH = 0.8
"""How far round a region is scanned, in object sizes, to find what only overlaps it."""

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


class Trees(NamedTuple):
    """A soft cascade of depth-2 trees: a window is dropped once its sum falls to a tree's floor.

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


def levels(
    pyramid: Pyramid, trees: Trees, min_size: float, region: Region | None
) -> Iterator[tuple[np.ndarray, Region]]:
    """The region and its surroundings at each scale, and what part of the picture that is.

    `min_size` is the object's shorter side.
    """
    cells_x, cells_y = trees.object_cells
    left, top, right, bottom = region or (0, 0, pyramid.width, pyramid.height)
    cell = min_size * SCALE_STEP**0.5 / min(cells_x, cells_y)
    while (
        round(pyramid.width / cell) >= 0.7 * cells_x
        and round(pyramid.height / cell) >= 0.7 * cells_y
    ):
        halvings = min(max(int(cell / CELL).bit_length() - 1, 0), pyramid.deepest)
        reach_x, reach_y = int(_REACH * cells_x * cell), int(_REACH * cells_y * cell)
        x, y = max(left - reach_x, 0) >> halvings, max(top - reach_y, 0) >> halvings
        part = pyramid.octave(halvings)[
            y : (bottom + reach_y) >> halvings, x : (right + reach_x) >> halvings
        ]
        x, y, height, width = (each << halvings for each in (x, y, *part.shape))
        size = max(round(width / cell), 1) * CELL, max(round(height / cell), 1) * CELL
        yield cv2.resize(part, size), (x, y, x + width, y + height)
        cell *= SCALE_STEP


def scan(
    pyramid: Pyramid, trees: Trees, min_size: float, region: Region | None = None
) -> np.ndarray:
    """Rows of (x, y, w, h, score) for every window that passes all the trees."""
    hits, padding = [np.empty((0, 5))], trees.padding
    scales = list(levels(pyramid, trees, min_size, region))
    room = max((level_layout(*level.shape, padding)[2] for level, _ in scales), default=0)
    buffers = _buffers(room, len(trees.recipes))
    for level, part in scales:
        fill_planes(level, padding, trees.recipes, buffers)
        windows = passing_windows(buffers[2], level.shape, padding, trees.window, *trees[2:])
        if len(windows):
            hits.append(_as_boxes(windows, level.shape, part, padding, trees.object_cells))
    return np.concatenate(hits)


def _buffers(room: int, planes: int) -> tuple[np.ndarray, ...]:
    """Kept between a thread's scans, since fresh memory costs a page fault every 4 kB."""
    kept_room, kept_planes, buffers = getattr(_kept, "buffers", (-1, 0, ()))
    if room > kept_room or planes > kept_planes:
        buffers = workspace(room, planes)
        if room <= _LARGEST_KEPT:
            _kept.buffers = room, planes, buffers
    return buffers


@inlined
def _exceeds(planes: np.ndarray, first: int, second: int, split: int):  # type: ignore[no-untyped-def]
    return load(planes, first, _LANES) - load(planes, second, _LANES) > split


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
    offsets = np.empty((len(boxes), 6), np.int32)
    for tree in range(len(boxes)):
        for slot in range(6):
            box = boxes[tree, slot // 2, slot % 2]
            offsets[tree, slot] = box[0] * room + box[1] * stride + box[2]
    found = np.empty((max(last_x + 1, 0) * max(last_y + 1, 0), 3), np.int32)
    lane_sums, count = np.empty(_LANES, np.int16), 0
    for at in range(0, last_y * stride + last_x + 1, _LANES):
        sums, floor = splat(np.int16(0), _LANES), -1
        for tree in range(len(floors)):
            root = _exceeds(planes, at + offsets[tree, 0], at + offsets[tree, 1], splits[tree, 0])
            low = _exceeds(planes, at + offsets[tree, 2], at + offsets[tree, 3], splits[tree, 1])
            high = _exceeds(planes, at + offsets[tree, 4], at + offsets[tree, 5], splits[tree, 2])
            vote = where(
                root,
                where(high, leaves[tree, 3], leaves[tree, 2]),
                where(low, leaves[tree, 1], leaves[tree, 0]),
            )
            sums, floor = sums + convert(vote, np.int16), floors[tree]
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
def _as_boxes(
    windows: np.ndarray,
    level_shape: tuple[int, int],
    part: Region,
    padding: int,
    object_cells: tuple[int, int],
) -> np.ndarray:
    cell_x = CELL * (part[2] - part[0]) / level_shape[1]
    cell_y = CELL * (part[3] - part[1]) / level_shape[0]
    boxes = np.empty((len(windows), 5))
    for index in range(len(windows)):
        boxes[index, 0] = part[0] + (windows[index, 0] + MARGIN - padding) * cell_x
        boxes[index, 1] = part[1] + (windows[index, 1] + MARGIN - padding) * cell_y
        boxes[index, 2], boxes[index, 3] = object_cells[0] * cell_x, object_cells[1] * cell_y
        boxes[index, SCORE] = windows[index, 2]
    return boxes
