"""Decides what is covered in each frame. When in doubt, it hides."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import Generic, Literal, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from cascades.cascade import THRESHOLD
from cascades.detection import Detection
from cascades.patches import Pyramid
from stream.core.results import Box, Face, Frame, is_stranger
from stream.tracking.tracks import Detector
from stream.tracking.trails import Marks, Trail, Trails

Blur = Literal["unknown", "all"]
AnyFrame = TypeVar("AnyFrame", bound=Frame)

_HINDSIGHT_S = 2.0
"""How far back a face is followed from where it is first found."""
_MOST_HELD_PIXELS = 200_000_000
"""Shortens that for the largest pictures, which would otherwise fill the memory."""
_BRIGHTER = np.rint(255 * np.linspace(0, 1, 256) ** 0.7).astype(np.uint8)
"""The detector takes faint shades for noise, but a viewer can turn the brightness up."""
_MOST_LEEWAY = 0.13
"""In face widths, on each side."""
_BORROWED_S = 0.5
"""A trail stays clear for this long beyond the frames in which its person is named."""


def with_leeway(found: Detection) -> Box:
    """The less sure a box is, the further off the face it may lie."""
    margin = _MOST_LEEWAY * float(np.interp(found.score, (0.3, 0.7), (1, 0))) * found.w
    return Box(found.x - margin, found.y - margin / 2, found.w + 2 * margin, found.h + margin)


class Doubt(Enum):
    FAINT = "may be a face, and was left clear"
    LOST = "a face was lost here"


class Hiding(NamedTuple):
    hidden: list[Box]
    shown: list[Face]
    doubts: list[tuple[Doubt, Box, object]]
    """Each with what it is about, which stays the same from frame to frame."""


@dataclass(frozen=True)
class Policy:
    """Whom to hide, and what to find them with."""

    detector: Detector
    shows: Callable[[str], bool]
    """Says by a face's name whether it stays clear."""

    @staticmethod
    def of(blur: Blur, detector: Detector) -> Policy:
        return Policy(detector, lambda name: blur == "unknown" and not is_stranger(name))


@dataclass(slots=True)
class _Held(Generic[AnyFrame]):
    frame: AnyFrame
    faces: list[Face]
    marks: Marks = field(repr=False)


class Hider(Generic[AnyFrame]):
    """For the frames of one source, in order. With hindsight, they come back two seconds later."""

    def __init__(self, policy: Policy, has_hindsight: bool) -> None:
        self._shows, self._has_hindsight = policy.shows, has_hindsight
        self._trails = Trails(policy.detector, has_hindsight)
        self._held: deque[_Held[AnyFrame]] = deque()
        self._shown_s: WeakKeyDictionary[Trail, float | None] = WeakKeyDictionary()
        """When each trail was last on a face that is shown; None once it is on a hidden one."""

    def add(self, frame: AnyFrame, faces: list[Face]) -> Iterator[tuple[AnyFrame, Hiding]]:
        self._trails.update(Pyramid(cv2.LUT(frame.grey, _BRIGHTER)), frame.time_s)
        self._held.append(_Held(frame, faces, self._trails.recent[-1]))
        most = _MOST_HELD_PIXELS // (frame.width * frame.height) if self._has_hindsight else 0
        while self._held and (
            len(self._held) > most or frame.time_s - self._held[0].frame.time_s > _HINDSIGHT_S
        ):
            yield self._release()

    def finish(self) -> Iterator[tuple[AnyFrame, Hiding]]:
        self._trails.end_scene()
        while self._held:
            yield self._release()

    def _release(self) -> tuple[AnyFrame, Hiding]:
        held, marks = self._held.popleft(), self._trails.recent.popleft()
        hiding, shown, hidden = Hiding([], [], []), set(), set()
        for face in held.faces:
            trail = marks.trail_at(Detection(*face.box, 0))
            if self._shows(face.name):
                hiding.shown.append(face)
                shown.add(trail)
            else:
                hidden.add(trail)
                if face.visit or trail is None:
                    hiding.hidden.append(face.box)
        for trail, found in marks.boxes.items():
            if trail in hidden:
                self._shown_s[trail] = None
            elif trail in shown:
                self._shown_s[trail] = marks.time_s
                continue
            elif self._is_borrowed(trail, marks.time_s):
                continue
            if trail.is_a_face or not self._has_hindsight:
                hiding.hidden.append(with_leeway(found))
            elif found.score >= THRESHOLD:
                hiding.doubts.append((Doubt.FAINT, Box.of(found), trail))
        for trail in marks.lost:
            if self._shown_s.get(trail) is None:
                hiding.doubts.append((Doubt.LOST, Box.of(marks.boxes[trail]), trail))
        return held.frame, hiding

    def _is_borrowed(self, trail: Trail, now: float) -> bool:
        """Whether a trail with no named face on it is on one just before or just after."""
        if (shown_s := self._shown_s.get(trail, float("-inf"))) is None:
            return False
        if now - shown_s <= _BORROWED_S:
            return self._next_is_shown(trail, now) is not False
        return bool(self._next_is_shown(trail, now))

    def _next_is_shown(self, trail: Trail, now: float) -> bool | None:
        for held in self._held:
            if held.marks.time_s - now > _BORROWED_S or trail not in held.marks.boxes:
                break
            for face in held.faces:
                if held.marks.trail_at(Detection(*face.box, 0)) is trail:
                    return self._shows(face.name)
        return None
