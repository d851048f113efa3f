"""The labelled video of one source."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack

from stream.core.stopping import Grace, Stopper
from stream.media.frame import DecodedFrame
from stream.media.sources import Source
from stream.media.writer import VideoWriter, check_destination
from stream.outputs.hiding import Policy
from stream.outputs.painter import Painter
from stream.outputs.sink import Sink, Step
from stream.tracking.footage import open_again

_GRACE_S = 2.0
"""How long a recording's video may go on catching up, once the user has asked to stop."""


class LabelledVideo(Sink):
    """A recording is decoded a second time, so that hindsight needs no pictures in memory."""

    backlog = 8
    must_be_whole = False
    wants_settled_frames = True

    def __init__(self, path: str, overwrite: bool, blur: Policy | None, stopper: Stopper) -> None:
        check_destination(path, overwrite)
        self._path, self._overwrite = path, overwrite
        self._blur, self._painter, self._resources = blur, Painter(None), ExitStack()
        self._writer: VideoWriter | None = None
        self._second_reading: Iterator[DecodedFrame | None] = iter(())
        self._grace = Grace(stopper, _GRACE_S)

    def __str__(self) -> str:
        return self._path

    def part_of(self, step: Step) -> Step | None:
        return step if step.settled or step.is_last else None

    def write(self, step: Step) -> None:
        assert step.source
        writer = self._writer or self._begin(step.source)
        for settled in step.settled:
            if self._grace.is_over():
                return
            frame = step.result.frame if step.is_live else next(self._second_reading, None)
            if isinstance(frame, DecodedFrame):
                for painted in self._painter.paint(frame, settled.faces):
                    writer.write(*painted)
        if step.is_last:
            for painted in self._painter.finish():
                if self._grace.is_over():
                    return
                writer.write(*painted)
            if step.source.is_finished:
                next(self._second_reading, None)  # Reaching the end lets the sound run to its own.

    def close(self) -> None:
        self._resources.close()

    def _begin(self, source: Source) -> VideoWriter:
        self._painter = Painter(self._blur, has_hindsight=not source.is_live)
        if not source.is_live:
            source = self._resources.enter_context(open_again(source))
            self._second_reading = iter(source)
        writer = VideoWriter(self._path, source, overwrite=self._overwrite)
        self._writer = self._resources.enter_context(writer)
        return writer
