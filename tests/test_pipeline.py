"""Tracks, names and visits, on staged videos."""

import cv2
import numpy as np
import pytest
from scenes import RATE, film, picture, still

import stream
from stream import Settings
from stream.core.settings import DEFAULTS


def watch(gallery, *shots, settings=DEFAULTS):
    return list(stream.watch(film("scene.mp4", *shots), gallery, settings))


def visits(results):
    departures = [e.visit for r in results for e in r.events if e.kind == "departure"]
    return sorted((each.name, round(each.start_s, 2), round(each.end_s, 2)) for each in departures)


pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(("person", "name"), [("s3", "s3"), ("s5", "unknown")])
def test_a_visit_bridges_a_short_absence_and_not_a_long_one(gallery, person, name):
    shots = (
        still(1, (person, 50)),
        still(3),
        still(1, (person, 300)),
        still(8),
        still(1, (person, 50)),
    )
    assert visits(watch(gallery, *shots)) == [(name, 0, 4.96), (name, 13, 13.96)]


def test_two_strangers_in_turn_are_two_visits(gallery):
    results = watch(gallery, still(1, ("s5", 50)), still(0.4), still(1, ("s6", 50)))
    assert visits(results) == [("unknown", 0, 0.96), ("unknown", 1.4, 2.36)]


@pytest.mark.parametrize(("second", "name"), [("s1", "s1"), ("s5", "unknown"), ("s13", "unknown")])
def test_a_name_does_not_outlive_a_cut(gallery, second, name):
    results = watch(gallery, still(1, ("s3", 50)), still(1, (second, 50)))
    assert visits(results) == sorted([("s3", 0, 0.96), (name, 1, 1.96)])
    assert "s3" not in {face.name for each in results[RATE:] for face in each.faces}


@pytest.mark.parametrize("enrolled_in_front", [True, False])
def test_a_name_stays_with_its_face_when_two_cross(gallery, enrolled_in_front):
    places = [(("s5", 380 - x), ("s3", x)) for x in range(10, 380, 5)]
    results = watch(gallery, [picture(*pair[:: 1 if enrolled_in_front else -1]) for pair in places])
    assert [name for name, *_ in visits(results)] == ["s3", "unknown"]
    for result, (stranger, enrolled) in zip(results, places, strict=False):
        for face in result.faces:
            centre = face.box.x + face.box.w / 2 - 46
            if face.name == "s3" and abs(stranger[1] - enrolled[1]) > 30:
                assert abs(centre - enrolled[1]) < abs(centre - stranger[1])
    assert {face.name for face in results[-2].faces} == {"s3", "unknown"}


def test_a_self_view_is_no_stranger(gallery):
    shown = picture(("s3", 30))
    shown[20:104, 300:420] = cv2.resize(shown[60:172, :160], (120, 84))[:, ::-1]
    results = watch(gallery, [shown] * 2 * RATE)
    assert visits(results) == [("s3", 0, 1.96)]
    assert {tuple(face.name for face in each.faces) for each in results[5:-1]} == {("s3", "s3")}


def test_a_face_with_an_eye_outside_the_frame_starts_no_visit(gallery):
    assert visits(watch(gallery, still(2, ("s3", -36), ("s5", 436)))) == []


def test_a_flash_starts_no_visit(gallery):
    assert visits(watch(gallery, still(1), still(0.08, ("s3", 50)), still(1))) == []


@pytest.mark.parametrize("lead", range(5))
def test_scanning_now_and_then_loses_no_visit(gallery, lead):
    shots = still(0.4 + lead / RATE), still(0.2, ("s5", 50)), still(0.6), still(0.4, ("s3", 300))
    expected = visits(watch(gallery, *shots, settings=Settings(scan_interval_s=0)))
    assert visits(watch(gallery, *shots)) == expected
    assert len(expected) == 2


def test_a_moving_face_has_a_box_in_every_frame(gallery):
    results = watch(gallery, [picture(("s1", x)) for x in range(0, 380, 8)])[:-1]
    lefts = np.array([face.box.x for each in results for face in each.faces])
    assert np.ptp(lefts - np.arange(0, 380, 8)) < 12
    assert {face.track for each in results for face in each.faces} == {1}


def test_events_come_in_order_with_one_id(gallery):
    events = list(stream.events(film("scene.mp4", still(1, ("s3", 50))), gallery))
    assert [event.kind for event in events] == ["arrival", "naming", "departure"]
    assert len({event.visit.id for event in events}) == 1
    assert events[-1].visit.frames == RATE


@pytest.mark.parametrize(("rate", "frames", "expected"), [(2, 1, 1), (10, 2, 1), (60, 8, 0)])
def test_a_fifth_of_a_second_is_counted_at_the_true_frame_rate(gallery, rate, frames, expected):
    watcher = stream.Watcher(gallery, Settings(scan_interval_s=0))
    for index in range(frames + 2):
        watcher.update(picture(("s3", 50)) if index < frames else picture(), index / rate)
    assert len(watcher.finish()) == expected


def test_a_visit_after_a_gap_in_the_frames_starts_after_the_gap(gallery):
    times = [at / RATE + 20 * (at >= RATE) for at in range(2 * RATE)]
    video = film("gap.mkv", still(2, ("s3", 50)), times_s=times)
    assert visits(stream.watch(video, gallery)) == [("s3", 0, 0.96), ("s3", 21, 21.96)]
