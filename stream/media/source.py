"""What every source of frames offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from stream.media.address import Address
from stream.media.frame import DecodedFrame


class Source(ABC):
    """Iterating yields frames; a live source also yields None for each short spell of silence."""

    is_live: bool
    frame_rate: float
    duration_s: float | None = None
    is_finished = False
    """Whether a recording has been read to its end."""
    problem: str | None = None
    """Why a live source gives no frames just now."""
    dropped = 0
    """Frames that a newer one replaced before they were taken."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.name = address.name

    @abstractmethod
    def __iter__(self) -> Iterator[DecodedFrame | None]: ...

    @abstractmethod
    def stop(self) -> None:
        """End the iteration soon. Any thread, or a signal handler, may call this."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
