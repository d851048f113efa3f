"""Labels and hides faces, straight on a canvas's YUV planes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from stream.core.results import Box, Face, is_stranger
from stream.outputs.lettering import render_text

if TYPE_CHECKING:
    from stream.media.canvas import Canvas

Yuv = tuple[int, int, int]

NAMED: Yuv = (170, 114, 74)  # green
STRANGER: Yuv = (178, 62, 168)  # amber
_INK_LUMA = 24
_PLANE_STEPS = (1, 2, 2)

_HIDING_MARGIN = 0.4
"""In face widths: enough for the hair and the chin."""
_HIDING_CELLS = 5
"""So few averages across a face that nobody can be recognised."""
_HIDING_LEVEL_STEP = 4
"""Averages are rounded, so that they cannot be solved for the pixels."""


def draw_faces(canvas: Canvas, faces: list[Face]) -> None:
    scale = math.sqrt(canvas.width * canvas.height)
    line = max(2, _even(scale / 360))
    text_size = max(11, round(scale / 36))
    labels = []
    for face in faces:
        x, y, w, h = face.box
        left, top, right, bottom = (_even(edge) for edge in (x, y, x + w, y + h))
        if right <= 0 or bottom <= 0 or left >= canvas.width or top >= canvas.height:
            continue
        colour = STRANGER if is_stranger(face.name) else NAMED
        _fill(canvas, left - line, top - line, right + line, top, colour)
        _fill(canvas, left - line, bottom, right + line, bottom + line, colour)
        _fill(canvas, left - line, top, left, bottom, colour)
        _fill(canvas, right, top, right + line, bottom, colour)
        label = _label(face.name, text_size, colour[0])
        above = top - label.shape[0]
        labels.append((label, left - line, above if above >= 0 else bottom, colour))
    for label, x, y, colour in labels:  # last, so that no box is drawn across a name
        _place_label(canvas, label, x, y, colour)


def hide_faces(canvas: Canvas, boxes: list[Box], spared: Sequence[Box] = ()) -> None:
    """Replace each face, with its hair and chin, by a blend of a few average colours."""
    kept = [
        (region, region.copy())
        for x, y, w, h in spared
        for region in _regions(canvas, *(_even(edge) for edge in (x, y, x + w, y + h)))
    ]
    for x, y, w, h in boxes:
        margin = _HIDING_MARGIN * max(w, h) + 2
        edges = [_even(edge) for edge in (x - margin, y - margin, x + w + margin, y + h + margin)]
        cell = (max(w, h) + 2 * margin) / _HIDING_CELLS
        for region, step in zip(_regions(canvas, *edges), _PLANE_STEPS, strict=True):
            if region.size:
                size = region.shape[::-1]
                cells = [max(1, round(side * step / cell)) for side in size]
                averages = cv2.resize(region, cells, interpolation=cv2.INTER_AREA)
                levels = (averages / _HIDING_LEVEL_STEP).round() * _HIDING_LEVEL_STEP
                region[:] = cv2.resize(levels.clip(0, 255).astype(np.uint8), size)
    for region, pixels in kept:
        region[:] = pixels


def _even(value: float) -> int:
    """One colour sample covers two pixels each way, so only even edges are crisp."""
    return 2 * round(value / 2)


def _regions(
    canvas: Canvas, left: int, top: int, right: int, bottom: int
) -> list[NDArray[np.uint8]]:
    left, top, right, bottom = max(left, 0), max(top, 0), max(right, 0), max(bottom, 0)
    colour = np.s_[top // 2 : bottom // 2, left // 2 : right // 2]
    return [canvas.y[top:bottom, left:right], canvas.u[colour], canvas.v[colour]]


def _fill(canvas: Canvas, left: int, top: int, right: int, bottom: int, colour: Yuv) -> None:
    for region, value in zip(_regions(canvas, left, top, right, bottom), colour, strict=True):
        region.fill(value)


@lru_cache(maxsize=256)
def _label(name: str, size: int, plate_luma: int) -> NDArray[np.uint8]:
    ink = render_text(name, size) / 255
    return (plate_luma + ink * (_INK_LUMA - plate_luma)).round().astype(np.uint8)


def _place_label(canvas: Canvas, label: NDArray[np.uint8], x: int, y: int, colour: Yuv) -> None:
    canvas_height, canvas_width = canvas.y.shape
    label = label[:canvas_height, :canvas_width]
    height, width = label.shape
    x, y = min(max(x, 0), canvas_width - width), min(max(y, 0), canvas_height - height)
    _fill(canvas, x, y, x + width, y + height, colour)
    canvas.y[y : y + height, x : x + width] = label
