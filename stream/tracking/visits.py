"""Decides when to look at each track, and whose stay its frames belong to."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

from stream.core.clocks import Clock
from stream.core.results import UNKNOWN, Event, Face, Likeness, Visit
from stream.faces.naming import Namer
from stream.tracking.looker import Looker
from stream.tracking.register import Register, bridge_s
from stream.tracking.scans import CLOCK_SLACK_S
from stream.tracking.stay import Link, Look, Stay, Stretch
from stream.tracking.tracks import COAST_S, Moment, Track

_BELIEF_S = 0.2
"""An unnamed face needs a sure score for this long, or a weaker one for longer."""
_EARLY_LOOKS = 4
"""The mean of this many looks is steady enough to name."""
_EARLY_LOOK_S = 0.1
"""A new face is looked at often, so that it has its name within half a second."""
_DRIFTED_LOOK_S = 0.2
"""A named face that no longer looks as it did may be fading into another."""
_UNNAMED_LOOK_S = 0.3
"""Any look may be the one that names a stranger."""
_LATER_LOOK_S = 1.0
"""For a face that shows no sign of change."""
_LONGEST_FRAME_S = 1.0
"""A longer wait for a frame is an outage, not the frame rate."""


@dataclass(slots=True)
class _Notes:
    """On one track."""

    number: int
    """Changes when the track passes to another person."""
    looked_s: float = float("-inf")


class Visits:
    def __init__(self, source: str, namer: Namer, seed: str, rate: float | None = None) -> None:
        """Visits' ids follow from `seed`. `rate` is the frame rate, if the user has given it."""
        self.register = Register(namer, bridge_s(rate))
        self.register.frame_interval_s = min(1 / rate, _LONGEST_FRAME_S) if rate else 0
        self.clock: Clock | None = None
        self._source, self._seed, self._now = source, seed, float("inf")
        self._notes: dict[Track, _Notes] = {}
        self._numbers = count(1)

    def open_visits(self) -> list[Visit]:
        return [stay.visit() for stay in self.register.stays if stay.announced_as]

    def likeness(self, visit_id: str) -> Likeness | None:
        """Any thread may ask."""
        stays = list(self.register.stays)
        return next((stay.likeness() for stay in stays if stay.id == visit_id), None)

    def take_said(self, names: Mapping[str, str]) -> None:
        self.register.take_said(names, self._now)

    def settled_before(self, now: float) -> float:
        """No visit that is still to depart can hold an earlier frame."""
        return min([now - COAST_S, *(stay.first_s for stay in self.register.stays)])

    def events(self, now: float) -> list[Event]:
        return self.register.events(now)

    def update(self, tracks: list[Track], looker: Looker, now: float) -> list[Face]:
        """Takes one frame's tracks, and gives a face for each that is visible."""
        register, visible = self.register, [track for track in tracks if track.visible]
        if now > self._now:  # A live source drops frames, and a recording's rate may vary.
            interval_s = min(now - self._now, _LONGEST_FRAME_S)
            usual_s = register.frame_interval_s or interval_s
            register.frame_interval_s = usual_s + (interval_s - usual_s) / 4
        self._now = now
        self._notes = {
            each: self._notes.get(each) or _Notes(next(self._numbers)) for each in tracks
        }
        wanted = [track for track in visible if self._needs_look(track, now)]
        for track, look in zip(wanted, looker.look(wanted) if wanted else (), strict=True):
            if self._needs_look_back(track, look) and (earlier := looker.look_back(track)):
                self._take(track, earlier.at, earlier, looker)
            self._take(track, track.moment, look, looker)
            track.mark_checked()
        for track in visible:
            if stay := self._stay_of(track):
                stay.extend_to(track.moment, track.is_as_checked)
                stay.last_box = track.place
                stay.is_believed |= track.sure_frames * register.frame_interval_s >= _BELIEF_S
        register.update(wanted, now)
        return [self._face(track) for track in visible]

    def _needs_look(self, track: Track, now: float) -> bool:
        """Recognition is spent on new faces, on changed ones, and now and then on the rest."""
        waited_s = now - self._notes[track].looked_s
        return waited_s >= self._look_interval_s(track) - CLOCK_SLACK_S

    def _look_interval_s(self, track: Track) -> float:
        stay = self._stay_of(track)
        if track.suspect or (stay and track.is_likely and track.jolted):
            return 0
        if track.is_likely and (stay is None or stay.evidence.looks < _EARLY_LOOKS):
            return _EARLY_LOOK_S
        if stay is None:
            return _LATER_LOOK_S
        if stay.name == UNKNOWN:
            return _UNNAMED_LOOK_S if stay.is_believed else _LATER_LOOK_S
        if stay.has_strayed:
            return _EARLY_LOOK_S
        return _DRIFTED_LOOK_S if track.has_drifted else _LATER_LOOK_S

    def _needs_look_back(self, track: Track, look: Look | None) -> bool:
        """A face changes little from one frame to the next, and much in a second."""
        stay = self._stay_of(track)
        if stay is None or look is None or self._notes[track].looked_s >= track.previous_s:
            return False
        return look.link is not Link.FOLLOWED and not self.register.same.is_plain(stay, look)

    def _take(self, track: Track, at: Moment, look: Look | None, looker: Looker) -> None:
        notes, stay, same = self._notes[track], self._stay_of(track), self.register.same
        is_new, notes.looked_s = math.isinf(notes.looked_s), at.time_s
        if look is None:
            if stay and track.suspect:
                stay.track, notes.number = None, next(self._numbers)
        elif stay is None:
            # An older track's past was someone else's, or spent at the frame's edge.
            first = Moment(track.first_s, 1) if is_new else at
            look = looker.with_wide_crop(look, ())
            stay = self._begin(track, Stretch([notes.number], first, at), [look])
            stay.entered_at = track.place
        else:
            goes_on = same.goes_on(stay, look)
            stay.add(looker.with_wide_crop(look, stay.evidence.best if goes_on else ()))
            latest = len(stay.recent) - 1
            between = same.fade_in(stay) if goes_on else range(latest, latest)
            if between is not None:
                self._split(track, stay, between)
            stay.has_strayed = same.has_strayed(stay)
            self.register.name(stay)

    def _stay_of(self, track: Track) -> Stay | None:
        return next((stay for stay in self.register.stays if stay.track is track), None)

    def _face(self, track: Track) -> Face:
        number, stay = self._notes[track].number, self._stay_of(track)
        stay = stay and (stay.reflects or stay)
        if stay is None or stay.announced_as is None:
            return Face(track.place, track=number)
        return Face(track.place, stay.name, stay.score, number, stay.id)

    def _begin(self, track: Track, stretch: Stretch, looks: list[Look]) -> Stay:
        stay = Stay(_visit_id(self._seed, looks[0]), self._source, self.clock, track, stretch)
        for look in looks:
            stay.add(look)
        self.register.stays.append(stay)
        self.register.name(stay)
        return stay

    def _split(self, track: Track, stay: Stay, between: range) -> None:
        """Frames between the last look at one person and the first at the next are nobody's."""
        notes, later = self._notes[track], stay.cut(between)
        numbers = [notes.number, next(self._numbers)]
        notes.number = numbers[-1]
        self._begin(track, Stretch(numbers, later[0].at, later[-1].at, stay.stretches[-1]), later)


def _visit_id(seed: str, first: Look) -> str:
    """From when and where it began, so that it is the same whoever is enrolled.

    The letter keeps a spreadsheet from reading an id such as 12e45678 as a number.
    """
    origin = seed, round(first.at.time_s, 3), round(first.box.x), round(first.box.y)
    return "v" + hashlib.sha256(ascii(origin).encode()).hexdigest()[:12]
