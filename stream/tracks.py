"""Follows faces from frame to frame. A track knows where a face is, and nothing of whose it is."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from cascades.cascade import THRESHOLD
from cascades.grouping import overlap
from cascades.patches import Pyramid, box_poses, standardise
from cascades.scanner import Region
from stream.changes import Changes
from stream.faces.vectors import unit
from stream.results import Box

COAST_S = 1.0
"""How long a lost face may come back as the same track."""
CLOCK_SLACK_S = 1e-3
"""Frame times are rounded, so an interval may come out a hair short."""

_BLINK_S = 0.25
"""A face that was lost for longer may have been replaced by another."""
_HOLD = 0.35
"""The score that keeps a track going for up to COAST_S, through a turn of the head."""
_LIKELY = 0.75
"""Prints and patterns seldom score above this for long."""
_SURE = 0.9
"""One frame with this score is enough to believe in a face."""
_MATCH = 0.25
"""The overlap from which a scan's box belongs to a track."""
_SAME_FACE = 0.45
"""The overlap from which two tracks are on one face."""
_INSIDE = 0.8
"""The same, as a share of the smaller box."""
_TOUCHING = 0.1
"""The share of the smaller box from which two faces could trade tracks."""
_MOMENTUM = 0.4
"""Of its last moves, the share that a face is expected to repeat."""
_MOST_UNSCANNED = 16
"""The frames that are kept for tracing a new face back."""

_THUMBNAIL = (16, 16)
_THUMBNAIL_SHARE = 0.8
"""Of the box. Two people in one studio differ in the middle of it, not around the edge."""
# A change is 1 less the correlation of two thumbnails.
_STILL = 0.015
"""Under this change the box stays where it is, which saves the detector's time."""
_ALWAYS_A_JOLT = 0.1
_NEVER_A_JOLT = 0.02
_JOLT_OVER_USUAL = 5
"""Between those two, a jolt is this many times the face's usual change."""
_DRIFT = 0.12
"""A change since the last check that a slow fade to another face would reach."""


class Detector(Protocol):
    """Boxes are rows of x, y, w, h and score."""

    def detect(
        self, picture: Pyramid, min_size: float, threshold: float, region: Region | None, /
    ) -> np.ndarray: ...

    def rescore(self, pyramid: Pyramid, boxes: np.ndarray) -> np.ndarray: ...


class Moment(NamedTuple):
    """A track in one frame."""

    time_s: float
    frames: int
    """How many frames the track had been seen in, with this one."""


@dataclass(slots=True, eq=False)
class Track:
    box: np.ndarray
    """(x, y, w, h, score)."""
    first_s: float
    last_s: float
    confident_s: float
    frames: int = 0
    previous_s: float = float("-inf")
    previous_box: np.ndarray = field(default_factory=lambda: np.zeros(5))
    """When and where it was seen before `last_s`."""
    traced_back: list[tuple[float, Box]] = field(default_factory=list)
    """Its boxes in the frames before the scan that found it."""
    belief: float = 0.0
    peak_belief: float = 0.0
    """The most that scores have added up to above _LIKELY in a row, which a print's seldom do."""
    visible: bool = True
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(5))
    thumbnail: np.ndarray = field(default_factory=lambda: np.zeros(_THUMBNAIL).ravel())
    checked_thumbnail: np.ndarray | None = None
    change: float = 0.0
    """Since the frame before."""
    usual_change: float = 0.0
    jolted: bool = False
    """The face looks different from the frame before."""
    suspect: bool = False
    """Someone else may have taken the face's place."""

    @property
    def score(self) -> float:
        return float(self.box[4])

    @property
    def place(self) -> Box:
        return Box(*self.box[:4].tolist())

    @property
    def moment(self) -> Moment:
        return Moment(self.last_s, self.frames)

    @property
    def is_likely(self) -> bool:
        return self.peak_belief > _SURE - _LIKELY

    @property
    def has_drifted(self) -> bool:
        return self._change_since_check() > _DRIFT

    @property
    def is_as_checked(self) -> bool:
        return self._change_since_check() < _STILL

    def mark_checked(self) -> None:
        """For whoever has just made sure whose face this is."""
        self.suspect, self.checked_thumbnail = False, self.thumbnail

    def _change_since_check(self) -> float:
        checked = self.checked_thumbnail
        return 0 if checked is None else 1 - float(checked @ self.thumbnail)

    def count_frame(self, score: float) -> None:
        self.frames += 1
        self.belief = max(self.belief + score - _LIKELY, 0)
        self.peak_belief = max(self.peak_belief, self.belief)

    def move(self, box: np.ndarray, now: float) -> None:
        is_new_frame = not self.visible or self.last_s != now
        if is_new_frame:
            if self.visible:
                self.velocity[:2] = (self.velocity[:2] + box[:2] - self.box[:2]) * _MOMENTUM
            self.count_frame(box[4])
            self.suspect |= now - self.last_s > (COAST_S if self.visible else _BLINK_S)
            self.previous_s, self.previous_box = self.last_s, self.box
        self.box, self.last_s, self.visible = box, now, True
        if self.score >= THRESHOLD:
            self.confident_s = now


class Tracker:
    """Scans for new faces every `scan_interval_s`, and in between looks only where faces were."""

    def __init__(self, detector: Detector, min_size: float, scan_interval_s: float) -> None:
        self.tracks: list[Track] = []
        self._detector, self._min_size, self._scan_interval_s = detector, min_size, scan_interval_s
        self._unscanned: deque[tuple[float, Pyramid]] = deque(maxlen=_MOST_UNSCANNED)
        self._scanned_s = -np.inf
        self._changes = Changes(min_size)

    def update(self, pyramid: Pyramid, now: float) -> list[Track]:
        """The tracks that are visible in this frame."""
        self.tracks = [each for each in self.tracks if each.visible or now - each.last_s < COAST_S]
        scanned_lately = 0 <= now - self._scanned_s < self._scan_interval_s - CLOCK_SLACK_S
        is_cut = bool(self.tracks or not scanned_lately) and self._changes.is_cut(pyramid.octave(0))
        boxes_before = {track: track.box for track in self.tracks}
        lost_a_face = bool(self.tracks) and self._follow(pyramid, now)
        if lost_a_face or is_cut or not scanned_lately:
            self._scan(pyramid, now)
            self._scanned_s = now
            self._unscanned.clear()
        else:
            self._unscanned.append((now, pyramid))
        if is_cut:
            self.tracks = [track for track in self.tracks if track.visible]
            for track in self.tracks:
                track.suspect = True
        if len(self.tracks) > 1:
            self._separate()
        visible = [track for track in self.tracks if track.visible]
        if refitted := [track for track in visible if track.box is not boxes_before.get(track)]:
            _renew_thumbnails(pyramid, refitted)
        for track in visible:
            _note_jolt(track)
        return visible

    def _follow(self, pyramid: Pyramid, now: float) -> bool:
        """Moves each track onto its face, and says whether one has just lost it."""
        moved, lost = [], False
        for track, thumbnail in zip(self.tracks, _thumbnails(pyramid, self.tracks), strict=True):
            track.change = 1 - float(track.thumbnail @ thumbnail)
            if track.visible and track.score >= _SURE and track.change < _STILL:
                track.move(track.box, now)
            else:
                moved.append(track)
        expected = np.array([track.box + track.velocity for track in moved])
        for track, box in zip(moved, self._detector.rescore(pyramid, expected), strict=True):
            holding = track.visible and now - track.confident_s < COAST_S
            if box[4] >= (_HOLD if holding else THRESHOLD) and box[2] >= self._min_size / 2:
                track.move(box, now)
            else:
                lost |= track.visible
                track.visible, track.velocity = False, 0 * track.velocity
        return lost

    def _scan(self, pyramid: Pyramid, now: float) -> None:
        free, region = list(self.tracks), None
        if self._scan_interval_s and not (region := self._changes.region(pyramid, now)):
            return
        for box in self._detector.detect(pyramid, self._min_size, THRESHOLD, region):
            overlaps = [overlap(box, track.box)[0] for track in free]
            if max(overlaps, default=0) >= _MATCH:
                free.pop(int(np.argmax(overlaps))).move(box, now)
            else:
                self.tracks.append(self._traced_back(Track(box, now, now, now)))

    def _traced_back(self, track: Track) -> Track:
        """Dates a new face from the first of the frames since the last scan that shows it."""
        track.count_frame(track.score)
        box = track.box[None]
        for time_s, earlier in reversed(self._unscanned):
            box = self._detector.rescore(earlier, box)
            if box[0, 4] < THRESHOLD or track.last_s - time_s > COAST_S:
                break
            track.first_s = time_s
            track.traced_back.append((time_s, Box(*box[0, :4].tolist())))
            track.count_frame(box[0, 4])
        return track

    def _separate(self) -> None:
        """Where two tracks meet on one face, the older stays, but whose face it is is open."""
        kept: list[Track] = []
        for track in sorted(self.tracks, key=lambda track: not track.visible):
            for other in kept:
                of_union, of_smaller = overlap(track.box, other.box)
                if of_smaller > _TOUCHING and track.is_likely and other.is_likely:
                    track.suspect = other.suspect = True
                if of_union > _SAME_FACE or of_smaller > _INSIDE:
                    break
            else:
                kept.append(track)
        self.tracks = kept


def _thumbnails(pyramid: Pyramid, tracks: list[Track]) -> np.ndarray:
    """Rows whose products are correlations."""
    poses = box_poses(np.array([track.box for track in tracks]), _THUMBNAIL_SHARE, _THUMBNAIL)
    return unit(standardise(pyramid.patches(poses, _THUMBNAIL)).reshape(len(tracks), -1))


def _renew_thumbnails(pyramid: Pyramid, tracks: list[Track]) -> None:
    """A face has not changed if it looks as before either in its old box or in its new one."""
    for track, after in zip(tracks, _thumbnails(pyramid, tracks), strict=True):
        track.change = min(track.change, 1 - float(track.thumbnail @ after))
        track.thumbnail = after


def _note_jolt(track: Track) -> None:
    bar = min(max(_JOLT_OVER_USUAL * track.usual_change, _NEVER_A_JOLT), _ALWAYS_A_JOLT)
    track.jolted = track.change > bar
    track.usual_change += (min(track.change, bar) - track.usual_change) / 4
