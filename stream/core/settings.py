"""What a user may choose about a run."""

import os
import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from numbers import Real

from stream.core.clocks import Stamp, UnclearDate, zone_called
from stream.core.errors import FacestreamError, check_type

MIN_SIZE = 24
"""The smallest face that can be named. Halving it makes a scan about four times as slow."""
FALSE_ACCEPT = 0.01
"""A wrong name hurts more than no name."""
NEAR_MISS = 0.9
"""The score from which a stranger's best guess is worth showing."""
SCAN_INTERVAL_S = 0.2
"""As long as the shortest visit, so that none falls between two scans."""
_LEAST_MIN_SIZE = 16
"""The cascade's own limit, repeated because `--help` must not import numba."""
_RATES = (1e-5, 1000)
"""From a picture a day."""
_WIDEST = 8
_RATIO = r"(\d+(?:\.\d+)?)(?: ?[:/xX×] ?([1-9]\d*(?:\.\d+)?))?"


@dataclass(frozen=True)
class Settings:
    min_size: int = MIN_SIZE
    """The width of the smallest face to look for, in pixels."""
    false_accept: float = FALSE_ACCEPT
    """The chance that a stranger's visit gets anyone's name."""
    scan_interval_s: float = SCAN_INTERVAL_S
    """The time between scans of the whole frame; 0 scans every frame."""
    cascade: str | None = None
    aligner: str | None = None
    """Files to use in place of the shipped models."""
    quick: bool = False
    """Decode a recording only around the keyframes that show a face or a change."""
    rotate: int | None = None
    """Degrees to turn a video's picture clockwise. None goes by the faces."""
    aspect: str | None = None
    """Its true width and height before that turn, as 16:9. None goes by the faces."""
    start: str | datetime | None = None
    """When a recording began, whatever it says itself."""
    timezone: str | None = None
    """The zone that the recorder's clock was in. Visits are dated in it."""
    rate: float | None = None
    """The frames a second at which a recording was filmed, if it plays at another rate."""

    def __post_init__(self) -> None:
        for name in ("min_size", "false_accept", "scan_interval_s"):
            check_type(name, getattr(self, name), Real, "a number")
        for name in ("cascade", "aligner"):
            check_type(name, getattr(self, name), str | os.PathLike | None, "a path")
        if self.min_size < _LEAST_MIN_SIZE:
            raise FacestreamError(f"--min-size is {self.min_size}; the least is {_LEAST_MIN_SIZE}")
        if not 0 < self.false_accept <= 1:
            raise FacestreamError(
                f"--false-accept is {self.false_accept:g}; give a share between 0 and 1, "
                "such as 0.01 for 1%"
            )
        if not self.scan_interval_s >= 0:
            raise FacestreamError("--scan-interval cannot be negative")
        self._check_overrulings()

    def _check_overrulings(self) -> None:
        check_type("rotate", self.rotate, int | None, "a whole number")
        check_type("rate", self.rate, Real | None, "a number")
        check_type("start", self.start, str | datetime | None, "a datetime")
        for name in ("aspect", "timezone"):
            check_type(name, getattr(self, name), str | None, "text")
        if (self.rotate or 0) % 90:
            raise FacestreamError(f"--rotate is {self.rotate}; give 0, 90, 180 or 270")
        if self.rate is not None and not _RATES[0] <= self.rate <= _RATES[1]:
            raise FacestreamError(
                "--rate must be from {:g} to {:g} frames a second".format(*_RATES)
            )
        if self.aspect is not None and not 1 / _WIDEST <= self.aspect_ratio <= _WIDEST:
            raise FacestreamError(f"--aspect: {self.aspect!r} is not like 16:9 or 4:3")
        try:
            zone_called(self.timezone)
            if stamp := self.start_stamp:
                stamp.clock(self.timezone)
        except UnclearDate as cause:
            example = "2026-03-04T09:15:00+01:00"
            raise FacestreamError(f"--start: {cause}; write it like {example}") from None

    @property
    def aspect_ratio(self) -> float:
        """0 if none was given."""
        found = re.fullmatch(_RATIO, (self.aspect or "").strip())
        return float(found[1]) / float(found[2] or 1) if found else 0

    @property
    def zone(self) -> tzinfo | None:
        return zone_called(self.timezone)

    @property
    def start_stamp(self) -> Stamp | None:
        if not isinstance(self.start, str):
            return Stamp(self.start) if self.start else None
        from stream.core.spelled_dates import stamp_in_text

        if not (stamp := stamp_in_text(self.start)):
            raise UnclearDate(f"{self.start!r} is not a date with a time")
        return stamp


DEFAULTS = Settings()
