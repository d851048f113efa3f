"""The evidence gathered on one person while they are about."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream.core.clocks import Clock
from stream.core.results import UNKNOWN, Box, Event, EventKind, Likeness, Span, Visit
from stream.faces.vectors import unit
from stream.faces.wide_crops import WideCrop
from stream.tracking.tracks import Moment, Track

KEPT_CROPS = 10
"""As many as enrolling from a clip takes."""
_DISTINCT_S = 0.15
"""Crops that are closer in time than this show the same thing."""
_RECENT_LOOKS = 8
"""How far back a stay can still be split."""
_LEAST_WEIGHT = 0.01
"""So that a stay of nothing but useless looks still has an embedding."""


class Link(Enum):
    """How a face got from the frame before to this one."""

    FOLLOWED = auto()
    JOLTED = auto()
    SUSPECT = auto()

    @staticmethod
    def of(track: Track) -> Link:
        return Link.SUSPECT if track.suspect else Link.JOLTED if track.jolted else Link.FOLLOWED


class Look(NamedTuple):
    """One embedding of a track."""

    at: Moment
    link: Link
    quality: float
    crop: np.ndarray
    embedding: np.ndarray
    box: Box
    facing: complex = 0j
    """Moves as the head turns or nods: see `Aligned.facing`."""
    points: np.ndarray | None = None
    wide_crop: WideCrop | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    """The sum of some looks, in which the better ones count for more."""

    total: np.ndarray | float = 0.0
    looks: int = 0
    sizes: float = 0.0
    best: tuple[Look, ...] = ()
    """From different moments, the best first."""

    @staticmethod
    def of(looks: Iterable[Look]) -> Evidence:
        evidence = Evidence()
        for look in looks:
            weighted = (look.quality + _LEAST_WEIGHT) * look.embedding
            evidence = evidence.plus(Evidence(weighted, 1, look.box.w, (look,)))
        return evidence

    @cached_property
    def embedding(self) -> np.ndarray:
        return unit(np.asarray(self.total))

    @property
    def quality(self) -> float:
        return self.best[0].quality

    def plus(self, more: Evidence) -> Evidence:
        best: list[Look] = []
        for look in sorted(self.best + more.best, key=lambda look: -look.quality):
            if all(abs(look.at.time_s - kept.at.time_s) >= _DISTINCT_S for kept in best):
                best.append(look)
        looks, sizes = self.looks + more.looks, self.sizes + more.sizes
        return Evidence(self.total + more.total, looks, sizes, tuple(best[:KEPT_CROPS]))


@dataclass(slots=True)
class Stretch:
    """The frames of one track that belong to one stay."""

    numbers: list[int]
    """The track numbers that its faces were reported under; the last is the present one."""
    first: Moment
    last: Moment
    follows: Stretch | None = None
    """The stretch of the same track that this one was split from."""


class Stay:
    """Becomes a visit once it has been announced."""

    def __init__(
        self, visit_id: str, source: str, clock: Clock | None, track: Track, stretch: Stretch
    ) -> None:
        self.id, self.source, self._clock = visit_id, source, clock
        self.track: Track | None = track
        """None once that has passed to someone else."""
        self.stretches = [stretch]
        self.first_s, self.last_s = stretch.first.time_s, stretch.last.time_s
        self.candidate, self.score, self.similarity = UNKNOWN, 0.0, 0.0
        self.claim = UNKNOWN
        """The name that its looks alone would give it."""
        self.said: str | None = None
        """The name that the user has given it, which outranks that."""
        self.announced_as: str | None = None
        self.is_believed = False
        """The detector has been sure of this face for long enough that it is no print."""
        self.has_strayed = False
        """Its latest look was a good one, and yet unlike the rest."""
        self.taken_names: set[str] = set()
        """Names that someone in view at the same time had the better claim to."""
        self.reflects: Stay | None = None
        """The stay whose person this one shows a second time, in a mirror or on a screen."""
        self.reflected: list[Span] = []
        """Where the person was seen a second time."""
        self.entered_at: Box | None = None
        """Where its face came into view; None if it took the place of another face."""
        self.last_box = Box(0, 0, 0, 0)
        self.recent: list[Look] = []
        """The latest looks, all at the present track."""
        self._sure_until: list[Moment] = []
        """For each of those, the last frame that it vouches for."""
        self.evidence = self._older = Evidence()

    @property
    def name(self) -> str:
        return self.said or (UNKNOWN if self.claim in self.taken_names else self.claim)

    @property
    def frames(self) -> int:
        return sum(each.last.frames - each.first.frames + 1 for each in self.stretches)

    def add(self, look: Look) -> None:
        if self.recent and look.link is not Link.FOLLOWED:  # Any change was in this very frame.
            self._sure_until[-1] = self.stretches[-1].last
        self.recent.append(look)
        self._sure_until.append(look.at)
        self.evidence = self.evidence.plus(Evidence.of([look]))
        if len(self.recent) > _RECENT_LOOKS:
            self._older = self._older.plus(Evidence.of([self.recent.pop(0)]))
            self._sure_until.pop(0)

    def extend_to(self, moment: Moment, is_as_last_looked: bool = False) -> None:
        self.stretches[-1].last, self.last_s = moment, moment.time_s
        if is_as_last_looked:
            self._sure_until[-1] = moment

    def before(self, index: int) -> Evidence:
        """All that was known before the recent look with this index."""
        return self._older.plus(Evidence.of(self.recent[:index]))

    def cut(self, between: range) -> list[Look]:
        """Ends the stay at the last of the recent looks before these, and gives up those after."""
        self.evidence = self.before(between.start)
        self.recent, later = self.recent[: between.start], self.recent[between.stop :]
        del self._sure_until[between.start :]
        self.extend_to(self._sure_until[-1])
        self.track = None
        return later

    def start_afresh(self) -> list[Span]:
        """Gives up all its frames but the latest."""
        spans, last = self.spans(), self.stretches[-1]
        self.stretches, self.reflected = [Stretch(last.numbers[-1:], last.last, last.last)], []
        self.recent, self._older = [self.recent[-1]._replace(at=last.last)], self.before(-1)
        self._sure_until = [last.last]
        return spans

    def absorb(self, other: Stay) -> None:
        """Takes in another stay of the same person, whose frames do not overlap with these."""
        earlier, later = sorted((self, other), key=lambda stay: stay.last_s)
        last, first = earlier.stretches[-1], later.stretches[0]
        if first.follows is last:  # It was a false alarm, so the frames between are theirs too.
            first.numbers[:0], first.first = last.numbers, last.first
            first.follows = last.follows
            earlier.stretches.pop()
        self.stretches = earlier.stretches + later.stretches
        self._older = earlier.evidence.plus(later._older)
        self.evidence = earlier.evidence.plus(later.evidence)
        self.recent, self.last_s, self.last_box = later.recent, later.last_s, later.last_box
        self._sure_until = later._sure_until
        self.first_s, self.entered_at = min(self.first_s, other.first_s), earlier.entered_at
        self.track, self.reflected = later.track, self.reflected + other.reflected
        self.is_believed |= other.is_believed
        self.taken_names |= other.taken_names

    def visit(self) -> Visit:
        times = self.first_s, self.last_s
        start, end = (self._clock and self._clock.at(seconds) for seconds in times)
        guess = "" if self.candidate == UNKNOWN else self.candidate
        return Visit(
            self.source, self.name, start, end, *times, self.frames, self.score, self.id, guess
        )

    def likeness(self) -> Likeness:
        evidence = self.evidence
        good = [look for look in evidence.best if look.quality >= evidence.quality / 2]
        crops, wide_crops = [look.crop for look in good], [look.wide_crop for look in good]
        size = evidence.sizes / evidence.looks
        return Likeness(evidence.embedding, crops, evidence.quality, size, wide_crops)

    def spans(self) -> list[Span]:
        own = [Span(each.numbers, each.first.time_s, each.last.time_s) for each in self.stretches]
        return own + self.reflected

    def event(self, kind: EventKind) -> Event:
        return Event(kind, self.visit(), self.likeness())
