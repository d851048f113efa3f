"""Draws results, for the labelled video and the window. With neither, no colour is touched."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack

from stream.gallery import Gallery
from stream.outputs.hiding import Hider
from stream.outputs.overlay import draw_faces, hide_faces
from stream.outputs.window import has_display
from stream.results import FrameResult, Likeness
from stream.running.job import Job
from stream.running.screen import Screen
from stream.running.stopping import Stopper
from stream.video.canvas import Canvas
from stream.video.frame import Frame
from stream.video.sources import Source, open_source
from stream.video.writer import VideoWriter


class Pictures:
    def __init__(
        self,
        job: Job,
        gallery: Gallery,
        likeness: Callable[[str], Likeness | None],
        stopper: Stopper,
    ) -> None:
        self._job = job
        self._screen = Screen(gallery, likeness, stopper) if job.window and has_display() else None
        self._writer: VideoWriter | None = None
        self._hiders: dict[tuple[str, bool], Hider] = {}
        self.second_reading: Source | None = None
        """Of a recording, whose labelled video is written through `film` with hindsight."""

    def open(self, stack: ExitStack, first: Source | str) -> None:
        if self._job.output and isinstance(first, Source):
            if not first.is_live:
                first = stack.enter_context(open_source(first.address.spec, quiet=True))
                self.second_reading = first
            writer = VideoWriter(self._job.output, first, overwrite=self._job.overwrite)
            self._writer = stack.enter_context(writer)
        if self._screen:
            stack.enter_context(self._screen)

    def write(self, result: FrameResult, is_live: bool) -> None:
        writer = self._writer if is_live else None
        if result.frame and (writer or self._screen):
            canvas = self._drawn(result, result.frame, with_hindsight=False)
            if self._screen:
                self._screen.show(result, canvas.colour(), is_live)
            if writer:
                writer.write(result.frame, canvas)
        if self._screen:
            self._screen.obey_keys()

    def film(self, result: FrameResult) -> None:
        if result.frame and self._writer:
            self._writer.write(result.frame, self._drawn(result, result.frame, with_hindsight=True))

    def _drawn(self, result: FrameResult, frame: Frame, with_hindsight: bool) -> Canvas:
        canvas = frame.canvas()
        if self._job.blur:
            hider = self._hiders.setdefault((result.source, with_hindsight), Hider(self._job.blur))
            hide_faces(canvas, *hider.boxes(result, frame.time_s))
        draw_faces(canvas, result.faces)
        return canvas
