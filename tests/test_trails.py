"""Each rule for hiding, with a made-up detector and a texture for a face."""

from typing import NamedTuple

import cv2
import numpy as np
import pytest

from cascades.detection import Grades
from cascades.grouping import overlap
from stream.core.results import Box, Face
from stream.media.pictures import PictureFrame
from stream.outputs.hiding import Doubt, Hider, Policy

RATE, SIDE, WIDTH = 25, 48, 400
TEXTURE = cv2.resize(np.random.default_rng(0).uniform(20, 230, (8, 8)), (SIDE, SIDE))


class Spot(NamedTuple):
    x: int = 100
    score: float = 0.99
    """At 0 only its pixels show it."""
    is_proposed: bool = True
    """Whether a scan finds it."""
    name: str | None = None
    """What the frame loop calls it, if that has it."""


class Film:
    grades = Grades()

    def __init__(self, frames, cuts=(), has_hindsight=True):
        self._spots, self.hidings = {}, []
        hider = Hider(Policy.of("unknown", self), has_hindsight)
        for index, spots in enumerate(frames):
            shade = 90 + 70 * (sum(index >= cut for cut in cuts) % 2)
            wide = np.full((160, WIDTH + 400), shade, np.uint8)
            for spot in spots:
                wide[60 : 60 + SIDE, 200 + spot.x :][:, :SIDE] = TEXTURE
            frame = PictureFrame.of(wide[:, 200:-200], index, index / RATE, None)
            frame.grey[0, :8] = 255 * np.unpackbits(np.uint8([index]))
            self._spots[index] = spots
            faces = [Face(Box(each.x, 60, SIDE, SIDE), each.name) for each in spots if each.name]
            self.hidings += [hiding for _, hiding in hider.add(frame, faces)]
        self.hidings += [hiding for _, hiding in hider.finish()]

    def _in(self, pyramid):
        return self._spots[np.packbits(pyramid.octave(0)[0, :8])[0]]

    def detect(self, pyramid, min_size, threshold, region, max_size):
        seen = [s for s in self._in(pyramid) if s.is_proposed and s.score >= threshold]
        rows = [(s.x, 60, SIDE, SIDE, s.score) for s in seen if min_size <= SIDE < max_size]
        return np.array(rows, float).reshape(-1, 5)

    def rescore(self, pyramid, boxes):
        spots = [np.array([s.x, 60, SIDE, SIDE, s.score]) for s in self._in(pyramid) if s.score]
        near = (next((s for s in spots if overlap(s, b)[0] > 0.4), [*b[:4], 0]) for b in boxes)
        return np.array(list(near))

    def covered(self):
        return [index for index, hiding in enumerate(self.hidings) if hiding.hidden]

    def doubts(self):
        return {doubt for hiding in self.hidings for doubt, *_ in hiding.doubts}


def frames(count, *spots):
    return [spots] * count


SEEN, EMPTY = frames(10, Spot()), frames(10)
CASES = {
    "from its first frame": (frames(3) + SEEN, (), range(3, 13)),
    "back through a profile": (frames(40, Spot(100, 0.3, False)) + SEEN, (), range(50)),
    "on through a profile": (SEEN + frames(80, Spot(100, 0.3, False)), (), range(90)),
    "for a while by its pixels": (SEEN + frames(40, Spot(score=0)), (), range(20)),
    "not where it has gone": (SEEN + EMPTY, (), range(10)),
    "through a gap": (SEEN + frames(20) + frames(10, Spot(140)), (), range(40)),
    "not through a long gap": (SEEN + frames(45) + SEEN, (), [*range(10), *range(55, 65)]),
    "not to another face": (SEEN + EMPTY + frames(2, Spot(300)), (), [*range(10), 20, 21]),
    "no gap across a cut": (SEEN + EMPTY + SEEN, [15], [*range(10), *range(20, 30)]),
    "no guess after a cut": (SEEN + frames(10, Spot(score=0)), [10], range(10)),
    "no guess before a cut": (frames(10, Spot(score=0)) + SEEN, [10], range(10, 20)),
    "the last frame before a cut": (frames(5) + frames(1, Spot()) + EMPTY, [6], [5]),
    "the last frame of all": (frames(5) + frames(1, Spot()), (), [5]),
    "never a face": (frames(30, Spot(score=0.41)), (), []),
    "a pattern": (frames(30, Spot(score=0.55)), (), []),
    "weak, but for long": (frames(30, Spot(score=0.65)), (), range(30)),
    "weak at the edge": (frames(30, Spot(-20, 0.7)), (), []),
    "a blend at a cut": (SEEN + frames(1, Spot(score=0.5)) + EMPTY, [10, 11], range(11)),
    "a gap before a weak start": (SEEN + EMPTY + frames(6, Spot(score=0.45)) + SEEN, (), range(36)),
    "between a stranger and a name": (
        frames(5, Spot(name="unknown")) + frames(3, Spot()) + frames(5, Spot(name="Ada")),
        (),
        range(8),
    ),
    "a face after all": (frames(30, Spot(score=0.41)) + SEEN, (), range(40)),
    "a named face": (frames(10, Spot(name="Ada")), (), []),
    "a stranger": (frames(10, Spot(name="unknown-2")), (), range(10)),
    "just beside a name": (frames(5, Spot()) + frames(5, Spot(name="Ada")) + SEEN, (), []),
    "long after a name": (frames(5, Spot(name="Ada")) + SEEN + SEEN, (), range(17, 25)),
    "no name across a cut": (frames(5, Spot(name="Ada")) + SEEN, [5], range(5, 15)),
    "between a name and a stranger": (
        frames(5, Spot(name="Ada")) + frames(3, Spot()) + frames(5, Spot(name="unknown")),
        (),
        range(5, 13),
    ),
}


@pytest.mark.parametrize(("shots", "cuts", "expected"), CASES.values(), ids=list(CASES))
def test_what_is_covered(shots, cuts, expected):
    assert Film(shots, cuts).covered() == list(expected)


@pytest.mark.parametrize("step", [1, -1], ids=["coming", "going"])
def test_a_face_is_covered_while_any_of_it_is_in_the_picture(step):
    places = range(-46, 60, 4)[::step]
    film = Film([(Spot(x, 0.99 * (x > -20)),) for x in places])
    for x, hiding in zip(places, film.hidings, strict=True):
        assert any(abs(box.x + (box.w - SIDE) / 2 - x) < 8 for box in hiding.hidden)


def test_a_cover_moves_with_a_turned_head_and_stays_tight():
    places = range(100, 140, 4)
    film = Film(SEEN + [(Spot(x, 0),) for x in places])
    for x, hiding in zip(places, film.hidings[10:], strict=True):
        (box,) = hiding.hidden
        assert box.x < x < x + SIDE < box.x + box.w
        assert box.w < 1.3 * SIDE


def test_without_hindsight_every_hint_is_covered_at_once():
    assert Film(frames(3) + frames(3, Spot(score=0.45)), has_hindsight=False).covered() == [3, 4, 5]


@pytest.mark.parametrize(
    ("shots", "cuts", "expected"),
    [
        (SEEN + EMPTY, (), {Doubt.LOST}),
        (SEEN + EMPTY, [10], set()),
        (SEEN + EMPTY + SEEN, (), set()),
        (frames(10, Spot(name="Ada")) + EMPTY, (), set()),
        (frames(1, Spot(score=0.55)) + EMPTY, (), {Doubt.FAINT}),
    ],
)
def test_what_is_listed_as_unsure(shots, cuts, expected):
    assert Film(shots, cuts).doubts() == expected
