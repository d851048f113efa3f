"""Tells who is on camera.

import stream

stream.enrol("photos/", gallery="people.db")
for result in stream.watch("door.mp4", "people.db"):
    print([face.name for face in result.faces])
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stream.answers.attendance.sheet import Mark, Session, attendance
    from stream.answers.find.finding import Found, find
    from stream.api import Watcher, describe, detect, events, identify, verify, watch
    from stream.core.errors import FacestreamError
    from stream.core.results import Box, Event, Face, Frame, FrameResult, Visit
    from stream.core.settings import Settings
    from stream.faces.in_photos import Description, Verification
    from stream.people.corrections import Correction, correct, merge, rename
    from stream.people.enrolment import enrol
    from stream.redaction.doubts import Unsure
    from stream.redaction.job import Redaction, redact
    from stream.store.gallery import Gallery

__all__ = [
    "Box",
    "Correction",
    "Description",
    "Event",
    "Face",
    "FacestreamError",
    "Found",
    "Frame",
    "FrameResult",
    "Gallery",
    "Mark",
    "Redaction",
    "Session",
    "Settings",
    "Unsure",
    "Verification",
    "Visit",
    "Watcher",
    "attendance",
    "correct",
    "describe",
    "detect",
    "enrol",
    "events",
    "find",
    "identify",
    "merge",
    "redact",
    "rename",
    "verify",
    "watch",
]
_MODULES = (
    "core.errors",
    "core.results",
    "core.settings",
    "api",
    "people.enrolment",
    "people.corrections",
    "answers.attendance.sheet",
    "answers.find.finding",
    "redaction.job",
)
"""Where those names are, the quickest to import first."""


def __getattr__(name: str) -> object:
    """Imports on first use, since numba and OpenCV take most of a second that `--help` can't."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"stream.{each}") for each in _MODULES)
    globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
