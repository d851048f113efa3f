"""Cuts a video's packets at its keyframes, so that whole stretches can go undecoded."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple, cast

import av

from stream.media.geometry import Pixels

_MOST_BYTES = 32 << 20
"""A stretch is held in memory until its end shows whether it is wanted. A larger one always is."""
_SHORTEST_S = 0.9
"""Where every frame is a keyframe, looking at each would save nothing."""
_AHEAD = 2
"""The keyframes that are decoded before their turn."""

_Run = tuple[list[av.Packet], av.Packet | None]
_Picture = av.VideoFrame | None


class Stretch(NamedTuple):
    """From one keyframe up to the next."""

    start_s: float
    end_s: float
    look_ahead: Callable[[], Pixels | None]
    """The brightness of that next keyframe, which costs its decoding; None if there is none."""


Chooser = Callable[[Stretch], bool]
"""Is asked about every stretch in turn, and says whether to decode it."""


def cut_at_keyframes(packets: Iterable[av.Packet], frame_rate: float) -> Iterator[_Run]:
    """Each run of packets, with the keyframe that follows it if one does."""
    run: list[av.Packet] = []
    size = 0
    for packet in packets:
        is_a_start = packet.is_keyframe and len(run) >= max(_SHORTEST_S * frame_rate, 1)
        if is_a_start or size > _MOST_BYTES:
            yield run, packet if packet.is_keyframe else None
            run, size = [], 0
        run.append(packet)
        size += packet.size
    if run:
        yield run, None


class Keyframes:
    """Decodes them apart from the stream's own decoder, which may be in the middle of a stretch."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._pool, self._own = ThreadPoolExecutor(_AHEAD), threading.local()
        own = stream.codec_context  # The other threads may outlive it.
        self._codec, self._form = own.codec, (own.extradata, own.width, own.height)
        self._pictures: dict[av.Packet, Future[_Picture]] = {}
        self._coming: deque[_Run] = deque()

    def along(self, runs: Iterable[_Run]) -> Iterator[_Run]:
        """The same runs, read a little ahead."""
        with self._pool:
            for run in chain(runs, [None] * _AHEAD):
                self._coming += [run] if run else []
                if self._coming and (run is None or len(self._coming) > _AHEAD):
                    yield self._coming[0]
                    self._coming.popleft()

    def next_picture(self) -> _Picture:
        """Of the keyframe after the present run. Other cores start on those that follow."""
        for _, keyframe in self._coming:
            if keyframe is not None and keyframe not in self._pictures:
                self._pictures[keyframe] = self._pool.submit(self._decoded, keyframe)
        keyframe = self._coming[0][1]
        return None if keyframe is None else self._pictures.pop(keyframe).result()

    def _decoded(self, keyframe: av.Packet) -> _Picture:
        if not hasattr(self._own, "codec"):
            codec = cast(av.VideoCodecContext, av.CodecContext.create(self._codec, "r"))
            codec.extradata, codec.width, codec.height = self._form
            codec.thread_count, codec.options = 1, {"skip_loop_filter": "all"}
            self._own.codec = codec
        try:
            pictures = [*self._own.codec.decode(keyframe), *self._own.codec.decode(None)]
        except av.FFmpegError:
            pictures = []
        self._own.codec.flush_buffers()
        return next((each for each in pictures if not each.is_corrupt), None)
