"""Keeps one visit for each person who is about: names, joins, announces and ends their stays."""

from __future__ import annotations

from collections.abc import Mapping

from stream.core.results import UNKNOWN, Event, is_stranger
from stream.faces.naming import Namer
from stream.tracking.same_person import SamePerson
from stream.tracking.stay import Stay
from stream.tracking.tracks import Track

BRIDGE_S = 5.0
"""A visit goes on if the face is back within this time."""
SHORTEST_S = 0.2
"""A face that is seen for less starts no visit."""
DOUBT_S = 3.0
"""The longest that a stranger's arrival waits, while they may be someone who is already here."""

_STICKINESS = 4
"""A name stays until the chance that it is a stranger's is this many times the allowed rate."""
_ROUNDING_S = 0.01
"""The frame interval is an estimate, so SHORTEST_S gets this much slack."""


def bridge_s(rate: float | None) -> float:
    """In a slow time-lapse, a visit goes on from one picture to the next."""
    return max(BRIDGE_S, 1.5 / rate) if rate else BRIDGE_S


class Register:
    def __init__(self, namer: Namer, bridge_s: float = BRIDGE_S) -> None:
        self.namer, self.frame_interval_s, self._bridge_s = namer, 0.0, bridge_s
        self.same = SamePerson(namer)
        self.stays: list[Stay] = []
        self._events: list[Event] = []

    def name(self, stay: Stay) -> None:
        verdict = self.namer.verdict(stay.evidence.embedding, stay.evidence.quality)
        stay.candidate, stay.score, stay.similarity = verdict
        leeway = _STICKINESS if stay.candidate == stay.name and stay.announced_as else 1
        stay.claim = self.namer.name(verdict, leeway)

    def change_namer(self, namer: Namer) -> None:
        self.namer, self.same = namer, SamePerson(namer)
        for stay in self.stays:
            stay.claim = UNKNOWN
            self.name(stay)

    def take_said(self, names: Mapping[str, str], now: float) -> None:
        """By visit, all the names that the user has given to those who are about."""
        for stay in self.stays:
            said = names.get(stay.id)
            stay.said = UNKNOWN if said and is_stranger(said) else said
            if stay.announced_as:
                self._announce(stay, now)

    def update(self, looked_at: list[Track], now: float) -> None:
        """Call this once for each frame, when the stays in view have been extended to `now`."""
        for stay in [stay for stay in self.stays if stay.reflects]:
            self._end_reflection_if_alone(stay, now)
        for stay in [stay for stay in self.stays if stay.track in looked_at]:
            self._rejoin(stay)
        present = [stay for stay in self.stays if stay.last_s == now]
        if len(present) > 1:
            if looked_at:
                self._find_reflections(present)
            self._share_out_names([stay for stay in present if not stay.reflects])
        for stay in present:
            self._announce(stay, now)

    def events(self, now: float) -> list[Event]:
        """What has happened since the last call, with the departures that are due by `now`."""
        for stay in self.stays:
            if stay.announced_as is None:
                self._announce(stay, now)  # Doubt delays an arrival, even past the stay's end.
        gone = [stay for stay in self.stays if now - stay.last_s > self._bridge_s]
        for stay in sorted(gone, key=lambda stay: not stay.reflects):
            if stay.reflects:
                self._end_reflection_if_alone(stay, now)
            elif not self._is_awaited(stay, now):
                self._depart(stay)
        events, self._events = self._events, []
        return events

    def _rejoin(self, stay: Stay) -> None:
        """Joins a stay in view to an absent one of the same person."""
        lately = [each for each in self.stays if self._could_go_on_as(each, stay)]
        absent = [each for each in lately if self.same.returned(each, stay)]
        if absent and not stay.said:
            other = max(absent, key=lambda each: self.same.between(each, stay))
            self.stays = [
                each for each in self.stays if not self.same.was_a_lapse(other, each, stay)
            ]
            host, guest = sorted((other, stay), key=lambda each: not each.announced_as)
            self._merge(guest, host)

    def _merge(self, guest: Stay, host: Stay) -> None:
        self._withdraw(guest)
        host.absorb(guest)
        host.reflects = None
        self._drop(guest, host)
        self.name(host)

    def _find_reflections(self, present: list[Stay]) -> None:
        originals: list[Stay] = []
        for stay in sorted(present, key=_seniority):
            found = (each for each in originals if self.same.is_reflection(stay, each))
            stay.reflects = original = next(found, None)
            if original is None:
                originals.append(stay)
            else:
                self._withdraw(stay)
                original.first_s = min(original.first_s, stay.first_s)
                original.taken_names.discard(stay.claim)
                stay.taken_names.clear()

    def _end_reflection_if_alone(self, reflection: Stay, now: float) -> None:
        """Once one of the two faces is gone, the other carries the visit on."""
        original = reflection.reflects
        assert original
        if reflection.last_s < now:
            original.reflected += reflection.spans()
            self._drop(reflection, None)
        elif original.last_s < now:
            original.reflected += reflection.start_afresh()
            self._merge(reflection, original)

    def _share_out_names(self, people: list[Stay]) -> None:
        """These are different people, so a name goes to the best claim on it."""
        lead, given = self.namer.calibration.bars.better_claim, set()
        people.sort(key=lambda stay: -stay.similarity - lead * (stay.announced_as == stay.name))
        people.sort(key=lambda stay: not stay.said)
        for stay in people:
            if stay.name in given:
                stay.taken_names.add(stay.name)
            elif stay.name != UNKNOWN:
                given.add(stay.name)

    def _announce(self, stay: Stay, now: float) -> None:
        if stay.announced_as is None:
            if not self._is_a_visit(stay) or self._is_in_doubt(stay, now):
                return
            self._events.append(stay.event("arrival"))
            stay.announced_as = UNKNOWN
        if stay.announced_as != stay.name:
            self._events.append(stay.event("naming"))
            stay.announced_as = stay.name

    def _withdraw(self, stay: Stay) -> None:
        if stay.announced_as:
            self._events.append(stay.event("merge"))
            stay.announced_as = None

    def _is_a_visit(self, stay: Stay) -> bool:
        lasted = stay.frames * self.frame_interval_s >= SHORTEST_S - _ROUNDING_S
        return lasted and not stay.reflects and (stay.is_believed or stay.name != UNKNOWN)

    def _is_in_doubt(self, stay: Stay, now: float) -> bool:
        """Whether a stranger may yet prove to be someone who has already arrived."""
        if stay.name != UNKNOWN or now - stay.first_s >= DOUBT_S:
            return False
        return any(each.announced_as and self.same.may_be(each, stay) for each in self.stays)

    def _is_awaited(self, absent: Stay, now: float) -> bool:
        """Whether its departure waits for a face that came in time, and is still in doubt."""
        return any(
            stay.announced_as is None
            and self._could_go_on_as(absent, stay)
            and now - stay.first_s < DOUBT_S
            and self.same.may_be(absent, stay)
            for stay in self.stays
        )

    def _depart(self, stay: Stay) -> None:
        self._drop(stay, None)
        if stay.announced_as:
            self._events.append(stay.event("departure")._replace(spans=stay.spans()))

    def _drop(self, stay: Stay, heir: Stay | None) -> None:
        self.stays.remove(stay)
        for other in self.stays:
            if other.reflects is stay:
                other.reflects = heir

    def _could_go_on_as(self, absent: Stay, later: Stay) -> bool:
        return 0 < later.first_s - absent.last_s <= self._bridge_s


def _seniority(stay: Stay) -> tuple[bool, bool, bool, float]:
    """Of two faces of one person, the first in this order keeps the visit."""
    return not stay.said, stay.claim == UNKNOWN, not stay.announced_as, -stay.evidence.quality
