"""The time that a sheet covers, as a user types it."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from stream.answers.dates import is_ambiguous, parse_day, parse_moment
from stream.answers.presence import DAY_S, EPOCH, Span
from stream.core.errors import FacestreamError

Time = str | date | datetime | None
_CLOCK = re.compile(r"(\d\d?)(?:[:.h](\d\d)(?::(\d\d))?\s*([ap]\.?m\.?)?|\s*([ap]\.?m\.?))", re.I)
_DAYS_AGO = {"today": 0, "yesterday": 1}


class Bound(NamedTuple):
    """A day since 1970, seconds into it, or both. Without a day, it holds on every day."""

    day: int | None = None
    seconds: float | None = None


class Period(NamedTuple):
    start: Bound = Bound()
    end: Bound = Bound()

    @property
    def has_days(self) -> bool:
        return self.start.day is not None or self.end.day is not None

    def on(self, day: int | None) -> Span | None:
        """The seconds of that day that it covers. An undated recording starts at 00:00."""
        first, last = (bound.day for bound in self)
        if day is None:
            if self.has_days:
                return None
        elif not (-math.inf if first is None else first) <= day <= (day if last is None else last):
            return None
        start_s, end_s = (bound.seconds if bound.day in (None, day) else None for bound in self)
        return start_s or 0, math.inf if end_s is None else end_s


def read_period(start: Time, end: Time, day_first: bool | None, zone: tzinfo | None) -> Period:
    """A time with an offset is turned into `zone`, which is the log's."""
    first, last = (
        read_bound(each, option, day_first, zone)
        for each, option in ((start, "--from"), (end, "--to"))
    )
    if first.day is not None and first.seconds is not None and last.seconds is not None:
        last = last._replace(day=first.day if last.day is None else last.day)
    days = (0, 0) if None in (first.day, last.day) else (first.day, last.day)
    if (days[0], first.seconds or 0) >= (days[1], DAY_S if last.seconds is None else last.seconds):
        raise FacestreamError(f"--to {end} is not after --from {start}")
    return Period(first, last)


def read_bound(
    time: Time, option: str, day_first: bool | None = None, zone: tzinfo | None = None
) -> Bound:
    if time is None:
        return Bound()
    text = " ".join(str(time).split())
    if text.lower() in _DAYS_AGO:
        return Bound((date.today() - timedelta(_DAYS_AGO[text.lower()]) - EPOCH.date()).days)
    if day_first is None and is_ambiguous(text):
        raise FacestreamError(
            f"{option} {text} may have the day or the month first; write it as 2026-03-04, "
            "or pass --day-first or --month-first"
        )
    with suppress(ValueError, OverflowError):
        if clock := _CLOCK.fullmatch(text):
            hour, minute, second, *half = clock.groups("")
            spelled = f"1970-01-01 {hour}:{minute or '00'}:{second or '00'} {''.join(half)}"
            is_midnight = (hour, minute) == ("24", "00")
            since = timedelta(1) if is_midnight else parse_moment(spelled.strip(), False) - EPOCH
            return Bound(None, since.total_seconds())
        if ":" not in text:
            return Bound((parse_day(text, bool(day_first)) - EPOCH.date()).days)
        moment = parse_moment(text, bool(day_first))
        since = (moment.astimezone(zone) if moment.tzinfo else moment).replace(tzinfo=None) - EPOCH
        return Bound(since.days, since.total_seconds() % DAY_S)
    raise FacestreamError(
        f"{option} is {text!r}; give a day, a time or both, such as 2026-03-04, 09:00 or today"
    )
