"""Hides the faces in one photo."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from cascades.cascade import SMALLEST_SIZE
from cascades.detection import Detection, Grades
from cascades.grouping import SCORE, group
from cascades.patches import Pyramid
from stream.core.results import Box, Face
from stream.faces.finder import UPRIGHT_SCORE, Upright, turned
from stream.media.photos import colour_profile, encoded, read_colour
from stream.outputs.covers import cover_faces
from stream.outputs.hiding import Doubt, Policy, with_leeway
from stream.redaction.copies import Copy
from stream.redaction.doubts import Unsure, picture_about

_SAME_FACE = 0.4
"""The overlap from which two boxes are on one face."""
_LEANING_DEGREES = 35
"""The cascade sees heads that lean about this far, so turning the photo doubles its reach."""
_LEANING_SIZE = 32
"""The smallest leaning face that is looked for."""
_Scan = Callable[[np.ndarray, float, float], np.ndarray]


def redact_photo(
    copy: Copy, policy: Policy, identify: Callable[[np.ndarray], list[Face]]
) -> tuple[bytes, list[Unsure]]:
    rgb, grades = read_colour(copy.original), policy.detector.grades
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    shown = [Detection(*face.box, 0) for face in identify(grey) if policy.shows(face.name)]
    found = [
        each
        for each in _all_that_may_be_faces(grey, policy)
        if all(each.overlap(face)[0] < _SAME_FACE for face in shown)
    ]
    cover_faces([rgb], [with_leeway(each) for each in found if each.score >= grades.glimpsed])
    faint = [Box.of(each) for each in found if each.score < grades.glimpsed]
    doubts = [
        Unsure(str(copy.path), Doubt.FAINT.value, box, picture=picture_about(rgb, box))
        for box in faint
    ]
    return encoded(rgb, copy.path.suffix, colour_profile(copy.original)), doubts


def _on_its_side(grey: np.ndarray, turns: int, scan: _Scan, grades: Grades) -> np.ndarray:
    """If a sure face shows that the photo lies that way, all of it is scanned as carefully."""
    view = turned(grey, turns)
    boxes = scan(view, _LEANING_SIZE, grades.likely)
    if (boxes[:, SCORE] >= UPRIGHT_SCORE).any():
        boxes = scan(view, SMALLEST_SIZE, grades.holding)
    return Upright(Pyramid(view), boxes, turns).boxes_as_given()


def _all_that_may_be_faces(grey: np.ndarray, policy: Policy) -> list[Detection]:
    """A photo has no other frames to go by, so it is also scanned mirrored, and turned."""
    (height, width), grades = grey.shape, policy.detector.grades

    def scan(picture: np.ndarray, min_size: float, threshold: float) -> np.ndarray:
        return policy.detector.detect(Pyramid(picture), min_size, threshold, None, np.inf)

    rows = [scan(view, SMALLEST_SIZE, grades.holding) for view in (grey, grey[:, ::-1])]
    rows[1][:, 0] = width - rows[1][:, 0] - rows[1][:, 2]
    for degrees in (-_LEANING_DEGREES, _LEANING_DEGREES):
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        size = np.ceil(np.abs(turn[:, :2]) @ (width, height)).astype(int)
        turn[:, 2] += (size - (width, height)) / 2
        boxes = scan(cv2.warpAffine(grey, turn, tuple(size)), _LEANING_SIZE, grades.likely)
        centres = (boxes[:, :2] + boxes[:, 2:4] / 2 - turn[:, 2]) @ turn[:, :2]
        boxes[:, :2] = centres - boxes[:, 2:4] / 2
        rows.append(boxes)
    rows += [_on_its_side(grey, turns, scan, grades) for turns in (1, 2, 3)]
    return Detection.from_rows(group(np.concatenate(rows), _SAME_FACE))
