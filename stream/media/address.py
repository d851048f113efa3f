"""What the text that names a source means."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

CAMERA_PREFIX = "camera:"
PATTERN_PREFIX = "lavfi:"
REPLAY_PREFIX = "replay:"

_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
# A password may hold any character, so it runs to the last @, unless that @ lies in a query.
_PASSWORD = re.compile(r"(://[^/:\[]*):(?!\d+/[^@]*[?=]).*@", re.DOTALL)
_SECRET_VALUE = re.compile(
    r"((?:pas|pwd?|psk|token|key|secret|auth|sig|credential|session|jwt|streamid)[\w-]*=)[^&]*",
    re.IGNORECASE,
)


class Kind(Enum):
    FILE = auto()
    CAMERA = auto()
    NETWORK = auto()
    PIPE = auto()
    PATTERN = auto()
    REPLAY = auto()


@dataclass(frozen=True)
class Address:
    """A source as the user gave it. Only `name` may be shown: `spec` can hold a password."""

    spec: str = field(repr=False)
    size: tuple[int, int] | None = None
    rate: float | None = None
    title: str | None = None
    """What the user calls it."""
    kind: Kind = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", _kind_of(self.spec))

    @property
    def name(self) -> str:
        if self.title:
            return self.title
        if "://" not in self.spec:
            return self.spec
        return _SECRET_VALUE.sub(r"\1", _PASSWORD.sub(r"\1@", self.spec))


def _kind_of(spec: str) -> Kind:
    if _URL.match(spec):
        return Kind.NETWORK
    if spec == "-" or (os.path.exists(spec) and Path(spec).is_fifo()):
        return Kind.PIPE
    if os.path.isfile(spec):
        return Kind.FILE
    if spec.isdecimal() or spec.startswith((CAMERA_PREFIX, "/dev/video", "/dev/v4l/")):
        return Kind.CAMERA
    if spec.startswith(REPLAY_PREFIX):
        return Kind.REPLAY
    return Kind.PATTERN if spec.startswith(PATTERN_PREFIX) else Kind.FILE
