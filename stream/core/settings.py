"""What a user may choose about a run."""

import os
from dataclasses import dataclass
from numbers import Real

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


DEFAULTS = Settings()
