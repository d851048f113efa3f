"""Decodes the main video stream of an open container, past any damage."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import Literal

import av
from av.container import InputContainer
from av.stream import Disposition

from stream.core.errors import FacestreamError
from stream.media.connection import cause_of, packets_of
from stream.media.damage import Damage
from stream.media.geometry import Geometry
from stream.media.timeline import Timeline

Threading = Literal["NONE", "SLICE", "AUTO"]
"""AUTO decodes several frames at once, which is the fastest but holds frames back."""

Decoded = tuple[av.VideoFrame, Geometry, float]

_USUAL_FRAME_RATE = 25.0
"""For a stream that states none."""
_HIGHEST_FRAME_RATE = 1000
"""A higher stated rate is a time base, not a frame rate."""
_MOST_THREADS = 4  # each holds frames of its own
"""Each thread holds frames of its own, so more would cost memory."""
_MOST_READ_ERRORS_IN_A_ROW = 100
"""After this many, the source is gone, not merely damaged."""
_TEXT_CODECS = frozenset({"ansi", "bintext", "xbin", "idf"})  # FFmpeg plays text files as video


class Decoder:
    """Iterating yields each picture with its geometry and time. It owns the container."""

    def __init__(self, container: InputContainer, name: str, threading: Threading) -> None:
        self.container = container
        streams = [stream for stream in container.streams.video if _is_footage(stream)]
        if not streams:
            container.close()
            raise FacestreamError(f"{name}: not a video: it has no moving picture to decode")
        self._stream = stream = max(streams, key=_importance)
        stream.thread_type = threading
        stream.thread_count = (
            1 if threading == "NONE" else min((os.cpu_count() or 1) + 1, _MOST_THREADS)
        )
        rates = (stream.guessed_rate, stream.average_rate)
        self.frame_rate = next(
            (float(rate) for rate in rates if rate and rate < _HIGHEST_FRAME_RATE),
            _USUAL_FRAME_RATE,
        )
        self.timeline = Timeline(container, stream, 1 / self.frame_rate)
        self.damage = Damage(container, stream)
        self._is_avi = container.format.name == "avi"
        self._reordering_ticks: int | None = None
        self.read_error: str | None = None
        """Why reading ended early, if it did."""

    def __iter__(self) -> Iterator[Decoded]:
        place = self.timeline.place
        size = None
        for picture in self._pictures():
            if size != (picture.width, picture.height):
                # The container's word on the pixels' shape holds only for the size it describes.
                described = self._stream if size is None else self._stream.codec_context
                geometry = Geometry.of(picture, described.sample_aspect_ratio)
                size = picture.width, picture.height
            if picture.is_corrupt:
                self.damage.flawed_frames += 1
            yield picture, geometry, place(self._timestamp(picture), picture.duration)

    def _timestamp(self, picture: av.VideoFrame) -> int | None:
        if not self._is_avi:
            return picture.pts
        if picture.dts is None:
            return None
        # AVI stores only when to decode, which a codec that reorders frames is a little behind.
        if self._reordering_ticks is None:
            self._reordering_ticks = picture.dts - (self._stream.start_time or 0)
        return picture.dts - self._reordering_ticks

    def _pictures(self) -> Iterator[av.VideoFrame]:
        # A cut-off last packet is left out: its error would end the draining of the good frames.
        held = None
        for packet in self._packets():
            if held is not None:
                yield from self._decode(held)
            held = packet if packet.is_corrupt else None
            if held is None:
                yield from self._decode(packet)
        self.damage.flawed_frames += held is not None
        yield from self._decode(None)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            self.damage.flawed_frames += 1
            return []

    def _packets(self) -> Iterator[av.Packet]:
        wanted = self._stream.index
        errors_in_a_row = 0
        while True:
            try:
                for packet in packets_of(self.container):
                    if packet.size:
                        errors_in_a_row = 0
                        self.damage.note(packet)
                        if packet.stream_index == wanted:
                            yield packet
                break
            except av.error.BlockingIOError:  # how a macOS camera says "not yet"
                time.sleep(0.002)
            except av.FFmpegError as error:
                self.damage.has_holes = True
                errors_in_a_row += 1
                is_garbled = isinstance(error, av.error.InvalidDataError)
                if not is_garbled or errors_in_a_row > _MOST_READ_ERRORS_IN_A_ROW:
                    self.read_error = cause_of(error)
                    break


def _is_footage(stream: av.VideoStream) -> bool:
    return (
        stream.codec_context is not None
        and stream.codec_context.name not in _TEXT_CODECS
        and not stream.disposition & Disposition.attached_pic
    )


def _importance(stream: av.VideoStream) -> tuple[bool, bool, int]:
    is_default = bool(stream.disposition & Disposition.default)
    return stream.frames != 1, is_default, stream.width * stream.height
