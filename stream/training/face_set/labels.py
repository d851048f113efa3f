"""Turns each set's labels into our square box, and labels the sets that have none."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

_FARTHEST_TO_EAR = 0.17
"""In box sides. In a profile, this puts the box between the nose and the ear."""
_FAINT = 0.3
"""From this score of the labeller, a place is too much like a face to serve as background."""


class Face(NamedTuple):
    box: np.ndarray
    points: np.ndarray
    """As the labeller sees them."""


class Guess(NamedTuple):
    """A face as the labeller sees it."""

    outline: np.ndarray
    """(x, y, w, h), from the forehead to the chin."""
    points: np.ndarray
    score: float


class BoxStyle(NamedTuple):
    """How a set's boxes lie to ours: medians over faces that have both a box and points."""

    size: float
    drop: float

    def squared(self, outline: np.ndarray) -> np.ndarray:
        x, y, w, h = outline
        side = (w + 2 * h) / 3 / self.size
        return _square(np.array([x + w / 2, y + h / 2 - self.drop * side]), side)


FOREHEAD_TO_CHIN = BoxStyle(1.12, -0.05)
BROWS_TO_CHIN = BoxStyle(1.03, 0.115)


def box_around(points: np.ndarray) -> np.ndarray:
    """About the eyes and the mouth, and moved towards the ear as the head turns."""
    eyes, mouth = points[:2].mean(axis=0), points[3:].mean(axis=0)
    down = mouth - eyes
    side = 2.3 * max(np.hypot(*(points[1] - points[0])), np.hypot(*down))
    centre, across = eyes + 0.45 * down, np.array([down[1], -down[0]]) / np.hypot(*down)
    farthest = _FARTHEST_TO_EAR * side
    turn = np.clip((points[2] - centre) @ across, -farthest, farthest)
    return _square(centre - turn * across, side)


def profile_points(thirty: np.ndarray) -> np.ndarray:
    """From CFP's points. The hidden eye is put at the nose's bridge, the hidden corner mid-lip."""
    near_eye, far_eye = thirty[12:18].mean(axis=0), thirty[18]
    near_corner, far_corner = thirty[25], thirty[[27, 29]].mean(axis=0)
    if thirty[21, 0] > thirty[0, 0]:
        return np.array([near_eye, far_eye, thirty[21], near_corner, far_corner])
    return np.array([far_eye, near_eye, thirty[21], far_corner, near_corner])


def _square(centre: np.ndarray, side: float) -> np.ndarray:
    return np.array([*(centre - side / 2), side, side])


class Labeller:
    """YuNet, which only labels: none of its weights reach our models."""

    def __init__(self, model: Path) -> None:
        self._network = cv2.FaceDetectorYN.create(str(model), "", (320, 320), _FAINT)

    def __call__(self, colour: np.ndarray, zoom: float = 1) -> list[Guess]:
        zoomed = cv2.resize(colour, None, fx=zoom, fy=zoom)
        self._network.setInputSize(zoomed.shape[1::-1])
        rows = self._network.detect(zoomed)[1]
        return [
            Guess(row[:4] / zoom, row[4:14].reshape(5, 2) / zoom, row[14])
            for row in (() if rows is None else rows.astype(float))
            if row[2:4].min() > 0
        ]
