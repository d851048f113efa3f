"""Who was present when: visits gathered by person, by day and by recording."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from stream.core.results import Visit, is_stranger

DAY_S = 86400
EPOCH = datetime(1970, 1, 1)

Span = tuple[float, float]


class _Stay(NamedTuple):
    """Seconds on one unbroken clock, and what to add for the time that people saw."""

    start: float
    end: float
    offset: float = 0.0


@dataclass
class Person:
    name: str
    visits: list[Visit]
    days: dict[int, list[Span]] = field(default_factory=dict)
    """For each day since 1970, in order: seconds since local midnight."""
    recordings: dict[str, list[Span]] = field(default_factory=dict)
    """For each source without a date: seconds into it."""

    @property
    def present_s(self) -> float:
        return sum(map(total_s, [*self.days.values(), *self.recordings.values()]))


def total_s(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)


def summarise(visits: list[Visit]) -> list[Person]:
    """Enrolled people come before strangers, and frequent visitors first."""
    people: dict[str, Person] = {}
    dated: dict[str, list[_Stay]] = defaultdict(list)
    undated: dict[tuple[str, str], list[_Stay]] = defaultdict(list)
    offset = next((_offset_s(v.start) for v in visits if v.start and v.start.tzinfo), 0.0)
    for visit in visits:
        if visit.name not in people:
            people[visit.name] = Person(visit.name, [])
        people[visit.name].visits.append(visit)
        if visit.start is None or visit.end is None:
            undated[visit.name, visit.source].append(_Stay(visit.start_s, visit.end_s))
            continue
        if visit.start.tzinfo:  # A date without an offset takes that of the row before it.
            offset = _offset_s(visit.start)
        start = (visit.start.replace(tzinfo=None) - EPOCH).total_seconds() - offset
        length = (visit.end - visit.start).total_seconds()
        dated[visit.name].append(_Stay(start, start + length, offset))
    for name, stays in dated.items():
        people[name].days = _by_day(_without_overlaps(stays))
    for (name, source), stays in undated.items():
        people[name].recordings[source] = [stay[:2] for stay in _without_overlaps(stays)]
    return sorted(people.values(), key=lambda p: (is_stranger(p.name), -len(p.visits), p.name))


def _offset_s(moment: datetime) -> float:
    offset = moment.utcoffset()
    return offset.total_seconds() if offset else 0.0


def _without_overlaps(stays: list[_Stay]) -> Iterator[_Stay]:
    """Trim each stay to the time that no earlier one has counted."""
    counted_until = float("-inf")
    for stay in sorted(stays):
        if stay.end > counted_until:
            yield stay if stay.start >= counted_until else stay._replace(start=counted_until)
            counted_until = stay.end


def _by_day(stays: Iterable[_Stay]) -> dict[int, list[Span]]:
    days = defaultdict(list)
    for stay in stays:
        day, start = divmod(stay.start + stay.offset, DAY_S)
        end = start + (stay.end - stay.start)
        while end > DAY_S:
            days[int(day)].append((start, float(DAY_S)))
            day, start, end = day + 1, 0.0, end - DAY_S
        days[int(day)].append((start, end))
    return dict(sorted(days.items()))
