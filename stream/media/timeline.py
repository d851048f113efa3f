"""Turns a stream's timestamps into seconds from its start."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TypeVar, cast

import av
from av.container import InputContainer
from av.stream import Stream

_MAY_LEAP = cast(int, av.format.Flags.ts_discont.value)
_UNTIMED = cast(int, av.format.Flags.no_timestamps.value)
_LEAP_S = 10.0
"""A longer gap is a recorder that stores only motion, or else a damaged timestamp."""
_LONGEST_JITTER_S = 0.5
_MPEG_TICKS = 2**33
"""FFmpeg takes an MPEG clock that restarts for one that has wrapped, and adds this."""
SMALLEST_STEP_S = 0.001
"""Keeps two frames from having one time."""

Item = TypeVar("Item")


def start_of(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def is_raw(container: InputContainer) -> bool:
    """A bare stream of pictures, whose timestamps FFmpeg makes up."""
    return bool(container.format.flags & _UNTIMED)


def with_following(items: Iterable[Item]) -> Iterator[tuple[Item, Item | None]]:
    return cast(Iterator[tuple[Item, Item | None]], pairwise(chain(items, [None])))


class Timeline:
    """Seconds from the start, always rising, whatever timestamps are missing or restart."""

    def __init__(self, container: InputContainer, stream: Stream, usual_step_s: float) -> None:
        self._tick_s, self._is_raw = float(stream.time_base or 0), is_raw(container)
        self._offset_s = -start_of(container)
        self._usual_step_s = usual_step_s
        # A leap past the stated end is damage, but MPEG-TS and its kin state none.
        stated_s = (container.duration or math.inf) / av.time_base + _LEAP_S
        may_leap = container.format.flags & _MAY_LEAP
        self._latest_s = math.inf if may_leap else stated_s
        self._longest_item_s = _LEAP_S if may_leap else stated_s
        self._wrap = _MPEG_TICKS if container.format.name in ("mpegts", "mpeg") else math.inf
        self._last_s, self._last_timestamp = -1.0, 0
        self.end_s = 0.0
        """When the latest item ends."""
        self.gaps_s = 0.0
        """The time so far that no item covered, without the leaps."""

    def is_leap(self, timestamp: int | None) -> bool:
        return self._time_of(timestamp) - self.end_s > _LEAP_S

    def place(
        self, timestamp: int | None, ticks: int | None, following: int | None = None
    ) -> float:
        """The time of the next item, which lasts for `ticks`.

        For a leap, give the timestamp of the item after it, which tells whether it is real.
        """
        length_s = (ticks or 0) * self._tick_s
        if not SMALLEST_STEP_S < length_s < self._longest_item_s:
            length_s = self._usual_step_s
        time_s = self._time_of(timestamp)
        gap_s, restarted = time_s - self.end_s, time_s < self._last_s - _LONGEST_JITTER_S
        if restarted or (gap_s > _LEAP_S and not self._is_real_leap(timestamp or 0, following)):
            self._offset_s -= gap_s
            time_s = self.end_s
        elif length_s / 2 < gap_s <= _LEAP_S and self._last_s >= 0:
            self.gaps_s += gap_s
        if time_s <= self._last_s or time_s < 0:
            time_s = max(0.0, self._last_s + SMALLEST_STEP_S)
        self._last_s, self._last_timestamp = time_s, timestamp or self._last_timestamp
        self.end_s = time_s + length_s
        return time_s

    def _time_of(self, timestamp: int | None) -> float:
        if timestamp is None or self._is_raw:
            return self.end_s
        return timestamp * self._tick_s + self._offset_s

    def _is_real_leap(self, timestamp: int, following: int | None) -> bool:
        time_s = self._time_of(timestamp)
        comes_back = following is not None and self._time_of(following) < time_s - _LEAP_S
        has_restarted = self._last_timestamp < self._wrap <= timestamp
        return time_s <= self._latest_s and not (comes_back or has_restarted)
