"""Moves a trail on by one frame, forwards or backwards."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from cascades.cascade import THRESHOLD
from cascades.detection import Detection
from cascades.patches import Pyramid
from stream.tracking.tracks import Detector

_LONGEST_GUESS_S = 0.4
"""How long a head is followed by its pixels alone. After that it may be a hand or a wall."""
_WEAK_PULL = 0.2
"""How far a weak detection moves the box from where the head's pixels have gone."""
_LEAST_SIZE = 8
"""A smaller face is a few blurred pixels."""
_PATTERN = 24
"""The side of the picture of a head that is looked for, in an area twice as wide."""
_LEAST_MATCH = 0.7
"""The correlation under which the head has gone."""


class Step(NamedTuple):
    box: Detection
    seen_s: float
    """When the detector last saw a face there."""
    velocity: complex = 0j
    """Pixels a frame, across and down."""

    def is_at_edge(self, pyramid: Pyramid) -> bool:
        x, y, w, h, _ = self.box
        return min(x, y, pyramid.width - x - w, pyramid.height - y - h) < 0


def step_on(
    detector: Detector, step: Step, here: Pyramid, there: Pyramid, time_s: float, may_guess: bool
) -> Step | None:
    """By the detector, or else by the head's pixels, or else, at the edge, by its momentum."""

    def face_near(box: Detection) -> Step | None:
        (found,) = Detection.from_rows(detector.rescore(there, np.array([box])))
        least = detector.grades.faint if may_guess else detector.grades.holding
        if found.score < least or found.w < _LEAST_SIZE:
            return None
        return Step(found, time_s, (step.velocity + _centre(found) - _centre(step.box)) / 2)

    face = face_near(_moved(step.box, step.velocity))
    if not may_guess or (face and face.box.score >= THRESHOLD):
        return face
    pattern = _inner_part(step.box, here) if step.is_at_edge(here) else step.box
    shift = _shift_of_pixels(pattern, _moved(pattern, step.velocity), here, there)
    if shift is not None:
        followed = _moved(step.box, shift)
        face = face or face_near(followed)
        if face and face.box.score < THRESHOLD:  # Such a fit wanders off the face, step by step.
            mixed = (1 - _WEAK_PULL) * np.array(followed) + _WEAK_PULL * np.array(face.box)
            return Step(
                Detection._make(mixed.tolist())._replace(score=face.box.score), time_s, shift
            )
    if face:
        return face
    if step.is_at_edge(here) and (shift is None or abs(shift) < abs(step.velocity) / 2):
        shift = step.velocity
    if shift is None or abs(time_s - step.seen_s) > _LONGEST_GUESS_S:
        return None
    return Step(_moved(step.box, shift), step.seen_s, (step.velocity + shift) / 2)


def _inner_part(box: Detection, pyramid: Pyramid) -> Detection:
    """Furthest from the edge, whose repeated pixels would hold a match back."""
    x = min(max((pyramid.width - box.w / 2) / 2, box.x), box.x + box.w / 2)
    y = min(max((pyramid.height - box.h / 2) / 2, box.y), box.y + box.h / 2)
    return Detection(x, y, box.w / 2, box.h / 2, 0.0)


def _shift_of_pixels(
    box: Detection, expected: Detection, here: Pyramid, there: Pyramid
) -> complex | None:
    head = here.upright(np.array([box]), 1.0, (_PATTERN, _PATTERN))[0]
    around = there.upright(np.array([expected]), 2.0, (2 * _PATTERN, 2 * _PATTERN))[0]
    _, match, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(around, head, cv2.TM_CCOEFF_NORMED))
    if match < _LEAST_MATCH:
        return None
    off_centre = complex((x / _PATTERN - 0.5) * box.w, (y / _PATTERN - 0.5) * box.h)
    return _centre(expected) - _centre(box) + off_centre


def _centre(box: Detection) -> complex:
    return complex(box.x + box.w / 2, box.y + box.h / 2)


def _moved(box: Detection, shift: complex) -> Detection:
    return Detection(box.x + shift.real, box.y + shift.imag, box.w, box.h, 0.0)
