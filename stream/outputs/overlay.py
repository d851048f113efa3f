"""Labels faces, straight on a canvas's YUV planes."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from stream.core.results import Face, is_stranger
from stream.outputs.lettering import render_text

if TYPE_CHECKING:
    from stream.media.canvas import Canvas

Yuv = tuple[int, int, int]

NAMED: Yuv = (170, 114, 74)  # green
STRANGER: Yuv = (178, 62, 168)  # amber
_INK_LUMA = 24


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
