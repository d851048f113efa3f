"""A trained detector: boosted trees propose, and small networks rescore and refit."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cascades.channels import CHANNELS, MAX_BOX
from cascades.detection import Grades
from cascades.fixed_point import FixedNetwork
from cascades.grouping import SCORE, group
from cascades.jit import kernel
from cascades.network import Network
from cascades.patches import Pyramid
from cascades.scanner import MAX_LEAF, MAX_TREES, Region, Trees, scan
from cascades.storage import read_model, write_model

FACE_CASCADE = Path(__file__).with_name("face.npz")
KIND = "cascade"
FORMAT_VERSION = 2
CONTEXT = 1.3
"""How much wider than the box a network's patch is."""
SHIFT_UNIT = 0.1
"""A network's outputs after the first move and stretch the box, in this share of its size."""
THRESHOLD = 0.5
"""The score from which a box counts as the object. Training calibrates scores to it."""
WEAK = 0.1
"""The least score that is worth a point on a ROC curve."""
SMALLEST_SIZE = 16
"""Below this, the picture would be enlarged for windows that show too little."""
HITS_OVERLAP = 0.5
"""The overlap from which two windows are on one object."""

_SCREEN_NAMES = ("sieve", "screen")
"""A file of version 1 has no sieve."""
_SCREEN_PASS = 0.3
"""The score that a screen must give, for the next network to be asked."""
_HURRIED_PASS = 0.34
"""The same where weak hits are not wanted. It halves the networks' work, and loses few others."""
_SOFTNESS = 4.0
"""Spreads the judge's outputs over the scores, so that sure objects still differ."""
_DOUBTFUL = (0.25, 0.85)
_LARGEST_VALUE = 128
"""In the networks' maps. Those of the shipped ones stay under 60."""
_REFIT_BATCH = 1024
"""Boxes refitted at a time, which bounds the memory."""


class Cascade(NamedTuple):
    trees: Trees
    screens: tuple[FixedNetwork, ...]
    """Each is slower and surer than the one before, and sees only what that has passed."""
    judge: FixedNetwork
    bar: float
    """The judge's output that scores THRESHOLD."""
    grades: Grades = Grades()

    @property
    def is_squarish(self) -> bool:
        return max(self.trees.object_cells) < 1.5 * min(self.trees.object_cells)

    def detect(
        self,
        picture: np.ndarray | Pyramid,
        min_size: float = 40,
        threshold: float = THRESHOLD,
        region: Region | None = None,
        max_size: float = math.inf,
    ) -> np.ndarray:
        """Rows of (x, y, w, h, score), best first. `min_size` is the object's shorter side.

        With a `region`, objects that lie clear of it are not looked for. Nor are those
        of `max_size` or more, though either may be found.
        """
        if min_size < SMALLEST_SIZE:
            raise ValueError(f"min_size must be at least {SMALLEST_SIZE}, not {min_size}")
        pyramid = picture if isinstance(picture, Pyramid) else Pyramid(picture)
        boxes = group(scan(pyramid, self.trees, min_size, region, max_size), HITS_OVERLAP)
        is_hurried = threshold >= THRESHOLD and len(self.screens) > 1
        least = _HURRIED_PASS if is_hurried else _SCREEN_PASS
        for screen in self.screens:
            boxes = refit(screen, pyramid, boxes)
            # Part of a long object looks like the whole, so only the judge may choose between them.
            same = (0.4, 0.9) if self.is_squarish and screen is self.screens[-1] else (0.6,)
            boxes = group(boxes[boxes[:, SCORE] > least], *same)
        boxes = self.rescore(pyramid, boxes)
        doubtful = (boxes[:, SCORE] > _DOUBTFUL[0]) & (boxes[:, SCORE] < _DOUBTFUL[1])
        if doubtful.any():  # a second look, from the better place that the first one found
            again = self.rescore(pyramid, boxes[doubtful])
            again[:, SCORE] = (again[:, SCORE] + boxes[doubtful, SCORE]) / 2
            boxes[doubtful] = again
        large_enough = np.minimum(boxes[:, 2], boxes[:, 3]) >= 0.8 * min_size
        return group(boxes[(boxes[:, SCORE] >= threshold) & large_enough], 0.4, 0.7)

    def rescore(self, pyramid: Pyramid, boxes: np.ndarray) -> np.ndarray:
        """Each box moved onto the object nearby, with its score: enough to follow an object."""
        return refit(self.judge, pyramid, boxes, self.bar)

    def save(self, path: str | Path) -> None:
        arrays = trees_to_arrays(self.trees) | self.judge.exact.to_arrays("judge")
        for name, screen in zip(_SCREEN_NAMES[::-1], self.screens[::-1], strict=False):
            arrays |= screen.exact.to_arrays(name)
        scores = {"bar": np.array(self.bar), "grades": np.array(self.grades)}
        write_model(path, KIND, arrays | scores, FORMAT_VERSION)

    @staticmethod
    def load(path: str | Path = FACE_CASCADE) -> Cascade:
        def build(arrays: Mapping[str, np.ndarray]) -> Cascade:
            names = [name for name in _SCREEN_NAMES if f"{name}.steps" in arrays]
            *screens, judge = (fixed(Network.from_arrays(arrays, n)) for n in (*names, "judge"))
            trees, grades = trees_from_arrays(arrays), Grades(*map(float, arrays.get("grades", ())))
            return Cascade(trees, tuple(screens), judge, float(arrays["bar"]), grades)

        return read_model(path, KIND, build, FORMAT_VERSION)


def fixed(network: Network) -> FixedNetwork:
    return FixedNetwork.of(network, _LARGEST_VALUE)


def refit(
    network: FixedNetwork, pyramid: Pyramid, boxes: np.ndarray, bar: float = 0.0
) -> np.ndarray:
    if not len(boxes):
        return boxes
    if len(boxes) > _REFIT_BATCH:
        parts = np.array_split(boxes, len(boxes) // _REFIT_BATCH + 1)
        return np.concatenate([refit(network, pyramid, part, bar) for part in parts])
    patches = pyramid.upright(boxes, CONTEXT, network.patch_shape)
    return apply_outputs(boxes, network(patches), bar)


@kernel
def apply_outputs(boxes: np.ndarray, outputs: np.ndarray, bar: float) -> np.ndarray:
    refitted = np.empty((len(boxes), 5))
    for index in range(len(boxes)):
        for axis in range(2):
            start, size = boxes[index, axis], boxes[index, 2 + axis]
            centre = start + size * (0.5 + SHIFT_UNIT * outputs[index, 1 + axis])
            size *= np.exp(min(max(SHIFT_UNIT * outputs[index, 3 + axis], -0.7), 0.7))
            refitted[index, axis], refitted[index, 2 + axis] = centre - size / 2, size
        refitted[index, SCORE] = 1 / (1 + np.exp((bar - outputs[index, 0]) / _SOFTNESS))
    return refitted


def log_odds(scores: np.ndarray) -> np.ndarray:
    """How far above the bar the judge's outputs were."""
    return _SOFTNESS * np.log(scores / np.maximum(1 - scores, 1e-15))


def trees_to_arrays(trees: Trees) -> dict[str, np.ndarray]:
    return {name: np.asarray(values) for name, values in trees._asdict().items()}


def trees_from_arrays(arrays: Mapping[str, np.ndarray]) -> Trees:
    """Raises ValueError for trees that would read outside their window."""
    width, height = (int(cells) for cells in arrays["object_cells"])
    count = len(arrays["floors"])
    trees = Trees(
        (width, height),
        np.array(arrays["recipes"], np.int64, order="C").reshape(-1, 4),
        np.array(arrays["boxes"], np.int64, order="C").reshape(count, 3, 2, 3),
        np.array(arrays["splits"], np.int8, order="C").reshape(count, 3),
        np.array(arrays["leaves"], np.int8, order="C").reshape(count, 4),
        np.array(arrays["floors"], np.int16, order="C").reshape(count),
    )
    sound = (
        2 <= min(width, height) <= max(width, height) <= 64
        and count <= MAX_TREES
        and (trees.recipes >= (0, 1, 1, 0)).all()
        and (trees.recipes <= (CHANNELS - 1, MAX_BOX, MAX_BOX, 1)).all()
        and (trees.boxes >= 0).all()
        and (trees.boxes < (len(trees.recipes), *trees.window[::-1])).all()
        and (np.abs(trees.leaves.astype(int)) <= MAX_LEAF).all()
    )
    if not sound:
        raise ValueError("its trees are out of range")
    return trees
