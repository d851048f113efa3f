"""What the frame loop reports. Every output speaks these types."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy as np

    from cascades.detection import Detection
    from stream.faces.wide_crops import WideCrop

UNKNOWN = "unknown"
EventKind = Literal["arrival", "naming", "merge", "departure"]


def is_stranger(name: str) -> bool:
    """True for `unknown` and `unknown-N`; nobody can be enrolled under such a name."""
    return name.casefold().startswith(UNKNOWN)


class Box(NamedTuple):
    """Pixels of the picture as a person sees it. A box may reach past the picture's edge."""

    x: float
    y: float
    w: float
    h: float

    @staticmethod
    def of(found: Detection) -> Box:
        return Box(found.x, found.y, found.w, found.h)


class Frame(Protocol):
    """One picture of a source, as a person sees it."""

    @property
    def index(self) -> int: ...
    @property
    def time_s(self) -> float: ...
    @property
    def clock(self) -> datetime | None: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def grey(self) -> np.ndarray: ...
    def colour(self) -> np.ndarray: ...


class Face(NamedTuple):
    """A face in one picture. `track` numbers it from frame to frame, and is 0 in a photo."""

    box: Box
    name: str = UNKNOWN
    score: float = 0.0
    track: int = 0
    visit: str = ""
    """The id of its visit, once it has one."""


@dataclass(frozen=True, slots=True)
class Visit:
    """One person's stay. `start` and `end` are None for a recording that carries no date."""

    source: str
    name: str
    start: datetime | None
    end: datetime | None
    start_s: float
    end_s: float
    frames: int
    score: float
    id: str = ""
    """Unique to this visit, and the same from its arrival to its departure."""
    guess: str = ""
    """The enrolled person who fits best, however badly."""


class Likeness(NamedTuple):
    """What a visitor looked like."""

    embedding: np.ndarray
    crops: list[np.ndarray]
    """A few 112×92 crops from different moments, the best first."""
    quality: float
    """Of the best crop, from 0 to 1."""
    size: float
    """The face's mean width in pixels."""
    wide_crops: Sequence[WideCrop | None] = ()
    """One for each crop, where they were asked for."""

    @property
    def wide_crop(self) -> WideCrop | None:
        return next(filter(None, self.wide_crops), None)


class Span(NamedTuple):
    """Where a visit was seen: the faces with one of these track numbers, between these times."""

    tracks: Sequence[int]
    first_s: float
    last_s: float


class Event(NamedTuple):
    """A change to a visit, with the visit as it then stands.

    Every arrival ends in a departure, or in a merge: the visit proved part of an earlier one.
    """

    kind: EventKind
    visit: Visit
    likeness: Likeness | None = None
    spans: Sequence[Span] = ()
    """Given with a departure."""


class FrameResult(NamedTuple):
    """One step of a source. `frame` is None while a live source is silent, and at the end."""

    source: str
    frame: Frame | None
    faces: list[Face]
    events: list[Event]
    traced_back: Sequence[tuple[float, Face]] = ()
    """Faces that were found just now, with the times of earlier frames that showed them."""
    settled_s: float = float("-inf")
    """Every visit with a frame before this time has departed."""

    @property
    def is_last(self) -> bool:
        return self.settled_s == float("inf")
