"""A source with no known end. Its newest frame wins, and a lost connection is made again."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import closing

from av.container import InputContainer

from stream.core.errors import FacestreamError
from stream.media.address import Address, Kind
from stream.media.connection import TIMED_OUT, connect
from stream.media.decoder import Decoder, Threading
from stream.media.frame import DecodedFrame
from stream.media.replay import replayed
from stream.media.source import Source
from stream.media.timeline import SMALLEST_STEP_S

logger = logging.getLogger(__name__)

SILENCE_S = 0.25
"""How often a silent source lets its reader get on, so that visits still end on time."""
FIRST_RETRY_S = 0.25
LONGEST_RETRY_S = 8.0
"""A source that is down is tried at intervals that double from the first to this."""
_MOST_DRIFT_S = 1.0
"""How far a stream's own times may stray from the clock."""
_SNAPSHOTS_A_SECOND = 5.0
"""From an address that gives one picture at a time, unless a rate is asked for."""
_STUCK_S = 2.0
"""A camera's read that outlasts its time-out by this much is given up."""
_CLOSING_WAIT_S = 0.5
"""A read that has not returned by then may never do so."""


class LiveSource(Source):
    is_live = True

    def __init__(self, address: Address, container: InputContainer, *, threaded: bool) -> None:
        super().__init__(address)
        self._threading: Threading = "SLICE" if threaded else "NONE"
        decoder = Decoder(container, address, self._threading)
        self.frame_rate, self.stamp = decoder.frame_rate, address.settings.start_stamp
        self._changed = threading.Condition()
        self._newest: DecodedFrame | None = None
        self._stopped = self._ended = False
        self._failure: Exception | None = None
        self._count = 0
        self._began: float | None = None
        self._last_s = -SMALLEST_STEP_S
        self._stuck_at = math.inf
        self._decoder: Decoder | None = decoder
        """The first, until the reader takes it. A decoder holds many frames."""
        self._thread = self._reader()

    def frames(self) -> Iterator[DecodedFrame | None]:
        self._start()
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._newest or self._stopped or self._ended, SILENCE_S
                )
                frame, self._newest = self._newest, None
                if self._stopped or (self._ended and frame is None):
                    break
                self._changed.notify_all()
            if frame is None and time.perf_counter() > self._stuck_at:
                self._replace_reader()
            yield frame
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def close(self) -> None:
        self.stop()
        self._start()  # the thread is what closes the container
        self._thread.join(_CLOSING_WAIT_S)

    def _reader(self) -> threading.Thread:
        # A daemon, because a read from a silent pipe cannot be interrupted.
        return threading.Thread(target=self._run, daemon=True)

    def _replace_reader(self) -> None:
        """For a camera whose driver has not returned, even to say that it has no frame."""
        self._stuck_at, self.problem = math.inf, f"{self.name}: {TIMED_OUT}"
        logger.warning("%s; reconnecting", self.problem)
        self._thread = self._reader()
        self._start()

    @property
    def _is_unwanted(self) -> bool:
        return self._stopped or threading.current_thread() is not self._thread

    def _start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def _run(self) -> None:
        try:
            self._play_and_reconnect()
        except Exception as error:
            self._failure = error
        finally:
            with self._changed:
                self._ended |= threading.current_thread() is self._thread
                self._changed.notify_all()

    def _play_and_reconnect(self) -> None:
        decoder, self._decoder = self._decoder, None
        retry_s = FIRST_RETRY_S
        reported = None
        while True:
            count_before, started = self._count, time.perf_counter()
            try:
                decoder = decoder or Decoder(connect(self.address), self.address, self._threading)
                with closing(decoder):
                    self._play(decoder)
                if self._was_a_snapshot(decoder, self._count - count_before):
                    decoder, retry_s, reported = None, FIRST_RETRY_S, None
                    interval_s = 1 / (self.address.rate or _SNAPSHOTS_A_SECOND)
                    if self._is_stopped_within(started + interval_s - time.perf_counter()):
                        return
                    continue
                problem = f"{self.name}: {decoder.read_error or 'the stream ended'}"
            except FacestreamError as error:
                problem = str(error)
            if self._is_unwanted or self.address.kind in (Kind.PIPE, Kind.PATTERN):
                return
            self._stuck_at = math.inf
            if self._count > count_before:
                retry_s, reported = FIRST_RETRY_S, None
            if problem != reported:
                logger.warning("%s; reconnecting", problem)
            decoder, reported, self.problem = None, problem, problem
            if self._is_stopped_within(retry_s):
                return
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)

    def _was_a_snapshot(self, decoder: Decoder, frames: int) -> bool:
        is_http = self.address.spec.lower().startswith("http")
        return is_http and frames == 1 and decoder.read_error != TIMED_OUT

    def _is_stopped_within(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._stopped, max(seconds, 0))

    def _play(self, decoder: Decoder) -> None:
        if self._stopped:
            return
        # A file poured into a pipe, or an HLS segment, arrives well before its frames are due.
        runs_ahead = self.address.kind is Kind.PIPE or decoder.container.format.name == "hls"
        timeout_s = decoder.container.read_timeout or math.inf
        deadline = math.inf
        self._watch(time.perf_counter() + timeout_s)
        offset_s = None
        is_replay = self.address.kind is Kind.REPLAY
        for picture, geometry, stream_s in (
            replayed(decoder, self.address) if is_replay else decoder
        ):
            arrived = time.perf_counter()
            if self._is_unwanted:
                return
            if arrived > deadline:
                # On a time-out FFmpeg hands over the frame it was holding, which is stale by now.
                decoder.read_error = TIMED_OUT
                return
            if self._began is None:
                self._began = arrived
            elapsed_s = arrived - self._began
            if offset_s is None:
                offset_s = max(elapsed_s, self._last_s) - stream_s
            # The stream's own times are smoother than arrivals, but may drift or be made up.
            offset_s = max(offset_s, elapsed_s - _MOST_DRIFT_S - stream_s)
            if not runs_ahead:
                offset_s = min(offset_s, elapsed_s + _MOST_DRIFT_S - stream_s)
            self._last_s = max(stream_s + offset_s, self._last_s + SMALLEST_STEP_S)
            if self.problem:
                self.problem = None
                logger.warning("%s: connected again", self.name)
            unix_time = self.clock.origin.timestamp() + self._last_s if self.clock else time.time()
            frame = DecodedFrame(picture, geometry, self._count, self._last_s, arrived, unix_time)
            self._count += 1
            self._offer(frame, patience_s=self._last_s - elapsed_s if runs_ahead else 0)
            deadline = time.perf_counter() + timeout_s - SILENCE_S
            self._watch(deadline)
            if self._stopped:
                return

    def _watch(self, deadline: float) -> None:
        if self.address.kind is Kind.CAMERA:
            self._stuck_at = deadline + _STUCK_S

    def _offer(self, frame: DecodedFrame, patience_s: float) -> None:
        with self._changed:
            if self.address.kind is Kind.PIPE:
                # Its writer can wait, however slow we are. That wait is no time in the picture.
                self._changed.wait_for(lambda: self._newest is None or self._stopped)
                self._began = (self._began or 0) + time.perf_counter() - frame.arrived
            elif patience_s > 0:
                self._changed.wait_for(lambda: self._newest is None or self._stopped, patience_s)
            if self._newest is not None and not self._stopped:
                self.dropped += 1
            self._newest = frame
            self._changed.notify_all()
