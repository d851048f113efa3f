"""The objects and backgrounds that a cascade learns from, and how they are varied."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from cascades.chances import Chances
from cascades.training.spots import Bank, Spots

_KEPT_CONTEXT = 2.4
_KEPT_SIDE = 72


class Example(NamedTuple):
    picture: np.ndarray
    box: np.ndarray
    """(x, y, w, h)."""


def cut_out(picture: np.ndarray, box: np.ndarray, most_side: int = _KEPT_SIDE) -> Example:
    """The box and its surroundings, no larger than training needs."""
    centre, reach = box[:2] + box[2:] / 2, box[2:] / 2 + (_KEPT_CONTEXT - 1) * box[2:].min() / 2
    reach = np.maximum(reach, 0.9 * box[2:])
    left, top = np.maximum(centre - reach, 0).astype(int)
    right, bottom = np.ceil(centre + reach).astype(int)
    part = picture[top:bottom, left:right]
    shrink = min(most_side / np.sqrt(box[2] * box[3]), 1)
    size = np.maximum(np.rint(np.array(part.shape[::-1]) * shrink), 1).astype(int)
    scaled = (box - (left, top, 0, 0)) * np.tile(size / part.shape[::-1], 2)
    return Example(cv2.resize(part, tuple(size), interpolation=cv2.INTER_AREA), scaled)


def paste(crop: np.ndarray, background: np.ndarray, rng: np.random.Generator) -> Example:
    """Gives a tight crop the surroundings that it will have in a real picture."""
    crop = cut_out(crop, np.array([0.0, 0, *crop.shape[::-1]])).picture
    height, width = crop.shape
    top, left = (rng.integers(side // 2 + 1) for side in background.shape)
    scene = cv2.resize(background[top:, left:][: 2 * height, : 2 * width], (2 * width, 2 * height))
    scene[height // 2 :, width // 2 :][:height, :width] = crop
    return Example(scene, np.array([width // 2, height // 2, width, height], float))


class Material:
    """Objects and backgrounds in one bank."""

    def __init__(
        self,
        objects: Sequence[Example],
        backgrounds: Sequence[np.ndarray],
        tilt: float,
        mirror: bool,
    ) -> None:
        self.bank = Bank([each.picture for each in objects] + list(backgrounds))
        boxes = np.array([each.box for each in objects])
        self.objects = Spots.of_boxes(np.arange(len(objects)), boxes)
        self.aspect = float(np.median(boxes[:, 2] / boxes[:, 3]))
        self._backgrounds = len(objects) + np.arange(len(backgrounds))
        self._tilt, self._mirror = np.radians(tilt), mirror
        # A tiny example says less, and its box is less exact.
        sides = np.sqrt(boxes[:, 2] * boxes[:, 3])
        self._chances = Chances(np.minimum(sides / np.median(sides), 1) ** 2)

    def draw_objects(self, count: int, rng: np.random.Generator, tilt_scale: float = 1) -> Spots:
        spots = self.objects[self._chances.draw(count, rng)]
        spots = spots.turned(rng.triangular(-1.5, 0, 1.5, count) * self._tilt * tilt_scale)
        return spots.mirrored(self._mirror & (rng.random(count) < 0.5))

    def draw_parts(self, count: int, rng: np.random.Generator) -> Spots:
        """Pieces of objects, and boxes well off them: what a detector must not report."""
        size = np.exp(rng.uniform(np.log(0.22), 0, (count, 1)))
        direction = np.exp(2j * np.pi * rng.random((count, 1))).view(np.float64)
        distance = rng.uniform(np.where(size > 0.45, 0.55, 0), 0.7)
        spots = self.draw_objects(count, rng).moved(direction * distance)
        return spots.with_aspect(self.aspect).stretched(size)

    def draw_scenery(self, count: int, side: int, rng: np.random.Generator) -> Spots:
        """Squares of background, to be drawn `side` pixels wide, at any turn and many zooms."""
        pictures = rng.choice(self._backgrounds, count)
        sizes = self.bank.sizes[pictures]
        widest = np.maximum(1.3 * sizes.max(axis=1), 0.6 * side)
        spans = np.exp(rng.uniform(np.log(0.55 * side), np.log(widest)))[:, None]
        corners = (sizes - spans) * rng.random((count, 2))
        spots = Spots.of_boxes(pictures, np.hstack([corners, spans, spans]))
        turns = rng.choice([0, 0, 0, 1, 2, 3], count) * np.pi / 2
        turns += (rng.random(count) < 0.5) * rng.normal(0, 0.3, count)
        return spots.turned(turns).mirrored(rng.random(count) < 0.5)
