"""Gives a sink a thread of its own, so that its stalls and failures stop nothing else."""

from __future__ import annotations

import logging
import threading
from contextlib import suppress
from queue import Empty, Full, Queue
from time import monotonic

from stream.core.stopping import POLL_S, Grace, Stopper
from stream.outputs.sink import Sink, Step

_GRACE_S = 4.0
"""How long a sink may take to finish, once the user has asked to stop."""

log = logging.getLogger(__name__)


class Outlet:
    def __init__(self, sink: Sink, stopper: Stopper) -> None:
        self.sink, self._grace = sink, Grace(stopper, _GRACE_S)
        self.failure: Exception | None = None
        self._steps: Queue[Step | None] = Queue(sink.backlog)
        self._has_dropped = False
        sink.open()
        # A daemon, because a write to a reader that has stalled cannot be interrupted.
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    def offer(self, whole: Step) -> None:
        if self.failure or not (step := self.sink.part_of(whole)):
            return
        if self.sink.holds_recordings_up and not step.is_live:
            self._put_patiently(step)
            return
        try:
            self._steps.put_nowait(step)
        except Full:
            if not self._has_dropped and self.sink.must_be_whole:
                log.warning("%s is not keeping up, and misses some of the run", self.sink)
            self._has_dropped = True

    def close(self) -> None:
        """Waits for the sink to finish, but not for long once the user has asked to stop."""
        self._put_patiently(None)
        while self._thread.is_alive() and not self._grace.is_over():
            self._thread.join(POLL_S)

    def _put_patiently(self, step: Step | None) -> None:
        while True:
            with suppress(Full):
                self._steps.put(step, timeout=0 if self._grace.is_over() else POLL_S)
                return
            if self._grace.is_over():
                return

    def _write_all(self) -> None:
        tick_s, ticked = self.sink.tick_s, monotonic()
        while True:
            try:
                step = self._steps.get(timeout=tick_s)
            except Empty:
                pass
            else:
                if step is None:
                    return
                self.sink.write(step)
            if tick_s and monotonic() - ticked >= tick_s:
                ticked = monotonic()
                self.sink.tick()

    def _drain(self) -> None:
        try:
            self._write_all()
        except Exception as error:
            self.failure = error
            log.warning("%s; going on without it", error)
            with suppress(Exception):  # A full disk fails a second time here.
                self.sink.close()
            while self._steps.get():
                pass
            return
        try:
            self.sink.close()
        except Exception as error:
            self.failure = error
