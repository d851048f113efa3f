"""Notices from the faces that a picture is on its side, upside down or squeezed."""

from __future__ import annotations

import logging
import math
from collections import Counter, deque

import numpy as np

from cascades.grouping import SCORE
from cascades.patches import Pyramid
from stream.core.settings import Settings
from stream.faces.finder import UPRIGHT_SCORE, least_turned_size, load_finder
from stream.media.frame import DecodedFrame
from stream.media.geometry import AS_IT_IS, Shape
from stream.media.source import Frames, Source
from stream.tracking.changes import Changes

_VOTES = 3
"""This many samples in a row must agree on a shape."""
_VOTING_STEP_S = 0.08
"""Between those samples."""
_VOTING_PATIENCE_S = 0.5
"""A face that has not shown again by then was a fluke."""
_FIRST_STEP_S = 0.4
_LONGEST_STEP_S = 3.0
_STEP_GROWTH_S = 0.15
"""With each scan that finds nothing, so that busy footage without faces costs little."""
_BUSY_STEP_S = 1.5
"""From this step on, no frames are held back until a face shows."""
_TURNED_STEP_S = 1.0
"""While faces bear a turn out."""
_WHOLE_EVERY_S = 30.0
_LEAST_HALVED_SIZE = 21
"""The picture is halved for as long as the smallest face keeps this many pixels."""
_LONGEST_HOLD_S = 3.0
_MOST_HELD_PIXELS = 48_000_000
"""While its shape is in doubt, a recording's latest frames are held back, up to these limits."""
_SCREEN_SHAPES = (1.1, 2.5)
"""Width over height. A picture may be squeezed if doubling one side brings it between these."""

log = logging.getLogger(__name__)


class FixedShape:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def along(self, frames: Frames, source: Source) -> Frames:
        return (frame and frame.reshaped(self.shape) for frame in frames)


class NoticedShape:
    """Samples what moves, in each shape that the picture could have, until faces show upright.

    A turn is never final, since the face that prompted it may have been lying down.
    """

    def __init__(self, settings: Settings, quiet: bool = False) -> None:
        self.shape, self.is_settled = AS_IT_IS, False
        self.votes: Counter[Shape] = Counter()
        self._settings, self._quiet, self._size = settings, quiet, (0, 0)
        self._finder = load_finder(settings.cascade, settings.aligner)

    def along(self, frames: Frames, source: Source) -> Frames:
        self._name, held = source.name, deque[DecodedFrame]()
        for frame in frames:
            if frame and (frame.width, frame.height) != self._size:
                while held:
                    yield held.popleft().reshaped(self.shape)
                self._start(frame.width, frame.height)
            if frame is None or (self.is_settled and not held):
                yield frame and frame.reshaped(self.shape)
                continue
            held.append(frame)
            if frame.time_s >= self._next_s:
                self._sample(frame)
            while held and (source.is_live or not self._may_put_right(held)):
                yield held.popleft().reshaped(self.shape)
        if not source.is_finished:
            return
        if held and self._streak and len(self.votes) == 1:
            self._adopt(self._streak[0])
        yield from (frame.reshaped(self.shape) for frame in held)

    def _may_put_right(self, held: deque[DecodedFrame]) -> bool:
        """Whether the oldest should wait: a face may be in it that is not yet a sure one."""
        is_hopeful = bool(self._streak) or self._step_s < _BUSY_STEP_S
        is_in_doubt = is_hopeful and held[0].time_s > self._clear_s and not self.is_settled
        is_recent = held[-1].time_s - held[0].time_s <= _LONGEST_HOLD_S or len(held) <= _VOTES
        return is_in_doubt and is_recent and len(held) * math.prod(self._size) <= _MOST_HELD_PIXELS

    def _start(self, width: int, height: int) -> None:
        self._size, self._candidates = (width, height), _candidates(width, height, self._settings)
        self._given = self.shape = self._candidates[0]
        self.is_settled = len(self._candidates) == 1 or not self._finder.tries_turns
        least = least_turned_size(width, height)
        self._halvings = int(math.log2(least / _LEAST_HALVED_SIZE))
        self._min_size = least / 2**self._halvings
        self._changes = Changes(least, _WHOLE_EVERY_S)
        self._next_s, self._voted_s, self._step_s = -math.inf, -math.inf, _FIRST_STEP_S
        self._streak: list[Shape] = []
        self._has_switched, self._clear_s = False, -math.inf

    def _sample(self, frame: DecodedFrame) -> None:
        now, pyramid = frame.time_s, Pyramid(frame.grey)
        changed = self._changes.region(pyramid, now)
        if self._streak:
            self._vote(self._best_shape(pyramid.octave(self._halvings)), now)
        elif changed:
            self._step_s = min(self._step_s + _STEP_GROWTH_S, _LONGEST_STEP_S)
            self._vote(self._best_shape(self._part(pyramid, changed)), now)
        else:
            self._clear_s = now
            self._step_s = max(self._step_s - 2 * _STEP_GROWTH_S, _FIRST_STEP_S)
        self._next_s = now + (_VOTING_STEP_S if self._streak else self._step_s)

    def _part(self, pyramid: Pyramid, region: tuple[int, ...]) -> np.ndarray:
        """With room for a face of which only a part has changed."""
        left, top, right, bottom = (side >> self._halvings for side in region)
        room = round(2 * self._min_size)
        rows = slice(max(top - room, 0), bottom + room)
        return pyramid.octave(self._halvings)[rows, max(left - room, 0) : right + room]

    def _best_shape(self, grey: np.ndarray) -> Shape | None:
        """Of the first turn that shows a sure face, the stretch that shows it best."""
        likeliest = [self._given, *self._streak[:1], self.shape, *self._candidates]
        for degrees in dict.fromkeys(shape.degrees for shape in likeliest):
            shapes = [shape for shape in self._candidates if shape.degrees == degrees]
            scores = [self._score(shape.applied_to(grey)) for shape in shapes]
            if max(scores) >= UPRIGHT_SCORE:
                return shapes[scores.index(max(scores))]
        return None

    def _score(self, grey: np.ndarray) -> float:
        return float(self._finder.cascade.detect(grey, self._min_size)[:, SCORE].max(initial=0))

    def _vote(self, shape: Shape | None, now: float) -> None:
        if shape is None:
            if now - self._voted_s > _VOTING_PATIENCE_S:
                self._streak = []
            return
        self.votes[shape] += 1
        self._voted_s = now
        self._streak = [*self._streak, shape] if shape in self._streak else [shape]
        if len(self._streak) == _VOTES or (self._has_switched and shape == self.shape):
            self._adopt(shape)
            self._clear_s = now

    def _adopt(self, shape: Shape) -> None:
        self._streak, self._step_s = [], _TURNED_STEP_S
        self._candidates = [each for each in self._candidates if each.stretch == shape.stretch]
        if shape != self.shape and not self._quiet:
            _report(self._name, shape, self._size)
        self._has_switched |= shape.degrees != self.shape.degrees
        self.shape, self.is_settled = shape, not self._has_switched

    def prevailing(self, name: str, quiet: bool) -> Shape:
        """One shape for all that it has seen. Upright faces count for more than lying ones."""
        if self.is_settled or not self._has_switched:
            shape = self.shape
        else:
            weights = {s: n * (_VOTES if s == self._given else 1) for s, n in self.votes.items()}
            shape = max(weights, key=weights.__getitem__)
        if shape != self._given and not quiet:
            _report(name, shape, self._size)
        others = [s for s, n in self.votes.items() if s.degrees != shape.degrees and n >= _VOTES]
        if others and not quiet:
            log.warning(
                "%s: some of its faces lie another way, and will be neither found nor hidden. "
                "A reading with --rotate %d finds those",
                *(name, others[0].degrees),
            )
        return shape


def _report(name: str, shape: Shape, size: tuple[int, int]) -> None:
    changes = [f"turned {shape.degrees}° clockwise"] * bool(shape.degrees)
    if shape.stretch != 1:
        width, height = shape.stretched(*size)
        changes.insert(0, f"stretched from {size[0]}x{size[1]} to {width}x{height}")
    log.warning(
        "%s: going by its faces, the picture is %s; --rotate and --aspect overrule",
        *(name, " and ".join(changes) or "now left as it is"),
    )


def _candidates(width: int, height: int, settings: Settings) -> list[Shape]:
    """The first is the picture as the user gave it."""
    turns = (0, 90, 270, 180) if settings.rotate is None else (settings.rotate % 360,)
    if aspect := settings.aspect_ratio:
        stretches = [aspect * height / width]
    else:
        least, most = _SCREEN_SHAPES
        stretches = [1, *(each for each in (2, 0.5) if least < each * width / height < most)]
    return [Shape(degrees, stretch) for degrees in turns for stretch in stretches]
