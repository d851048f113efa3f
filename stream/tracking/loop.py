"""The frame loop. It is handed frames, so a source, a runner or any program can drive it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from time import monotonic, perf_counter
from uuid import uuid4

from cascades.detection import Detection
from cascades.patches import Pyramid
from stream.core.results import Box, Face, Frame, FrameResult
from stream.core.settings import Settings
from stream.faces.finder import load_finder
from stream.faces.naming import Namer
from stream.faces.recogniser import Embedder
from stream.tracking.looker import Looker
from stream.tracking.tracks import Track, Tracker
from stream.tracking.visits import Visits

_GLIMPSE_SIZE = 20
"""The smallest face that is hidden. Nobody can be recognised from fewer pixels."""


class FrameLoop:
    def __init__(
        self,
        source_name: str,
        embed: Embedder,
        namer: Callable[[], Namer],
        settings: Settings,
        seed: str = "",
        cuts_wide_crops: bool = False,
    ) -> None:
        """`namer` is asked at every frame. Runs with the same `seed` give the same visit ids."""
        self._name, self._namer, self._settings = source_name, namer, settings
        finder = load_finder(settings.cascade, settings.aligner)
        self._cascade, self._looker = finder.cascade, Looker(finder, embed, cuts_wide_crops)
        interval_s = 0 if settings.thorough else settings.scan_interval_s
        self._tracker = Tracker(finder.cascade, settings.min_size, interval_s)
        self.visits = Visits(source_name, namer(), seed or uuid4().hex)
        self.frames = 0
        self.seconds = dict.fromkeys(("read", "detect", "recognise", "output"), 0.0)

    def update(self, frame: Frame) -> FrameResult:
        """Frames must come in the order of their times."""
        started, now, visits = perf_counter(), frame.time_s, self.visits
        if (namer := self._namer()) is not visits.register.namer:
            visits.register.change_namer(namer)
        events, pyramid = visits.events(now), Pyramid(frame.grey)
        visible = self._tracker.update(pyramid, now)
        glimpses = self._glimpses(pyramid) if self._settings.thorough else ()
        detected = perf_counter()
        if any(track.is_new for track in visible):
            visits.clock = frame.clock and frame.clock - timedelta(seconds=now)
        self._looker.show(frame, pyramid)
        faces = visits.update(self._tracker.tracks, self._looker, now)
        events += visits.events(now)
        self.frames += 1
        self.seconds["detect"] += detected - started
        self.seconds["recognise"] += perf_counter() - detected
        earlier, settled_s = _traced_back(visible, faces), visits.settled_before(now)
        return FrameResult(self._name, frame, faces, events, glimpses, earlier, settled_s)

    def finish(self) -> FrameResult:
        """The departures of everyone who is still there."""
        return FrameResult(self._name, None, [], self.visits.events(math.inf), settled_s=math.inf)

    def over(self, frames: Iterable[Frame | None]) -> Iterator[FrameResult]:
        """A result for each frame, or each None of a silent source, and then the last one."""
        now, last_frame_at, asked = 0.0, monotonic(), perf_counter()
        for frame in frames:
            if frame is None:
                events = self.visits.events(now + monotonic() - last_frame_at)
                yield FrameResult(self._name, None, [], events)
            else:
                now, last_frame_at = frame.time_s, monotonic()
                self.seconds["read"] += perf_counter() - asked
                result, handed = self.update(frame), perf_counter()
                yield result
                self.seconds["output"] += perf_counter() - handed
            asked = perf_counter()
        yield self.finish()

    def _glimpses(self, pyramid: Pyramid) -> list[Box]:
        min_size = min(self._settings.min_size, _GLIMPSE_SIZE)
        rows = self._cascade.detect(pyramid, min_size, self._cascade.grades.glimpsed)
        return list(map(Box.of, Detection.from_rows(rows)))


def _traced_back(tracks: list[Track], faces: list[Face]) -> list[tuple[float, Face]]:
    """Takes from new tracks the boxes of their earlier frames."""
    earlier = []
    for track, face in zip(tracks, faces, strict=True):
        while track.traced_back:
            time_s, box = track.traced_back.pop()
            earlier.append((time_s, Face(box, track=face.track)))
    return earlier
