"""Decodes the main video stream of an open container, past any damage."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import groupby
from operator import itemgetter
from typing import Literal

import av
from av.container import InputContainer
from av.stream import Disposition

from stream.core.errors import FacestreamError
from stream.media.address import Address, Kind
from stream.media.connection import TIMED_OUT, cause_of
from stream.media.damage import Damage
from stream.media.geometry import Geometry, Pixels
from stream.media.packets import camera_packets, packets_of
from stream.media.stretches import Chooser, Keyframes, Stretch, cut_at_keyframes
from stream.media.timeline import Timeline, is_raw

Threading = Literal["NONE", "SLICE", "AUTO"]
"""AUTO decodes several frames at once, which is the fastest but holds frames back."""

Decoded = tuple[av.VideoFrame, Geometry, float]

_USUAL_FRAME_RATE = 25.0
"""For a stream that states none."""
_HIGHEST_FRAME_RATE = 1000
"""A higher stated rate is a time base, not a frame rate."""
_POLL_S = 0.002
_MOST_THREADS = 4
"""Each thread holds frames of its own, so more would cost memory."""
_MOST_READ_ERRORS_IN_A_ROW = 100
"""After this many, the source is gone, not merely damaged."""
_TEXT_CODECS = frozenset({"ansi", "bintext", "xbin", "idf"})  # FFmpeg plays text files as video


class Decoder:
    """Iterating yields each picture with its geometry and time. It owns the container."""

    def __init__(
        self,
        container: InputContainer,
        address: Address,
        threading: Threading,
        chooser: Chooser | None = None,
    ) -> None:
        self.container, self._chooser = container, chooser
        self.passed_over = 0
        """The frames that the chooser did not want."""
        self._geometry: Geometry | None = None
        streams = [stream for stream in container.streams.video if _is_footage(stream)]
        if not streams:
            container.close()
            raise FacestreamError(
                f"{address.name}: not a video: it has no moving picture to decode"
            )
        self._stream = stream = max(streams, key=_importance)
        stream.codec_context.thread_type = threading
        stream.codec_context.thread_count = (
            1 if threading == "NONE" else min((os.cpu_count() or 1) + 1, _MOST_THREADS)
        )
        rates = (stream.guessed_rate, stream.average_rate)
        stated = [float(rate) for rate in rates if rate and rate < _HIGHEST_FRAME_RATE]
        self._played_rate = stated[0] if stated else _USUAL_FRAME_RATE
        true_rate = address.settings.rate
        self.frame_rate = true_rate or self._played_rate
        self.slowing = self._played_rate / self.frame_rate
        """How many seconds were filmed for each one that a player shows."""
        coded_rate = stream.codec_context.framerate or math.inf
        is_untimed = is_raw(container) and coded_rate >= _HIGHEST_FRAME_RATE
        self.is_rate_assumed = is_untimed and not true_rate
        self.timeline = Timeline(container, stream, 1 / self._played_rate)
        self._is_camera = address.kind is Kind.CAMERA
        self.damage = Damage(container, stream)
        self._is_avi = container.format.name == "avi"
        self._reordering_ticks: int | None = None
        self.read_error: str | None = None
        """Why reading ended early, if it did."""

    @property
    def end_s(self) -> float:
        return self.timeline.end_s * self.slowing

    def close(self) -> None:
        self.container.close()

    def __iter__(self) -> Iterator[Decoded]:
        size = None
        for picture, time_s in self._timed_pictures():
            if size != (picture.width, picture.height):
                # The container's word on the pixels' shape holds only for the size it describes.
                described = self._stream if size is None else self._stream.codec_context
                geometry = Geometry.of(picture, float(described.sample_aspect_ratio or 0))
                self._geometry = geometry
                size = picture.width, picture.height
            if picture.is_corrupt:
                self.damage.flawed_frames += 1
            yield picture, geometry, time_s * self.slowing

    def _timed_pictures(self) -> Iterator[tuple[av.VideoFrame, float]]:
        """It looks a picture ahead only at a leap, so that a live source is not held up."""
        pictures = self._chosen_pictures() if self._chooser else self._pictures(self._packets())
        picture = next(pictures, None)
        while picture:
            timeline, timestamp = self.timeline, self._timestamp(picture)
            following = next(pictures, None) if timeline.is_leap(timestamp) else None
            its_timestamp = self._timestamp(following) if following else None
            yield picture, timeline.place(timestamp, picture.duration, its_timestamp)
            picture = following or next(pictures, None)

    def _timestamp(self, picture: av.VideoFrame) -> int | None:
        if not self._is_avi:
            return picture.pts
        if picture.dts is None:
            return None
        # AVI stores only when to decode, which a codec that reorders frames is a little behind.
        if self._reordering_ticks is None:
            self._reordering_ticks = picture.dts - (self._stream.start_time or 0)
        return picture.dts - self._reordering_ticks

    def _chosen_pictures(self) -> Iterator[av.VideoFrame]:
        for is_wanted, runs in groupby(self._chosen_runs(), key=itemgetter(0)):
            if is_wanted:
                yield from self._pictures(packet for _, run, _ in runs for packet in run)
                self._stream.codec_context.flush_buffers()
            else:
                for _, run, timeline in runs:
                    self.timeline, self.passed_over = timeline, self.passed_over + len(run)

    def _chosen_runs(self) -> Iterator[tuple[bool, list[av.Packet], Timeline]]:
        """Each with the timeline as it stands after it. The first is wanted, for its geometry."""
        assert self._chooser
        keyframes, ahead = Keyframes(self._stream), copy(self.timeline)

        def look_ahead() -> Pixels | None:
            picture = keyframes.next_picture()
            return self._geometry.grey(picture) if picture and self._geometry else None

        runs = keyframes.along(cut_at_keyframes(self._packets(), self._played_rate))
        for number, (run, keyframe) in enumerate(runs):
            start_s = ahead.end_s
            self._place_all(run, keyframe, ahead)
            times = start_s * self.slowing, ahead.end_s * self.slowing
            is_wanted = self._chooser(Stretch(*times, look_ahead))
            yield is_wanted or not number or not run[0].is_keyframe, run, copy(ahead)

    def _place_all(self, run: list[av.Packet], after: av.Packet | None, timeline: Timeline) -> None:
        def timestamp_of(packet: av.Packet | None) -> int | None:
            return None if packet is None else packet.dts if self._is_avi else packet.pts

        is_timed = all(timestamp_of(packet) is not None for packet in run)
        shown = sorted(run, key=lambda packet: timestamp_of(packet) or 0) if is_timed else run
        for packet, following in zip(shown, [*shown[1:], after], strict=True):
            timestamp = timestamp_of(packet) if is_timed else None
            timeline.place(timestamp, packet.duration, timestamp_of(following))

    def _pictures(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        # A cut-off last packet is left out: its error would end the draining of the good frames.
        held = None
        for packet in packets:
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
        errors_in_a_row, heard = 0, time.monotonic()
        read = camera_packets if self._is_camera else packets_of
        while True:
            try:
                for packet in read(self.container):
                    if packet.size:
                        errors_in_a_row, heard = 0, time.monotonic()
                        self.damage.note(packet)
                        if packet.stream_index == wanted:
                            yield packet
                break
            except av.error.BlockingIOError:  # how a camera says "not yet"
                if time.monotonic() - heard > (self.container.read_timeout or math.inf):
                    self.read_error = TIMED_OUT
                    break
                time.sleep(_POLL_S)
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
    is_default, codec = bool(stream.disposition & Disposition.default), stream.codec_context
    return stream.frames != 1, is_default, codec.width * codec.height
