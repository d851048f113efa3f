"""Turns a stream's timestamps into the times that a player shows."""

from __future__ import annotations

import math
from typing import cast

import av
from av.container import InputContainer
from av.stream import Stream

_SPLICED = cast(int, av.format.Flags.ts_discont.value)
_LONGEST_GAP_S = 10.0
_LONGEST_JITTER_S = 0.5
SMALLEST_STEP_S = 0.001
"""Keeps two frames from having one time."""


def start_of(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


class Timeline:
    """Seconds from the start, always rising, whatever timestamps are missing or restart."""

    def __init__(self, container: InputContainer, stream: Stream, usual_step_s: float) -> None:
        self._tick_s = float(stream.time_base or 0)
        self._offset_s = -start_of(container)
        self._usual_step_s = usual_step_s
        # A leap past the stated end is damage. In MPEG-TS and its kin any leap is a splice.
        stated_s = (container.duration or math.inf) / av.time_base + _LONGEST_GAP_S
        self._latest_leap_s = 0.0 if container.format.flags & _SPLICED else stated_s
        self._last_s = -1.0
        self.end_s = 0.0
        """When the latest item ends."""
        self.gaps_s = 0.0
        """The time so far that no item covered."""

    def place(self, timestamp: int | None, ticks: int | None) -> float:
        """The time of the next item, which lasts for `ticks`."""
        length_s = (ticks or 0) * self._tick_s
        if not 0 < length_s < self._latest_leap_s + _LONGEST_GAP_S:
            length_s = self._usual_step_s
        time_s = self.end_s if timestamp is None else timestamp * self._tick_s + self._offset_s
        gap_s = time_s - self.end_s
        restarted = time_s < self._last_s - _LONGEST_JITTER_S
        if restarted or (gap_s > _LONGEST_GAP_S and time_s > self._latest_leap_s):
            self._offset_s -= gap_s
            time_s = self.end_s
        elif gap_s > length_s / 2 and self._last_s >= 0:
            self.gaps_s += gap_s
        if time_s <= self._last_s or time_s < 0:
            time_s = max(0.0, self._last_s + SMALLEST_STEP_S)
        self._last_s = time_s
        self.end_s = time_s + length_s
        return time_s
