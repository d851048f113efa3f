"""Writes a recording's frames CSV and labelled video with hindsight, behind the frame loop."""

from __future__ import annotations

from collections.abc import Callable
from time import monotonic

from stream.hindsight import Hindsight
from stream.outputs.tables import FramesCsv
from stream.results import FrameResult
from stream.running.stopping import Stopper
from stream.video.source import Source

_GRACE_S = 2.0
"""How long the video may go on catching up, once the user has asked to stop."""


class Replay:
    """The video's pictures come from a second reading, so that none has to be held in memory."""

    def __init__(
        self,
        table: FramesCsv | None,
        video: tuple[Source, Callable[[FrameResult], None]] | None,
        stopper: Stopper,
    ) -> None:
        """`video` is the recording, opened again, and what draws and writes a frame."""
        self._table, self._stopper = table, stopper
        self._pictures, self._film = (iter(video[0]), video[1]) if video else (iter(()), None)
        self._hindsight, self._deadline = Hindsight(), float("inf")

    def write(self, result: FrameResult) -> None:
        self._hindsight.add(result)
        for number, time_s, faces, glimpses in self._hindsight.settled():
            if self._table:
                self._table.write_faces(result.source, number, time_s, faces)
            if self._film and not self._is_out_of_time():
                frame = next(self._pictures, None)
                self._film(FrameResult(result.source, frame, faces, [], glimpses))
        if result.frame is None and not self._stopper.requested:
            next(self._pictures, None)  # Reaching the end lets the sound run to its own.

    def _is_out_of_time(self) -> bool:
        if self._stopper.requested:
            self._deadline = min(self._deadline, monotonic() + _GRACE_S)
        return monotonic() > self._deadline
