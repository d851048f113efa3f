"""The axes that all people share, and each person's bars and figures along them."""

from collections.abc import Iterable
from datetime import timedelta
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from stream.answers.presence import DAY_S, EPOCH, Person, Span, total_s

STRIP_WIDTH = 1000
_THINNEST_BAR = 3
"""So that a short visit can still be seen."""
_TICKS = (0, 0.25, 0.5, 0.75, 1)


class Line(NamedTuple):
    """One person on one day, or in one recording."""

    label: str
    present: str
    first: str
    last: str
    bars: str


class Timeline(NamedTuple):
    """One person along one axis."""

    first_seen: str
    last_seen: str
    bars: str
    lines: list[Line]


class Calendar:
    """From the first dated sighting to the last."""

    title, line_title = "By date", "Day"
    line_ticks = ("00:00", "06:00", "12:00", "18:00", "24:00")

    def __init__(self, people: list[Person]) -> None:
        spans = [span for person in people for span in self._spans(person)]
        self._start = min((start for start, _ in spans), default=0)
        self._length = max((end for _, end in spans), default=0) - self._start
        moments = (self._start + tick * self._length for tick in _TICKS)
        label = _day_and_clock if self._length < 14 * DAY_S else lambda s: _day(int(s // DAY_S))
        self.ticks = [label(moment) for moment in moments] if spans else []

    def timeline(self, person: Person) -> Timeline | None:
        if not (spans := self._spans(person)):
            return None
        lines = []
        for day, ours in reversed(person.days.items()):
            first, last = map(_clock, _ends(ours))
            lines.append(Line(_day(day), duration(total_s(ours)), first, last, bars(ours, DAY_S)))
        first, last = map(_day_and_clock, _ends(spans))
        return Timeline(first, last, bars(spans, self._length, self._start), lines)

    @staticmethod
    def _spans(person: Person) -> list[Span]:
        return [
            (day * DAY_S + start, day * DAY_S + end)
            for day, spans in person.days.items()
            for start, end in spans
        ]


class Recordings:
    """The recordings without a date, end to end by name, each as long as its last sighting."""

    title, line_title = "Recordings without a date, end to end", "Recording"
    line_ticks = ("start", "last face")

    def __init__(self, people: list[Person]) -> None:
        lengths: dict[str, float] = {}
        for person in people:
            for source, spans in person.recordings.items():
                lengths[source] = max(lengths.get(source, 0), spans[-1][1])
        self._lengths = dict(sorted(lengths.items()))
        starts = accumulate(self._lengths.values(), initial=0.0)
        self._starts = dict(zip(self._lengths, starts, strict=False))
        self._length = sum(lengths.values())
        self.ticks = [_position(tick * self._length) for tick in _TICKS] if lengths else []

    def timeline(self, person: Person) -> Timeline | None:
        if not person.recordings:
            return None
        lines, spans = [], []
        for source, ours in sorted(person.recordings.items()):
            first, last = map(_position, _ends(ours))
            strip = bars(ours, self._lengths[source])
            lines.append(Line(source, duration(total_s(ours)), first, last, strip))
            origin = self._starts[source]
            spans += [(origin + start, origin + end) for start, end in ours]
        first_seen = f"{lines[0].label} at {lines[0].first}"
        last_seen = f"{lines[-1].label} at {lines[-1].last}"
        return Timeline(first_seen, last_seen, bars(spans, self._length), lines)


def bars(spans: Iterable[Span], length: float, origin: float = 0.0) -> str:
    """An SVG path of the spans, joined where they touch so that its size has a bound."""
    scale = STRIP_WIDTH / (length or 1)
    joined: list[list[int]] = []
    for start, end in sorted(spans):
        left = min(int((start - origin) * scale), STRIP_WIDTH - _THINNEST_BAR)
        right = max(int((end - origin) * scale), left + _THINNEST_BAR)
        if joined and left <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], right)
        else:
            joined.append([left, right])
    return "".join([f"M{left} 1H{right}" for left, right in joined])


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60:,} h {minutes % 60:02} min"
    return f"{minutes} min {seconds:02} s" if minutes else f"{seconds} s"


def _ends(spans: list[Span]) -> Span:
    return min(spans)[0], max([end for _, end in spans])


@lru_cache(maxsize=4096)
def _day(day: int) -> str:
    return f"{EPOCH + timedelta(days=day):%a %Y-%m-%d}"


def _clock(seconds: float) -> str:
    whole = int(seconds + 1e-4)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"


def _day_and_clock(seconds: float) -> str:
    return f"{EPOCH + timedelta(seconds=seconds + 1e-4):%Y-%m-%d %H:%M:%S}"


def _position(seconds: float) -> str:
    """A time as a video player shows it."""
    return _clock(max(seconds, 0)).removeprefix("00:").removeprefix("0")
