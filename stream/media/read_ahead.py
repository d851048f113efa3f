"""Decodes in a thread of its own, so that a slow frame in the consumer does not stall it."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from queue import Empty, Queue

from stream.media.frame import DecodedFrame

_BATCH_PIXELS = 2_500_000
"""Frames are handed over in batches of about this size: each hand-over costs a thread switch."""
_BATCHES = 8
"""Enough to ride out a scan for small faces, and few enough to hold little memory."""


class ReadAhead:
    def __init__(self, frames: Iterator[DecodedFrame], frame_pixels: int) -> None:
        self._queue: Queue[list[DecodedFrame] | BaseException] = Queue(_BATCHES)
        self._closed = False
        batch = min(max(_BATCH_PIXELS // frame_pixels, 1), 8)
        self._thread = threading.Thread(target=self._fill, args=(frames, batch), daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[DecodedFrame]:
        while batch := self._queue.get():
            if isinstance(batch, BaseException):
                raise batch
            yield from batch

    def close(self) -> None:
        """Returns once the decoder is no longer in use."""
        self._closed = True
        while self._thread.is_alive():
            with suppress(Empty):
                self._queue.get_nowait()
            self._thread.join(0.001)

    def _fill(self, frames: Iterator[DecodedFrame], size: int) -> None:
        try:
            while not self._closed and (batch := list(islice(frames, size))):
                self._queue.put(batch)
            self._queue.put([])
        except BaseException as error:
            self._queue.put(error)
