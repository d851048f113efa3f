"""The frame loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from datetime import timedelta
from time import monotonic, perf_counter
from uuid import uuid4

import numpy as np

from cascades.patches import Pyramid
from stream.faces.crops import cut_crops, sharpness
from stream.faces.finder import load_finder
from stream.faces.naming import Namer
from stream.faces.recogniser import Embedder
from stream.results import Box, Face, FrameResult
from stream.settings import Settings
from stream.stay import Link, Look
from stream.tracks import Moment, Track, Tracker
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
        self.source, self._embed, self._namer, self._settings = source, embed, namer, settings
        self._finder = finder = load_finder(settings.cascade, settings.aligner)
        self.visits = Visits(source.name, namer(), 1 / source.frame_rate, seed or uuid4().hex)
        self.frames = 0
        self.seconds = dict.fromkeys(("read", "detect", "recognise", "output"), 0.0)
        interval_s = 0 if settings.thorough else settings.scan_interval_s
        self._tracker = Tracker(finder.cascade, settings.min_size, interval_s)
        self._previous: tuple[float, Pyramid] | None = None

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
            if wanted := [track for track in visible if visits.needs_look(track, now)]:
                visits.clock = frame.clock and frame.clock - timedelta(seconds=now)
                self._look(pyramid, wanted)
            faces = visits.update(tracker.tracks, visible, now)
            self._previous = now, pyramid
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

    def _look(self, pyramid: Pyramid, tracks: list[Track]) -> None:
        places = [(track.moment, _link(track), track.box) for track in tracks]
        for track, look in zip(tracks, self._looks(pyramid, places), strict=True):
            if self.visits.needs_look_back(track, look):
                self._look_back(track)
            self.visits.look_at(track, track.moment, look)
            track.mark_checked()

    def _look_back(self, track: Track) -> None:
        if self._previous and self._previous[0] == track.previous_s:
            at = Moment(track.previous_s, track.frames - 1)
            (look,) = self._looks(self._previous[1], [(at, Link.FOLLOWED, track.previous_box)])
            if look:
                self.visits.look_at(track, at, look)

    def _looks(
        self, pyramid: Pyramid, places: list[tuple[Moment, Link, np.ndarray]]
    ) -> list[Look | None]:
        faces = self._finder.align(pyramid, np.array([box for *_, box in places]))
        crops = cut_crops(pyramid, faces.points)
        embeddings = self._embed(crops) * self._finder.finds_faces
        qualities = (faces.quality * sharpness(crops)).tolist()
        return [
            Look(at, link, qualities[index], crops[index], embeddings[index], Box(*box[:4].tolist()))
            if faces.whole[index]
            else None
            for index, (at, link, box) in enumerate(places)
        ]

    def _glimpses(self, pyramid: Pyramid) -> list[Box]:
        min_size = min(self._settings.min_size, _GLIMPSE_SIZE)
        boxes = self._finder.cascade.detect(pyramid, min_size, _GLIMPSE_SCORE)
        return [Box(*box[:4]) for box in boxes.tolist()]


def _link(track: Track) -> Link:
    return Link.SUSPECT if track.suspect else Link.JOLTED if track.jolted else Link.FOLLOWED


def _traced_back(tracks: list[Track], faces: list[Face]) -> list[tuple[float, Face]]:
    """Takes from new tracks the boxes of their earlier frames."""
    earlier = []
    for track, face in zip(tracks, faces, strict=True):
        while track.traced_back:
            time_s, box = track.traced_back.pop()
            earlier.append((time_s, Face(box, track=face.track)))
    return earlier
