"""Reads the packets of an open container."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, suppress
from typing import cast

import av
from av.container import InputContainer


def packets_of(container: InputContainer) -> Iterator[av.Packet]:
    # PyAV trips at the very end of an MPEG-TS file in which a new stream appeared midway.
    with suppress(IndexError):
        yield from container.demux()


def camera_packets(container: InputContainer) -> Iterator[av.Packet]:
    """Copies. A camera's own lie in its driver's memory, which closing it takes away."""
    while (packet := _next_copied(container)) is not None:
        yield packet


def _next_copied(container: InputContainer) -> av.Packet | None:
    with closing(container.demux()) as packets:  # type: ignore[type-var]
        own = next(packets, None)
    if own is None or (own.pts is None and not own.size):
        return None
    copy = av.Packet(own.size)
    if own.size:
        copy.update(cast(bytes, own))
    copy.stream, copy.time_base, copy.is_keyframe = own.stream, own.time_base, own.is_keyframe
    copy.pts, copy.dts, copy.duration = own.pts, own.dts, own.duration or 0
    return copy
