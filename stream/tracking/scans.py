"""Decides when and where to scan for new faces."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from cascades.patches import Pyramid
from cascades.scanner import SCALE_STEP, Region
from stream.tracking.changes import Changes

CLOCK_SLACK_S = 1e-3
"""Frame times are rounded, so an interval may come out a hair short."""
_LARGE = 36
"""Smaller faces take most of a scan's time, and being far off they stay in view for longer."""


@dataclass(slots=True)
class Band:
    """A range of face sizes, with a schedule of its own."""

    min_size: float
    max_size: float
    interval_s: float
    scanned_s: float = -math.inf
    changes: Changes = field(init=False)

    def __post_init__(self) -> None:
        self.changes = Changes(self.min_size)

    def is_due(self, now: float) -> bool:
        return not 0 <= now - self.scanned_s < self.interval_s - CLOCK_SLACK_S

    def take_region(self, pyramid: Pyramid, now: float) -> Region | None:
        """What is to be scanned now, if anything."""
        self.scanned_s = now
        if self.interval_s:
            return self.changes.region(pyramid, now)
        return 0, 0, pyramid.width, pyramid.height


def size_bands(min_size: float, interval_s: float, small_interval_s: float) -> list[Band]:
    """The large faces, then any small ones. Together they scan the scales that one scan would."""
    steps = int(np.ceil(np.log(_LARGE / min_size) / np.log(SCALE_STEP)))
    if steps <= 0 or interval_s == small_interval_s:
        return [Band(min_size, math.inf, interval_s)]
    large = min_size * SCALE_STEP**steps
    return [Band(large, math.inf, interval_s), Band(min_size, large, small_interval_s)]
