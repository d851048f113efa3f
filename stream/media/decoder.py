"""Decodes the main video stream of an open container, past any damage."""

from __future__ import annotations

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
from stream.media.connection import cause_of, packets_of
from stream.media.damage import Damage
from stream.media.geometry import Geometry, Pixels
from stream.media.stretches import Chooser, Keyframes, Stretch, cut_at_keyframes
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

    def __init__(
        self,
        container: InputContainer,
        name: str,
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
        size = None
        for picture in (
            self._chosen_pictures() if self._chooser else self._pictures(self._packets())
        ):
            if size != (picture.width, picture.height):
                # The container's word on the pixels' shape holds only for the size it describes.
                described = self._stream if size is None else self._stream.codec_context
                geometry = Geometry.of(picture, described.sample_aspect_ratio)
                self._geometry = geometry
                size = picture.width, picture.height
            if picture.is_corrupt:
                self.damage.flawed_frames += 1
            yield picture, geometry, self.timeline.place(self._timestamp(picture), picture.duration)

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

        runs = keyframes.along(cut_at_keyframes(self._packets(), self.frame_rate))
        for number, (run, _) in enumerate(runs):
            stamps = [(each.dts if self._is_avi else each.pts, each.duration) for each in run]
            start_s, is_timed = ahead.end_s, all(stamp is not None for stamp, _ in stamps)
            for stamp, ticks in sorted(stamps) if is_timed else stamps:  # type: ignore[type-var]
                ahead.place(stamp if is_timed else None, ticks)
            is_wanted = self._chooser(Stretch(start_s, ahead.end_s, look_ahead))
            yield is_wanted or not number or not run[0].is_keyframe, run, copy(ahead)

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
