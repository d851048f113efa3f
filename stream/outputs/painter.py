"""Draws a frame's faces on it, and hides those that `--blur` asks for."""

from __future__ import annotations

from collections.abc import Iterator

from stream.core.results import Face
from stream.media.canvas import Canvas
from stream.media.frame import DecodedFrame
from stream.outputs.covers import cover_faces
from stream.outputs.hiding import Hider, Hiding, Policy
from stream.outputs.overlay import draw_faces

Painted = Iterator[tuple[DecodedFrame, Canvas]]


class Painter:
    """For the frames of one source, in order. Only with hindsight does it hold any back."""

    def __init__(self, blur: Policy | None, has_hindsight: bool = False) -> None:
        self._hider = Hider[DecodedFrame](blur, has_hindsight) if blur else None

    def paint(self, frame: DecodedFrame, faces: list[Face]) -> Painted:
        ready = self._hider.add(frame, faces) if self._hider else [(frame, Hiding([], faces, []))]
        return (_painted(*each) for each in ready)

    def finish(self) -> Painted:
        return (_painted(*each) for each in (self._hider.finish() if self._hider else ()))


def _painted(frame: DecodedFrame, hiding: Hiding) -> tuple[DecodedFrame, Canvas]:
    canvas = frame.canvas()
    draw_faces(canvas, cover_faces([canvas.y, canvas.u, canvas.v], hiding.hidden, hiding.shown))
    return frame, canvas
