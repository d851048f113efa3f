"""Each rule for following boxes, with a made-up detector and textures for faces."""

from typing import NamedTuple

import cv2
import numpy as np
import pytest

from cascades.detection import Grades
from cascades.grouping import overlap
from cascades.patches import Pyramid
from stream.tracking.tracks import Tracker

RATE, SIDE = 25, 48
TEXTURES = np.random.default_rng(0).standard_normal((200, 8, 8))


class Spot(NamedTuple):
    x: int = 100
    score: float = 0.99
    change: float = 0
    """1 less its texture's correlation with the plain one."""
    other: int = 1
    """Which texture it changes toward."""
    side: int = SIDE


class Scene:
    """Finds the spots that it drew, and counts the work."""

    grades = Grades()

    def __init__(self, frames, interval_s=0.2, backgrounds=None):
        self._spots, self.scans, self.rescored, self.seen = {}, [], 0, []
        self.tracker, numbers = Tracker(self, 40, interval_s), {}
        for self._index, spots in enumerate(frames):
            picture = np.full((240, 640), (backgrounds or {}).get(self._index, 120), np.uint8)
            for spot in spots:
                mix = (1 - spot.change) * TEXTURES[0]
                mix += np.sqrt(1 - (1 - spot.change) ** 2) * TEXTURES[spot.other]
                face = cv2.resize(120 + 35 * mix, (spot.side, spot.side)).clip(0, 255)
                picture[60 : 60 + spot.side, spot.x : spot.x + spot.side] = face
            self._spots[pyramid := Pyramid(picture)] = spots
            visible = self.tracker.update(pyramid, self._index / RATE)
            self.seen.append([_describe(numbers.setdefault(t, len(numbers)), t) for t in visible])
            for track in visible:
                track.suspect = False

    def _boxes(self, pyramid):
        rows = [(spot.x, 60, spot.side, spot.side, spot.score) for spot in self._spots[pyramid]]
        return np.array(rows, float).reshape(-1, 5)

    def detect(self, pyramid, min_size, threshold, region, max_size):
        self.scans.append(self._index)
        boxes = self._boxes(pyramid)
        return boxes[
            (boxes[:, 4] >= threshold) & (boxes[:, 2] >= min_size) & (boxes[:, 2] < max_size)
        ]

    def rescore(self, pyramid, boxes):
        self.rescored += len(boxes)
        found = []
        for box in boxes:
            near = [each for each in self._boxes(pyramid) if overlap(each, box)[1] > 0.55]
            near.sort(key=lambda each: -overlap(each, box)[0])
            found.append(near[0] if near else [*box[:4], 0])
        return np.array(found)


def _describe(number, track):
    return f"{number}{'j' * bool(track.jolted)}{'s' * bool(track.suspect)}"


def frames(count, *spots):
    return [spots] * count


STILL = frames(10, Spot())
RESTLESS = [(Spot(change=0.025, other=2 + n),) for n in range(20)]
CASES = {
    "a still face": (STILL, ["0"]),
    "a cut to a look-alike": (STILL + frames(1, Spot(change=0.06)), ["0j"]),
    "noise": (STILL + frames(1, Spot(change=0.01)), ["0"]),
    "a restless face": (RESTLESS, ["0"]),
    "a cut from a restless face": (RESTLESS + frames(1, Spot(change=0.15)), ["0j"]),
    "a face that has only moved": (STILL + frames(1, Spot(110)), ["0"]),
    "a face that speeds up": ([(Spot(x),) for x in (0, 10, 28, 50, 76, 104, 132, 160)], ["0"]),
    "a jump that a scan catches": (STILL + frames(1, Spot(125)), ["0"]),
    "a jump too far": (STILL + frames(1, Spot(200)), ["1"]),
    "a blink": (STILL + frames(3) + frames(1, Spot()), ["0"]),
    "lost for longer": (STILL + frames(15) + frames(1, Spot()), ["0s"]),
    "lost for good": (STILL + frames(30) + frames(6, Spot()), ["1"]),
    "a turned head": (STILL + frames(20, Spot(score=0.4, change=0.05)), ["0"]),
    "turned for too long": (STILL + frames(30, Spot(score=0.4, change=0.05)), []),
    "lost, and then only half seen": (STILL + frames(2) + frames(1, Spot(score=0.4)), []),
    "turned away": (STILL + frames(2, Spot(score=0.3, change=0.05)), []),
    "too weak to start": (frames(10, Spot(score=0.4)), []),
    "shrunk away": (STILL + frames(2, Spot(side=16)), []),
    "two apart": (frames(3, Spot(), Spot(160)), ["0", "1"]),
    "two that touch": (frames(3, Spot(), Spot(138)), ["0s", "1s"]),
    "a face that touches a print": (frames(3, Spot(), Spot(138, 0.6)), ["0", "1"]),
    "a print that touches a face": (frames(3, Spot(score=0.6), Spot(138)), ["0", "1"]),
    "two on one face": (frames(2, Spot(), Spot(112, 0.6)), ["0"]),
    "one inside another": (frames(2, Spot(score=0.6, side=100), Spot(120)), ["0"]),
}


@pytest.mark.parametrize(("shots", "expected"), CASES.values(), ids=list(CASES))
def test_the_last_frame(shots, expected):
    assert Scene(shots).seen[-1] == expected


def test_a_new_scene_makes_faces_suspect_and_ends_lost_tracks():
    shots = frames(3, Spot(), Spot(300)) + frames(2, Spot()) + frames(5, Spot(), Spot(300))
    assert Scene(shots, backgrounds=dict.fromkeys(range(4, 10), 200)).seen[4::5] == [
        ["0s"],
        ["0", "2"],
    ]


@pytest.mark.parametrize(
    ("shots", "interval_s", "expected"),
    [
        (frames(60), 0.2, [0, 50]),
        (frames(3), 0, [0, 1, 2]),
        ([(Spot(100 + 4 * n),) for n in range(12)], 0.2, [0, 5, 10]),
        (frames(2, Spot()) + frames(2), 0.2, [0, 2]),
    ],
    ids=["nothing changes", "every frame", "something moves", "a face is lost"],
)
def test_when_it_scans(shots, interval_s, expected):
    assert Scene(shots, interval_s).scans == expected


@pytest.mark.parametrize(("score", "rescored"), [(0.99, 0), (0.8, 9)])
def test_only_a_sure_and_still_face_is_not_rescored(score, rescored):
    assert Scene(frames(10, Spot(score=score))).rescored == rescored


def test_a_new_scene_is_scanned_at_once():
    assert Scene(frames(4, Spot()), backgrounds={2: 200, 3: 200}).scans == [0, 2]


def test_a_new_face_is_not_traced_back_past_a_second(monkeypatch):
    monkeypatch.setattr(f"{__name__}.RATE", 2)
    (track,) = Scene(frames(1) + frames(6, Spot()), interval_s=3).tracker.tracks
    assert track.first_s == 2


def test_a_face_in_view_outlasts_a_gap_in_the_frames_as_a_suspect(monkeypatch):
    monkeypatch.setattr(f"{__name__}.RATE", 0.5)
    assert Scene(frames(2, Spot())).seen[-1] == ["0s"]


def test_a_new_face_is_traced_back_to_its_first_frame():
    (track,) = Scene(frames(2) + [(Spot(100 + n),) for n in range(4)]).tracker.tracks
    assert (track.first_s, track.frames) == (2 / RATE, 4)
    assert [(round(time_s * RATE), box.x) for time_s, box in track.traced_back] == [
        (4, 102),
        (3, 101),
        (2, 100),
    ]


@pytest.mark.parametrize(
    ("scores", "is_likely"),
    [([0.95], True), ([0.8] * 2, False), ([0.8] * 4, True), ([0.85, 0.55] * 9, False)],
)
def test_belief_adds_up_while_the_score_holds(scores, is_likely):
    (track,) = Scene([(Spot(score=score),) for score in scores]).tracker.tracks
    assert track.is_likely == is_likely


@pytest.mark.parametrize(("change", "has_drifted"), [(0.05, False), (0.25, True)])
def test_drift_counts_from_the_last_check(change, has_drifted):
    (track,) = Scene(STILL).tracker.tracks
    track.mark_checked()
    track.thumbnail = Scene(frames(1, Spot(change=change))).tracker.tracks[0].thumbnail
    assert track.has_drifted == has_drifted
