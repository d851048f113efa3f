"""Draws a frame's faces on it, and hides those that `--blur` asks for."""

from __future__ import annotations

from collections.abc import Sequence

from stream.core.results import Box, Face
from stream.media.canvas import Canvas
from stream.media.frame import DecodedFrame
from stream.outputs.hiding import Blur, Hider
from stream.outputs.overlay import draw_faces, hide_faces


class Painter:
    """For the frames of one source, in order."""

    def __init__(self, blur: Blur | None) -> None:
        self._hider = Hider(blur) if blur else None

    def paint(self, frame: DecodedFrame, faces: list[Face], glimpses: Sequence[Box]) -> Canvas:
        canvas = frame.canvas()
        if self._hider:
            hide_faces(canvas, *self._hider.boxes(faces, glimpses, frame.time_s))
        draw_faces(canvas, faces)
        return canvas
