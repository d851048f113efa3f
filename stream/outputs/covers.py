"""Covers faces, straight on a picture's planes."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from cascades.detection import Detection
from stream.core.results import Box, Face

_BESIDE = 0.12
"""A cover's margin on each side of the box, in box widths: enough for the cheeks."""
_ABOVE = 0.32
"""For the forehead."""
_BELOW = 0.2
"""For the chin."""
_CELLS = 4
"""So few averages across a face that nobody can be recognised."""
_LEVEL_STEP = 4
"""Averages are rounded, so that they cannot be solved for the pixels."""
_MOSTLY = 0.3
"""A face with more than this share under a neighbour's cover counts as hidden."""


def cover_of(box: Box) -> Box:
    x, y, w, h = box
    return Box(x - _BESIDE * w, y - _ABOVE * h, (1 + 2 * _BESIDE) * w, (1 + _ABOVE + _BELOW) * h)


def cover_faces(
    planes: Sequence[np.ndarray], hidden: Sequence[Box], shown: Sequence[Face] = ()
) -> list[Face]:
    """Blends each hidden face from a few averages, and returns the shown ones that are clear.

    Planes after the first may be smaller than the picture.
    """
    covers = list(map(cover_of, hidden))
    for plane in planes:
        scale = len(plane) / len(planes[0])
        for x, y, w, h in np.reshape(covers, (-1, 4)) * scale:
            left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x + w, y + h))
            if (region := plane[top:bottom, left:right]).size:
                _blend(region, w / _CELLS)
    return [face for face in shown if not any(_is_under(face.box, each) for each in covers)]


def _blend(region: np.ndarray, cell: float) -> None:
    size = region.shape[1::-1]
    cells = [min(max(round(side / cell), 1), side) for side in size]
    averages = cv2.resize(region, cells, interpolation=cv2.INTER_AREA)
    levels = (averages / _LEVEL_STEP).round() * _LEVEL_STEP
    region[:] = cv2.resize(levels.clip(0, 255).astype(np.uint8), size)


def _is_under(box: Box, cover: Box) -> bool:
    of_smaller = Detection(*box, 0).overlap(Detection(*cover, 0))[1]
    return of_smaller * min(cover.w * cover.h, box.w * box.h) > _MOSTLY * box.w * box.h
