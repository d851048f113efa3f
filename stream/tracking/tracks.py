"""Follows faces from frame to frame. A track knows where a face is, and nothing of whose it is."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from cascades.cascade import THRESHOLD
from cascades.detection import Detection, Grades
from cascades.patches import Pyramid, box_poses, standardise
from cascades.scanner import Region
from stream.core.results import Box
from stream.core.zones import Zone
from stream.faces.vectors import unit
from stream.tracking.changes import Cuts
from stream.tracking.scans import Band, size_bands

COAST_S = 1.0
"""How long a lost face may come back as the same track."""

_BLINK_S = 0.25
"""A face that was lost for longer may have been replaced by another."""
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
_SMALL_SCANS = 4
"""Small faces are scanned for once in this many scans."""
_MOST_RECENT = 32
"""The frames that are kept for tracing a new face back."""
_MOST_RECENT_PIXELS = 64_000_000
"""For all the cameras of a run. Fewer large frames are kept."""
_LEAST_RECENT_S = 0.25
"""But never less than the time between two scans."""

_THUMBNAIL = (16, 16)
_THUMBNAIL_SHARE = 0.8
"""Of the box. Two people in one studio differ in the middle of it, not around the edge."""
# A change is 1 less the correlation of two thumbnails.
_STILL = 0.015
"""Under this change the box stays where it is, which saves the detector's time."""
_ALWAYS_A_JOLT = 0.1
"""The least change at a cut between two men in one studio is a little more."""
_NEVER_A_JOLT = 0.02
"""Noise and compression change a still face by less."""
_JOLT_OVER_USUAL = 5
"""Between those two, a jolt is this many times the face's usual change."""
_DRIFT = 0.12
"""A change since the last check that a slow fade to another face would reach."""


class Detector(Protocol):
    """Boxes are rows of x, y, w, h and score."""

    @property
    def grades(self) -> Grades: ...

    def detect(
        self,
        picture: Pyramid,
        min_size: float,
        threshold: float,
        region: Region | None,
        max_size: float,
        /,
    ) -> np.ndarray: ...

    def rescore(self, pyramid: Pyramid, boxes: np.ndarray) -> np.ndarray: ...


class Moment(NamedTuple):
    """A track in one frame."""

    time_s: float
    frames: int
    """How many frames the track had been seen in, with this one."""


@dataclass(slots=True, eq=False)
class Track:
    found: Detection
    grades: Grades
    first_s: float
    last_s: float
    confident_s: float
    frames: int = 0
    previous_s: float = float("-inf")
    previous: Detection | None = None
    """When and where it was seen before `last_s`."""
    traced_back: list[tuple[float, Box]] = field(default_factory=list)
    """Its boxes in the frames before the scan that found it."""
    belief: float = 0.0
    peak_belief: float = 0.0
    """The most that scores have added up to above likely in a row, which a print's seldom do."""
    visible: bool = True
    velocity: complex = 0j
    """Pixels a frame, across and down."""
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
    def place(self) -> Box:
        return Box.of(self.found)

    @property
    def expected(self) -> Detection:
        x, y, *rest = self.found
        return Detection(x + self.velocity.real, y + self.velocity.imag, *rest)

    @property
    def is_new(self) -> bool:
        return self.previous is None

    @property
    def moment(self) -> Moment:
        return Moment(self.last_s, self.frames)

    @property
    def is_likely(self) -> bool:
        return self.sure_frames > 1

    @property
    def sure_frames(self) -> float:
        """How many frames with a sure score would give as much belief."""
        return self.peak_belief / (self.grades.sure - self.grades.likely)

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
        self.belief = max(self.belief + score - self.grades.likely, 0)
        self.peak_belief = max(self.peak_belief, self.belief)

    def move(self, found: Detection, now: float) -> None:
        is_new_frame = not self.visible or self.last_s != now
        if is_new_frame:
            if self.visible:
                step = complex(found.x - self.found.x, found.y - self.found.y)
                self.velocity = (self.velocity + step) * _MOMENTUM
            self.count_frame(found.score)
            self.suspect |= now - self.last_s > (COAST_S if self.visible else _BLINK_S)
            self.previous_s, self.previous = self.last_s, self.found
        self.found, self.last_s, self.visible = found, now, True
        if found.score >= THRESHOLD:
            self.confident_s = now


class View(NamedTuple):
    """What sets a camera apart from a lone recording."""

    ignore: Sequence[Zone] = ()
    cameras: int = 1
    """How many share the memory."""


WHOLE_VIEW = View()


class _Recent(NamedTuple):
    time_s: float
    pyramid: Pyramid
    boxes: list[Detection]


class Tracker:
    """Scans for new faces every `scan_interval_s`, and in between looks only where faces were."""

    def __init__(
        self, detector: Detector, min_size: float, scan_interval_s: float, view: View = WHOLE_VIEW
    ) -> None:
        self._view = view
        self.tracks: list[Track] = []
        self._detector, self._min_size, self._cuts = detector, min_size, Cuts()
        self._bands = size_bands(min_size, scan_interval_s, _SMALL_SCANS * scan_interval_s)
        self._recent: deque[_Recent] = deque(maxlen=_MOST_RECENT)

    def update(self, pyramid: Pyramid, now: float) -> list[Track]:
        """The tracks that are visible in this frame."""
        self.tracks = [each for each in self.tracks if each.visible or now - each.last_s < COAST_S]
        if is_cut := self._cuts.is_cut(pyramid.octave(0)):
            self._recent.clear()
        boxes_before = {track: track.found for track in self.tracks}
        lost = self._follow(pyramid, now) if self.tracks else []
        for band in self._bands:
            is_upset = is_cut and bool(self.tracks) and band is self._bands[0]
            if band.is_due(now) or is_upset:
                self._scan(pyramid, now, band, band.take_region(pyramid, now))
        for track in lost:
            if not track.visible and not is_cut:
                self._scan_about(track, pyramid, now)
        if is_cut:
            self.tracks = [track for track in self.tracks if track.visible]
            for track in self.tracks:
                track.suspect = True
        if len(self.tracks) > 1:
            self._separate()
        visible = [track for track in self.tracks if track.visible]
        if refitted := [track for track in visible if track.found is not boxes_before.get(track)]:
            _renew_thumbnails(pyramid, refitted)
        for track in visible:
            _note_jolt(track)
        self._recent.append(_Recent(now, pyramid, [track.found for track in visible]))
        room = _MOST_RECENT_PIXELS // (self._view.cameras * pyramid.width * pyramid.height)
        while len(self._recent) > max(room, 1) and now - self._recent[0].time_s > _LEAST_RECENT_S:
            self._recent.popleft()
        return visible

    def _follow(self, pyramid: Pyramid, now: float) -> list[Track]:
        """Moves each track onto its face, and returns those that have just lost it."""
        moved, lost, grades = [], [], self._detector.grades
        for track, thumbnail in zip(self.tracks, _thumbnails(pyramid, self.tracks), strict=True):
            track.change = 1 - float(track.thumbnail @ thumbnail)
            if track.visible and track.found.score >= grades.sure and track.change < _STILL:
                track.move(track.found, now)
            else:
                moved.append(track)
        expected = [track.expected for track in moved]
        for track, found in zip(moved, self._rescore(pyramid, expected), strict=True):
            was_just_sure = track.visible and now - track.confident_s < COAST_S
            is_there = found.score >= (grades.holding if was_just_sure else THRESHOLD)
            if is_there and found.w >= self._min_size / 2 and self._counts(found, pyramid):
                track.move(found, now)
            else:
                lost += [track] if track.visible else []
                track.visible, track.velocity = False, 0j
        return lost

    def _counts(self, found: Detection, pyramid: Pyramid) -> bool:
        """Whether its middle lies outside every zone that is ignored."""
        x, y = (found.x + found.w / 2) / pyramid.width, (found.y + found.h / 2) / pyramid.height
        return not any(zone.holds(x, y) for zone in self._view.ignore)

    def _rescore(self, pyramid: Pyramid, places: list[Detection]) -> list[Detection]:
        return Detection.from_rows(self._detector.rescore(pyramid, np.array(places)))

    def _scan_about(self, lost: Track, pyramid: Pyramid, now: float) -> None:
        x, y, w, h, _ = lost.found
        region = round(x - w / 2), round(y - h / 2), round(x + 1.5 * w), round(y + 1.5 * h)
        size = min(w, h)
        self._scan(pyramid, now, Band(max(size / 1.6, self._min_size), 1.6 * size, 0), region)

    def _scan(self, pyramid: Pyramid, now: float, band: Band, region: Region | None) -> None:
        if region is None:
            return
        free = list(self.tracks)
        rows = self._detector.detect(pyramid, band.min_size, THRESHOLD, region, band.max_size)
        for found in Detection.from_rows(rows):
            if not self._counts(found, pyramid):
                continue
            overlaps = [found.overlap(track.found)[0] for track in free]
            if max(overlaps, default=0) >= _MATCH:
                free.pop(overlaps.index(max(overlaps))).move(found, now)
            else:
                track = Track(found, self._detector.grades, now, now, now)
                self.tracks.append(self._traced_back(track))

    def _traced_back(self, track: Track) -> Track:
        """Dates a new face from the first recent frame that shows it, and has no box on it."""
        found = track.found
        track.count_frame(found.score)
        for time_s, earlier, boxes in reversed(self._recent):
            (found,) = self._rescore(earlier, [found])
            if found.score < THRESHOLD or track.last_s - time_s > COAST_S:
                break
            if any(found.overlap(box)[0] >= _MATCH for box in boxes):
                break
            boxes.append(found)
            track.first_s = time_s
            track.traced_back.append((time_s, Box.of(found)))
            track.count_frame(found.score)
        return track

    def _separate(self) -> None:
        """Where two tracks meet on one face, the older stays, but whose face it is is open."""
        kept: list[Track] = []
        for track in sorted(self.tracks, key=lambda track: not track.visible):
            for other in kept:
                of_union, of_smaller = track.found.overlap(other.found)
                if of_smaller > _TOUCHING and track.is_likely and other.is_likely:
                    track.suspect = other.suspect = True
                if of_union > _SAME_FACE or of_smaller > _INSIDE:
                    break
            else:
                kept.append(track)
        self.tracks = kept


def _thumbnails(pyramid: Pyramid, tracks: list[Track]) -> np.ndarray:
    """Rows whose products are correlations."""
    poses = box_poses(np.array([track.found for track in tracks]), _THUMBNAIL_SHARE, _THUMBNAIL)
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
