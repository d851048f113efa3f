"""Holds a recording's faces back until their visits have ended, and gives them the final names."""

from __future__ import annotations

from array import array
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from stream.core.results import Box, Face, FrameResult, Span, Visit

_NUMBERS_A_BOX = 5
"""The track's number, x, y, w and h."""


class SettledFrame(NamedTuple):
    number: int
    time_s: float
    faces: list[Face]


class Hindsight:
    """Keeps no pixels, and about 150 bytes for each frame of the longest visit."""

    def __init__(self, is_live: bool = False) -> None:
        """A live source cannot wait, so its frames settle at once, as they are."""
        self._is_live, self._at_once = is_live, list[SettledFrame]()
        self._frames: deque[array[float]] = deque()
        """Each holds its number and its time, then a track's number and a box for each face."""
        self._spans: dict[int, list[tuple[Span, Visit]]] = defaultdict(list)
        self._settled_s = float("-inf")

    def add(self, result: FrameResult) -> None:
        if self._is_live:
            if frame := result.frame:
                self._at_once.append(SettledFrame(frame.index, frame.time_s, result.faces))
            return
        for time_s, face in result.traced_back:
            earlier = next(held for held in reversed(self._frames) if held[1] <= time_s)
            earlier.extend((face.track, *face.box))
        if result.frame:
            numbers = [result.frame.index, result.frame.time_s]
            numbers += [value for face in result.faces for value in (face.track, *face.box)]
            self._frames.append(array("d", numbers))
        for event in result.events:
            for span in event.spans:
                for track in span.tracks:
                    self._spans[track].append((span, event.visit))
        self._settled_s = result.settled_s

    def settled(self) -> Iterator[SettledFrame]:
        """The frames whose names can no longer change, each once and in order."""
        while self._at_once:
            yield self._at_once.pop(0)
        while self._frames and self._frames[0][1] < self._settled_s:
            yield self._named(self._frames.popleft())
        for track, spans in list(self._spans.items()):
            if all(span.last_s < self._settled_s for span, _ in spans):
                del self._spans[track]

    def _named(self, numbers: array[float]) -> SettledFrame:
        frame = SettledFrame(int(numbers[0]), numbers[1], [])
        for at in range(2, len(numbers), _NUMBERS_A_BOX):
            track, box = int(numbers[at]), Box(*numbers[at + 1 : at + _NUMBERS_A_BOX])
            frame.faces.append(self._face(box, track, frame.time_s))
        return frame

    def _face(self, box: Box, track: int, time_s: float) -> Face:
        for span, visit in self._spans.get(track, ()):
            if span.first_s <= time_s <= span.last_s:
                return Face(box, visit.name, visit.score, span.tracks[-1], visit.id)
        return Face(box, track=track)
