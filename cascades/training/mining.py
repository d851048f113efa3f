"""Collects the windows that the trees so far let through, with the scanner itself."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cascades.cascade import HITS_OVERLAP
from cascades.channels import CELL, fill_planes, level_layout, workspace
from cascades.grouping import group
from cascades.jit import kernel
from cascades.scanner import MARGIN, SCALE_STEP, Trees, passing_windows
from cascades.training.boosting import Windows
from cascades.training.degrade import degrade, obstruct
from cascades.training.examples import Material
from cascades.training.spots import Spots
from cascades.workers import seeded_in_parallel

_SCENE = 160
_SCENE_CELLS = _SCENE // CELL
_SCENES_A_TASK = 50
_PER_SCENE = 16
_TILE_MARGIN = 4
_TILES = 16


class _Scanned(NamedTuple):
    trees: Trees
    level_shape: tuple[int, int]
    planes: np.ndarray
    hits: np.ndarray

    def windows(self, chosen: np.ndarray) -> Windows:
        _, stride, room = level_layout(*self.level_shape, 0)
        shape = (len(self.trees.recipes), *self.trees.window[::-1])
        floor = self.trees.floors[-1] if len(self.trees.floors) else -1
        hits = self.hits[chosen]
        return Windows(_cut(self.planes, hits, shape, stride, room), hits[:, 2] + floor)


def _scan(patch: np.ndarray, trees: Trees) -> _Scanned:
    level = patch.astype(np.uint8)
    buffers = workspace(level_layout(*level.shape, 0)[2], len(trees.recipes))
    fill_planes(level, 0, trees.recipes, buffers)
    hits = passing_windows(buffers[2], level.shape, 0, trees.window, *trees[2:])
    return _Scanned(trees, level.shape, buffers[2], hits)


@kernel
def _cut(
    planes: np.ndarray, hits: np.ndarray, shape: tuple[int, int, int], stride: int, room: int
) -> np.ndarray:
    values = np.empty((len(hits), shape[0] * shape[1] * shape[2]), np.int8)
    for index in range(len(hits)):
        for line in range(shape[0] * shape[1]):
            plane, y = divmod(line, shape[1])
            start = plane * room + (hits[index, 1] + y) * stride + hits[index, 0]
            for x in range(shape[2]):
                values[index, np.uint64(line * shape[2] + x)] = planes[np.uint64(start + x)]
    return values


def joined(parts: list[Windows]) -> Windows:
    return Windows(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def spot_windows(
    material: Material,
    draw: Callable[[int, np.random.Generator], Spots],
    trees: Trees,
    count: int,
    rng: np.random.Generator,
) -> tuple[Windows, float]:
    """The drawn spots that pass, placed as inexactly as a scan does, and their share of all."""
    cells = np.array(trees.object_cells)
    tile_x, tile_y = tile = np.array(trees.window) + 2 * _TILE_MARGIN

    def mosaic(own: np.random.Generator) -> Windows:
        tiles = _TILES**2
        spots = draw(tiles, own).with_aspect(cells[0] / cells[1])
        spots = spots.stretched(SCALE_STEP ** own.uniform(-0.5, 0.5, (tiles, 1)))
        spots = spots.moved(own.uniform(-0.5, 0.5, (tiles, 2)) / cells)
        patches = material.bank.render(
            spots.stretched((tile / cells)[None]), 1, (tile_y * CELL, tile_x * CELL)
        )
        obstruct(patches, own, covered=0.03, cut=0.05, least_cut=0.35)
        rows = degrade(patches, own).reshape(_TILES, _TILES, *patches.shape[1:]).swapaxes(1, 2)
        scanned = _scan(rows.reshape(_TILES * tile_y * CELL, -1), trees)
        return scanned.windows((scanned.hits[:, :2] % tile == _TILE_MARGIN).all(axis=1))

    mosaics = -(-count // _TILES**2)
    windows = joined(seeded_in_parallel(mosaic, rng, mosaics))
    return windows, len(windows.sums) / (mosaics * _TILES**2)


def _scan_scenery(
    material: Material, trees: Trees, rng: np.random.Generator
) -> tuple[Spots, _Scanned]:
    """Scans the scenes as one tall strip, which spares the other threads a wait for Python."""
    scenes = material.draw_scenery(_SCENES_A_TASK, _SCENE, rng)
    patches = degrade(material.bank.render(scenes, 1, (_SCENE, _SCENE)), rng)
    strip = _scan(patches.reshape(-1, _SCENE), trees)
    in_one_scene = strip.hits[:, 1] % _SCENE_CELLS + trees.window[1] <= _SCENE_CELLS
    return scenes, strip._replace(hits=strip.hits[in_one_scene])


def _first_of_each_scene(tops: np.ndarray) -> np.ndarray:
    """Indices of a few hits for each scene, so that one pattern cannot fill the collection."""
    scenes = tops // _SCENE_CELLS
    order = np.argsort(scenes, kind="stable")
    places = np.arange(len(order)) - np.searchsorted(scenes[order], scenes[order])
    return order[places < _PER_SCENE]


def background_windows(
    material: Material, trees: Trees, count: int, rng: np.random.Generator
) -> tuple[Windows, float]:
    """Up to about `count` background windows that pass, and the share of windows that do."""

    def task(own: np.random.Generator) -> tuple[Windows, int]:
        _, strip = _scan_scenery(material, trees, own)
        shuffled = own.permutation(len(strip.hits))
        taken = shuffled[_first_of_each_scene(strip.hits[shuffled, 1])]
        return strip.windows(taken), len(strip.hits)

    found: list[tuple[Windows, int]] = []
    while sum(len(each.sums) for each, _ in found) < count and len(found) * _SCENES_A_TASK < count:
        found += seeded_in_parallel(task, rng, 8)
    positions = np.prod(_SCENE_CELLS + 1 - np.array(trees.window))
    passed = sum(hits for _, hits in found) / (len(found) * _SCENES_A_TASK * positions)
    return joined([each for each, _ in found]), float(passed)


def background_spots(
    material: Material, trees: Trees, scenes: int, rng: np.random.Generator
) -> Spots:
    """Where the trees raise a false alarm, in this many pieces of background."""

    def task(own: np.random.Generator) -> Spots:
        places, strip = _scan_scenery(material, trees, own)
        sizes = np.broadcast_to(trees.object_cells, (len(strip.hits), 2))
        hits = np.column_stack([strip.hits[:, :2] + MARGIN, sizes, strip.hits[:, 2]])
        alarms = group(hits.astype(float), HITS_OVERLAP)
        alarms = alarms[_first_of_each_scene(alarms[:, 1])]
        owners, alarms[:, 1] = np.divmod(alarms[:, 1], _SCENE_CELLS)
        return places[owners.astype(int)].inside(alarms / _SCENE_CELLS)

    return Spots.joined(seeded_in_parallel(task, rng, -(-scenes // _SCENES_A_TASK)))
