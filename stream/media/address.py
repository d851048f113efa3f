"""What the text that names a source means."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from stream.core.errors import FacestreamError
from stream.core.settings import DEFAULTS, Settings
from stream.media.secrets import mistyped_without_secrets, without_secrets

CAMERA_PREFIX = "camera:"
PATTERN_PREFIX = "lavfi:"
REPLAY_PREFIX = "replay:"

_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_MISTYPED = re.compile(
    r"""\s*["']?(?:rt[sm]p|http)s?[:;/\\]{2}  # rtsp:/, rtsp//, or a space or a quote before it
    | (?![a-z]:[/\\])[^/\\]*:.*@             # user:password@host
    | .*(?:[?&]\w+|[_/](?:pwd|pass\w*))= # host/video?pwd=
    | (?:\d+(?:\.\d+){3}(?::\d+)?|[\w.-]{2,}:\d+)/  # host:554/
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
"""What names no file, and was meant as a stream's address."""


class Kind(Enum):
    FILE = auto()
    CAMERA = auto()
    NETWORK = auto()
    PIPE = auto()
    PATTERN = auto()
    REPLAY = auto()
    MISTYPED = auto()


@dataclass(frozen=True)
class Address:
    """A source as the user gave it. Only `name` may be shown: `spec` can hold a password."""

    spec: str = field(repr=False)
    size: tuple[int, int] | None = None
    rate: float | None = None
    title: str | None = None
    """What the user calls it."""
    settings: Settings = DEFAULTS
    kind: Kind = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", _kind_of(self.spec))

    @property
    def name(self) -> str:
        if self.title:
            return self.title
        if self.kind is Kind.MISTYPED:
            return mistyped_without_secrets(self.spec)
        is_local = self.kind is Kind.FILE or "://" not in self.spec
        return self.spec if is_local else without_secrets(self.spec)

    def check(self) -> None:
        if self.kind is Kind.MISTYPED:
            example = "rtsp://user:password@host/path"
            raise FacestreamError(f"{self.name}: no such file, and not an address like {example}")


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
    if spec.startswith(PATTERN_PREFIX):
        return Kind.PATTERN
    return Kind.MISTYPED if _MISTYPED.match(spec) and not os.path.exists(spec) else Kind.FILE
