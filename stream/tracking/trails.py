"""Finds all that may be a face, and follows it both ways in time, so that it can be hidden.

A track must not stray to another person, so it gives up early. A trail must not let a face go,
so it holds on by weaker signs, and fills in the frames between.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from cascades.cascade import SMALLEST_SIZE, THRESHOLD
from cascades.detection import Detection, Grades
from cascades.patches import Pyramid
from stream.tracking.changes import Cuts
from stream.tracking.scans import Band, size_bands
from stream.tracking.steps import Step, step_on
from stream.tracking.tracks import Detector

_SCAN_INTERVAL_S = 0.06
_SMALL_SCAN_INTERVAL_S = 0.2
_SMALLEST_LIVE = 20
"""Smaller faces in every frame would be more than a camera leaves time for."""
_SAME_FACE = 0.45
"""The overlap from which two boxes are on one face."""
_INSIDE = 0.85
"""The same, as a share of the smaller box."""
_ALIKE = 1.6
"""That counts only if the larger is under this many times as wide, and so no face behind."""
_MOSTLY_INSIDE = 0.7
"""The share of a box that must be in the picture for a weak score to count."""
_LONGEST_GAP_S = 1.5
"""A face that is lost for longer is not covered in between."""
_GAP_REACH = 1.5
"""How far a face may have moved in a gap, in its own widths."""


@dataclass(slots=True, weakref_slot=True, eq=False)
class Trail:
    grades: Grades
    peak: float = 0.0
    belief: float = 0.0
    """What its scores have added up to above a glimpse's."""
    is_traced: bool = False
    """It has been followed back from its start, since it proved to be a face."""

    @property
    def is_a_face(self) -> bool:
        """A pattern may score a little for ever, so one frame at least must be plainer."""
        is_enough = self.belief >= self.grades.sure - self.grades.glimpsed
        return is_enough and self.peak >= (THRESHOLD + self.grades.likely) / 2

    def count(self, found: Detection, pyramid: Pyramid) -> None:
        """Where the picture ends there is little to go by, and a hand may score as a face does."""
        picture = Detection(0, 0, pyramid.width, pyramid.height, 0)
        is_cut_off = found.overlap(picture)[1] < _MOSTLY_INSIDE
        least = self.grades.likely if is_cut_off else self.grades.glimpsed
        self.peak = max(self.peak, found.score)
        self.belief += max(found.score - least, 0)


@dataclass(slots=True, eq=False)
class Marks:
    """Where the trails are in one frame. A score of 0 marks a guess."""

    time_s: float
    pyramid: Pyramid
    starts_a_scene: bool
    boxes: dict[Trail, Detection] = field(default_factory=dict)
    lost: list[Trail] = field(default_factory=list)
    """Those that are here for the last time, and neither left the picture nor met a cut."""

    def trail_at(self, box: Detection, other_than: Trail | None = None) -> Trail | None:
        for trail, other in self.boxes.items():
            of_union, of_smaller = box.overlap(other)
            is_alike = max(box.w, other.w) < _ALIKE * min(box.w, other.w)
            is_same = of_union >= _SAME_FACE or (of_smaller >= _INSIDE and is_alike)
            if is_same and trail is not other_than:
                return trail
        return None


class Trails:
    """Keeps writing into the frames in `recent`. Take one out when it is to be final."""

    def __init__(self, detector: Detector, has_hindsight: bool) -> None:
        """Without hindsight, all of every frame must be scanned."""
        self.recent: deque[Marks] = deque()
        self._detector, self._cuts = detector, Cuts()
        self._bands = (
            size_bands(SMALLEST_SIZE, _SCAN_INTERVAL_S, _SMALL_SCAN_INTERVAL_S)
            if has_hindsight
            else size_bands(_SMALLEST_LIVE, 0, 0)
        )
        self._heads: dict[Trail, Step] = {}
        self._last: Marks | None = None

    def update(self, pyramid: Pyramid, now: float) -> None:
        marks = Marks(now, pyramid, self._cuts.is_cut(pyramid.octave(0)))
        if marks.starts_a_scene:
            self.end_scene()
        self._follow(marks)
        self.recent.append(marks)
        self._last = marks
        self._scan([band for band in self._bands if band.is_due(now) or marks.starts_a_scene])
        for trail in [each for each in self._heads if each.is_a_face and not each.is_traced]:
            self._trace_from_its_start(trail)

    def end_scene(self) -> None:
        """Scans the last frame, since a face may have come in after the scan before."""
        if self.recent:
            self._scan([band for band in self._bands if band.scanned_s != self.recent[-1].time_s])

    def _follow(self, marks: Marks) -> None:
        heads, self._heads = self._heads, {}
        for trail in sorted(heads, key=lambda trail: (-heads[trail].seen_s, -trail.belief)):
            assert self._last
            may_guess = trail.is_a_face and not marks.starts_a_scene
            pyramids = self._last.pyramid, marks.pyramid
            step = step_on(self._detector, heads[trail], *pyramids, marks.time_s, may_guess)
            if step is None:
                if may_guess and not heads[trail].is_at_edge(self._last.pyramid):
                    self._last.lost.append(trail)
            elif other := marks.trail_at(step.box):
                self._merge(trail, other)
            elif marks.starts_a_scene:  # It may be someone else, but is still a face.
                self._extend(replace(trail), step, marks)
            else:
                self._extend(trail, step, marks)

    def _extend(self, trail: Trail, step: Step, marks: Marks) -> None:
        marks.boxes[trail], self._heads[trail] = step.box, step
        trail.count(step.box, marks.pyramid)

    def _scan(self, bands: list[Band]) -> None:
        marks, grades = self.recent[-1], self._detector.grades
        for band in bands:
            band.scanned_s = marks.time_s
            rows = self._detector.detect(
                marks.pyramid, band.min_size, grades.glimpsed, None, band.max_size
            )
            for found in Detection.from_rows(rows):
                trail = marks.trail_at(found) or Trail(grades)
                known = marks.boxes.get(trail)
                if known is None or known.score < min(found.score, THRESHOLD):
                    self._extend(trail, Step(found, marks.time_s), marks)
                    self._trace_back(trail, len(self.recent) - 1, self._heads[trail])

    def _trace_from_its_start(self, trail: Trail) -> None:
        """It may have begun too weakly for guesses to be made, or a gap to be bridged."""
        trail.is_traced = True
        seen = [at for at, marks in enumerate(self.recent) if trail in marks.boxes]
        first = next((at for at in seen if self.recent[at].boxes[trail].score), seen[-1])
        box, later = self.recent[first].boxes[trail], self.recent[seen[-1]].boxes[trail]
        velocity = complex(box.x - later.x, box.y - later.y) / max(seen[-1] - first, 1)
        self._trace_back(trail, first, Step(box, self.recent[first].time_s, velocity))

    def _trace_back(self, trail: Trail, position: int, step: Step) -> None:
        """From that one of the recent frames, until the trail meets itself, another, or a cut."""
        while position and not self.recent[position].starts_a_scene:
            later, marks = self.recent[position], self.recent[position - 1]
            if trail in marks.boxes and marks.boxes[trail].score:
                return
            may_guess = trail.peak >= THRESHOLD
            before = step_on(
                self._detector, step, later.pyramid, marks.pyramid, marks.time_s, may_guess
            )
            if before is None:
                if trail not in marks.boxes and trail.is_a_face:
                    self._bridge(trail, position)
                return
            other = marks.trail_at(before.box, other_than=trail)
            if other and other not in self._heads:
                self._merge(other, trail)
            elif other:
                return
            if before.box.score or trail not in marks.boxes:
                marks.boxes[trail] = before.box
            trail.count(before.box, marks.pyramid)
            position, step = position - 1, before

    def _bridge(self, trail: Trail, end: int) -> None:
        """Joins a trail that starts at `end` to one that was lost nearby, a little earlier."""
        last = self.recent[end].boxes[trail]
        for start in reversed(range(end)):
            marks = self.recent[start]
            gap_s = self.recent[end].time_s - marks.time_s
            if gap_s > _LONGEST_GAP_S or self.recent[start + 1].starts_a_scene:
                return
            for other in marks.lost:
                first = marks.boxes[other]
                apart = np.abs(np.subtract(first, last)[:4]).max()
                if apart < _GAP_REACH * min(first.w, last.w):
                    self._merge(other, trail)
                    between = np.linspace(first, last, end - start + 1)[1:-1] * (1, 1, 1, 1, 0)
                    for at, box in enumerate(Detection.from_rows(between), start + 1):
                        self.recent[at].boxes[trail] = box
                    return

    def _merge(self, ended: Trail, trail: Trail) -> None:
        trail.peak, trail.belief = max(trail.peak, ended.peak), trail.belief + ended.belief
        ended.peak, ended.belief = trail.peak, trail.belief
        for marks in self.recent:
            if ended in marks.lost:
                marks.lost.remove(ended)
            if ended in marks.boxes and trail not in marks.boxes:
                marks.boxes[trail] = marks.boxes.pop(ended)
