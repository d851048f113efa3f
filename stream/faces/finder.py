"""From a picture to aligned faces."""

from __future__ import annotations

import logging
import os
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from cascades.cascade import FACE_CASCADE, THRESHOLD, Cascade
from cascades.grouping import SCORE
from cascades.patches import Pyramid
from stream.core.errors import UnusablePicture, reading_a_model
from stream.faces.aligner import SHIPPED_ALIGNER, Aligner

_DOMINANT_AREA = 2.0
"""A photo is of the face that has this many times the area of any other."""
_SMALLEST_PORTRAIT = 32
"""A smaller face is too poor to enrol."""
_EYE_MARGIN = 0.04
"""In face widths. An eye that is nearer to the picture's edge is probably cut."""
_FRONTAL_EYES = 0.36
"""The distance between the eyes, in face widths, from which a face counts as frontal."""
_FULL_DETAIL = 56
"""A wider face shows the recogniser nothing more."""
UPRIGHT_SCORE = 0.85
"""A face that is on its side or upside down hardly ever scores this."""
_MAY_BE_TURNED = 0.8
"""A photo with no better face than this is tried on its other sides."""
_LEAST_TURNED_SIZE = 32
_TURNED_SIZES_ACROSS = 20
"""Turned faces are looked for from this share of the picture's shorter side, which costs little."""
_CLOCKWISE = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}

log = logging.getLogger(__name__)


def least_turned_size(width: int, height: int) -> float:
    return max(_LEAST_TURNED_SIZE, min(width, height) / _TURNED_SIZES_ACROSS)


class Upright(NamedTuple):
    """A photo's faces, in the picture that some quarter turns clockwise make of it."""

    pyramid: Pyramid
    boxes: np.ndarray
    turns: int = 0

    def points_as_given(self, points: np.ndarray) -> np.ndarray:
        width, height = self.pyramid.width, self.pyramid.height
        for _ in range(self.turns):
            points = np.stack([points[..., 1], width - points[..., 0]], axis=-1)
            width, height = height, width
        return points

    def boxes_as_given(self) -> np.ndarray:
        if not self.turns:
            return self.boxes
        corners = self.boxes[:, :2], self.boxes[:, :2] + self.boxes[:, 2:4]
        one, other = map(self.points_as_given, corners)
        return np.hstack([np.minimum(one, other), abs(one - other), self.boxes[:, 4:]])


class Aligned(NamedTuple):
    """Each field has one entry for each face."""

    boxes: np.ndarray
    points: np.ndarray
    whole: np.ndarray
    """Both eyes are inside the picture."""
    quality: np.ndarray
    """From 0 to 1: lower for a small, turned, blurred or covered face."""

    @property
    def facing(self) -> np.ndarray:
        """The nose as a complex number: 0 is between the eyes, and 1 the middle of the mouth."""
        points = self.points[..., 0] + 1j * self.points[..., 1]
        eyes, mouth = points[:, :2].mean(axis=1), points[:, 3:].mean(axis=1)
        return (points[:, 2] - eyes) / (mouth - eyes)


class FaceFinder(NamedTuple):
    cascade: Cascade
    aligner: Aligner
    tries_turns: bool = False
    """Only the shipped cascade is known to tell which way up a face is."""

    @property
    def finds_faces(self) -> bool:
        """False for a cascade whose boxes are far from square: its objects have no names."""
        return self.cascade.is_squarish

    def upright(
        self, pyramid: Pyramid, min_size: float, threshold: float = THRESHOLD, name: str = ""
    ) -> Upright:
        """With a `name`, a photo that had to be turned is reported."""
        boxes = self.cascade.detect(pyramid, min_size, threshold)
        if not self.tries_turns or _best_score(boxes) >= _MAY_BE_TURNED:
            return Upright(pyramid, boxes)
        least = max(min_size, least_turned_size(pyramid.width, pyramid.height))
        halvings = min(int(np.log2(least / _LEAST_TURNED_SIZE)), pyramid.deepest)
        for turns in (1, 3, 2):
            small = turned(pyramid.octave(halvings), turns)
            if _best_score(self.cascade.detect(small, least / 2**halvings)) >= UPRIGHT_SCORE:
                if name:
                    log.info("%s: going by its faces, it is turned %d° clockwise", name, 90 * turns)
                whole = Pyramid(turned(pyramid.octave(0), turns))
                return Upright(whole, self.cascade.detect(whole, min_size, threshold), turns)
        return Upright(pyramid, boxes)

    def faces_in_photo(self, pyramid: Pyramid, min_size: float, name: str = "") -> Aligned:
        """Whichever way up they are. The boxes and points are those of the photo as given."""
        upright = self.upright(pyramid, min_size, name=name)
        if not len(upright.boxes):
            return Aligned(upright.boxes, np.empty((0, 5, 2)), np.empty(0, bool), np.empty(0))
        faces = self.align(upright.pyramid, upright.boxes)
        points = upright.points_as_given(faces.points)
        return faces._replace(boxes=upright.boxes_as_given(), points=points)

    def align(self, pyramid: Pyramid, boxes: np.ndarray) -> Aligned:
        points, doubt = self.aligner(pyramid, boxes)
        eyes, sizes = points[:, :2], boxes[:, 2]
        # The box's centre counts too: with half a face to go by, the aligner can go astray.
        inner = np.concatenate([eyes, boxes[:, None, :2] + boxes[:, None, 2:4] / 2], axis=1)
        to_edge = np.minimum(inner, (pyramid.width, pyramid.height) - inner).min(axis=(1, 2))
        # A turned head brings the eyes together; blur and cover raise the aligner's doubt.
        frontal = np.hypot(*(eyes[:, 1] - eyes[:, 0]).T) / (_FRONTAL_EYES * sizes)
        quality = np.minimum(frontal, 1) ** 2 * np.minimum(sizes / _FULL_DETAIL, 1)
        quality *= (self.aligner.typical_doubt / np.maximum(doubt, self.aligner.typical_doubt)) ** 2
        if not self.finds_faces:
            return Aligned(boxes, points, np.ones(len(boxes), bool), np.zeros(len(boxes)))
        return Aligned(boxes, points, to_edge > _EYE_MARGIN * sizes, quality)

    @staticmethod
    def portrait_size(shape: tuple[int, ...]) -> float:
        """The smallest face that a photo of this shape could be of."""
        return max(_SMALLEST_PORTRAIT, min(shape) / 40)

    def portrait_points(self, pyramid: Pyramid, name: str = "") -> np.ndarray:
        """The five points, shaped (1, 5, 2), of the one face that a photo is of."""
        min_size = self.portrait_size((pyramid.height, pyramid.width))
        faces = self.faces_in_photo(pyramid, min_size, name)
        if not faces.whole.any():
            raise UnusablePicture(
                "an eye is outside the picture" if len(faces.boxes) else "no face"
            )
        areas = faces.boxes[:, 2] * faces.boxes[:, 3] * faces.whole
        if np.count_nonzero(areas * _DOMINANT_AREA > areas.max()) > 1:
            raise UnusablePicture(
                f"{np.count_nonzero(areas)} faces, and none is clearly the largest"
            )
        return faces.points[[areas.argmax()]]


def _best_score(boxes: np.ndarray) -> float:
    return float(boxes[0, SCORE]) if len(boxes) else 0


def turned(grey: np.ndarray, turns: int) -> np.ndarray:
    """By one to three quarter turns clockwise."""
    return cv2.rotate(grey, _CLOCKWISE[turns])


def load_finder(cascade: str | None = None, aligner: str | None = None) -> FaceFinder:
    """The shipped models, or those in the given files, which are read again when they change."""
    changed = [
        os.path.getmtime(path) for path in (cascade, aligner) if path and os.path.exists(path)
    ]
    return _load_finder(cascade, aligner, tuple(changed))


@lru_cache(maxsize=8)
@reading_a_model()
def _load_finder(cascade: str | None, aligner: str | None, _: tuple[float, ...]) -> FaceFinder:
    return FaceFinder(
        Cascade.load(cascade or FACE_CASCADE), Aligner.load(aligner or SHIPPED_ALIGNER), not cascade
    )
