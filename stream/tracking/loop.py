"""The frame loop. It is handed frames, so a source, a runner or any program can drive it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from time import monotonic, perf_counter
from uuid import uuid4

from cascades.patches import Pyramid
from stream.core.clocks import Clock
from stream.core.results import Face, Frame, FrameResult
from stream.core.settings import Settings
from stream.faces.finder import load_finder
from stream.faces.naming import Namer
from stream.faces.recogniser import Embedder
from stream.tracking.looker import Looker
from stream.tracking.tracks import WHOLE_VIEW, Track, Tracker, View
from stream.tracking.visits import Visits

_ANY_TIME = nullcontext()


class FrameLoop:
    def __init__(
        self,
        source_name: str,
        embed: Embedder,
        namer: Callable[[], Namer],
        settings: Settings,
        seed: str = "",
        wide_crops: int = 0,
        view: View = WHOLE_VIEW,
    ) -> None:
        """`namer` is asked at every frame. Runs with the same `seed` give the same visit ids."""
        self._name, self._namer, self._zone = source_name, namer, settings.zone
        finder = load_finder(settings.cascade, settings.aligner)
        self._looker = Looker(finder, embed, wide_crops)
        self._tracker = Tracker(finder.cascade, settings.min_size, settings.scan_interval_s, view)
        self.visits = Visits(source_name, namer(), seed or uuid4().hex, settings.rate)
        self.frames = 0
        self.seconds = dict.fromkeys(("read", "detect", "recognise", "output"), 0.0)

    def update(self, frame: Frame) -> FrameResult:
        """Frames must come in the order of their times."""
        started, now, visits = perf_counter(), frame.time_s, self.visits
        if (namer := self._namer()) is not visits.register.namer:
            visits.register.change_namer(namer)
        events, pyramid = visits.events(now), Pyramid(frame.grey)
        visible = self._tracker.update(pyramid, now)
        detected = perf_counter()
        if any(track.is_new for track in visible):
            began = frame.clock and frame.clock - timedelta(seconds=now)
            visits.clock = Clock(began, self._zone) if began else None
        self._looker.show(frame, pyramid)
        faces = visits.update(self._tracker.tracks, self._looker, now)
        events += visits.events(now)
        self.frames += 1
        self.seconds["detect"] += detected - started
        self.seconds["recognise"] += perf_counter() - detected
        earlier, settled_s = _traced_back(visible, faces), visits.settled_before(now)
        return FrameResult(self._name, frame, faces, events, earlier, settled_s)

    def finish(self) -> FrameResult:
        """The departures of everyone who is still there."""
        return FrameResult(self._name, None, [], self.visits.events(math.inf), settled_s=math.inf)

    def over(
        self, frames: Iterable[Frame | None], turn: AbstractContextManager[object] = _ANY_TIME
    ) -> Iterator[FrameResult]:
        """A result for each frame, or each None of a silent source, and then the last one.

        A frame is worked on only within `turn`.
        """
        now, last_frame_at, asked = 0.0, monotonic(), perf_counter()
        for frame in frames:
            if frame is None:
                events = self.visits.events(now + monotonic() - last_frame_at)
                yield FrameResult(self._name, None, [], events)
            else:
                now, last_frame_at = frame.time_s, monotonic()
                self.seconds["read"] += perf_counter() - asked
                with turn:
                    result, handed = self.update(frame), perf_counter()
                yield result
                self.seconds["output"] += perf_counter() - handed
            asked = perf_counter()
        yield self.finish()


def _traced_back(tracks: list[Track], faces: list[Face]) -> list[tuple[float, Face]]:
    """Takes from new tracks the boxes of their earlier frames."""
    earlier = []
    for track, face in zip(tracks, faces, strict=True):
        while track.traced_back:
            time_s, box = track.traced_back.pop()
            earlier.append((time_s, Face(box, track=face.track)))
    return earlier
