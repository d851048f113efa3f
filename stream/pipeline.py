"""The frame loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from datetime import timedelta
from time import monotonic, perf_counter
from uuid import uuid4

from cascades.patches import Pyramid
from stream.faces.finder import load_finder
from stream.faces.naming import Namer
from stream.faces.recogniser import Embedder
from stream.looker import Looker
from stream.results import Box, Face, FrameResult
from stream.settings import Settings
from stream.tracks import Track, Tracker
from stream.video.source import Source
from stream.visits import Visits

_GLIMPSE_SIZE, _GLIMPSE_SCORE = 20, 0.4


class Pipeline:
    """Iterating gives a result for each frame, and a last one with the remaining departures."""

    def __init__(
        self,
        source: Source,
        embed: Embedder,
        namer: Callable[[], Namer],
        settings: Settings,
        seed: str = "",
    ) -> None:
        """`namer` is asked at every frame. Runs with the same `seed` give the same visit ids."""
        self.source, self._namer, self._settings = source, namer, settings
        self._finder = finder = load_finder(settings.cascade, settings.aligner)
        self.visits = Visits(source.name, namer(), 1 / source.frame_rate, seed or uuid4().hex)
        self.frames = 0
        self.seconds = dict.fromkeys(("read", "detect", "recognise", "output"), 0.0)
        interval_s = 0 if settings.thorough else settings.scan_interval_s
        self._tracker = Tracker(finder.cascade, settings.min_size, interval_s)
        self._looker = Looker(finder, embed)

    def __iter__(self) -> Iterator[FrameResult]:
        name, visits, tracker, seconds = self.source.name, self.visits, self._tracker, self.seconds
        now, last_frame_at, asked = 0.0, monotonic(), perf_counter()
        for frame in self.source:
            if frame is None:
                yield FrameResult(name, None, [], visits.events(now + monotonic() - last_frame_at))
                asked = perf_counter()
                continue
            now, last_frame_at, decoded = frame.time_s, monotonic(), perf_counter()
            if (namer := self._namer()) is not visits.register.namer:
                visits.register.change_namer(namer)
            events, pyramid = visits.events(now), Pyramid(frame.grey)
            visible = tracker.update(pyramid, now)
            glimpses = self._glimpses(pyramid) if self._settings.thorough else ()
            detected = perf_counter()
            if self.frames == 0 or self.source.is_live:
                visits.clock = frame.clock and frame.clock - timedelta(seconds=now)
            self._looker.show(pyramid, now)
            faces = visits.update(tracker.tracks, self._looker, now)
            self.frames += 1
            seconds["read"] += decoded - asked
            seconds["detect"] += detected - decoded
            seconds["recognise"] += (recognised := perf_counter()) - detected
            events += visits.events(now)
            earlier = _traced_back(visible, faces)
            yield FrameResult(
                name, frame, faces, events, glimpses, earlier, visits.settled_before(now)
            )
            seconds["output"] += (asked := perf_counter()) - recognised
        yield FrameResult(name, None, [], visits.events(math.inf), settled_s=math.inf)

    def _glimpses(self, pyramid: Pyramid) -> list[Box]:
        min_size = min(self._settings.min_size, _GLIMPSE_SIZE)
        boxes = self._finder.cascade.detect(pyramid, min_size, _GLIMPSE_SCORE)
        return [Box(*box[:4]) for box in boxes.tolist()]


def _traced_back(tracks: list[Track], faces: list[Face]) -> list[tuple[float, Face]]:
    """Takes from new tracks the boxes of their earlier frames."""
    earlier = []
    for track, face in zip(tracks, faces, strict=True):
        while track.traced_back:
            time_s, box = track.traced_back.pop()
            earlier.append((time_s, Face(box, track=face.track)))
    return earlier
