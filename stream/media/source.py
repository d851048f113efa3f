"""What every source of frames offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Protocol, Self

from stream.core.clocks import Clock, Stamp
from stream.media.address import Address
from stream.media.frame import DecodedFrame
from stream.media.geometry import Shape

Frames = Iterator[DecodedFrame | None]


class Shaper(Protocol):
    """Puts right the frames of a camera that is on its side, or whose picture is squeezed."""

    shape: Shape

    def along(self, frames: Frames, source: Source) -> Frames: ...


class Source(ABC):
    """Iterating yields frames; a live source also yields None for each short spell of silence."""

    is_live: bool
    frame_rate: float
    duration_s: float | None = None
    """As a recording states it and, once that has been read, as it proved to be."""
    stamp: Stamp | None = None
    clock: Clock | None = None
    """What a recording's stamp comes to, on this computer."""
    shaper: Shaper | None = None
    is_finished = False
    """Whether a recording has been read to its end."""
    problem: str | None = None
    """Why a live source gives no frames just now."""
    dropped = 0
    """Frames that a newer one replaced before they were taken."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.name = address.name

    def __iter__(self) -> Frames:
        return self.shaper.along(self.frames(), self) if self.shaper else self.frames()

    @abstractmethod
    def frames(self) -> Frames:
        """As a player shows them."""

    @abstractmethod
    def stop(self) -> None:
        """End the iteration soon. Any thread, or a signal handler, may call this."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
