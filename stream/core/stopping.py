"""Turns Ctrl-C and SIGTERM into an orderly end."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any, Self

POLL_S = 0.1
"""How soon a wait notices a request to stop."""


class Stopper:
    """The first signal asks the work to stop; a second Ctrl-C interrupts it as usual."""

    def __init__(self) -> None:
        self._stopped = threading.Event()
        self.signal: int | None = None
        self.on_stop: Callable[[], None] = lambda: None
        self._before: dict[int, Any] = {}

    @property
    def requested(self) -> bool:
        return self._stopped.is_set()

    def wait(self, seconds: float) -> bool:
        """Sleeps, but not past a request to stop, and says whether there is one."""
        return self._stopped.wait(seconds)

    def stop(self, number: int | None = None, _: object = None) -> None:
        if self.signal == number == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal = number or self.signal
        self._stopped.set()
        self.on_stop()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
            for number in (getattr(signal, name) for name in names):
                if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                    self._before[number] = signal.signal(number, self.stop)
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)


class Grace:
    """Time to finish some work, counted from when that work first notices a request to stop."""

    def __init__(self, stopper: Stopper, seconds: float) -> None:
        self._stopper, self._seconds, self._deadline = stopper, seconds, float("inf")

    def is_over(self) -> bool:
        if self._stopper.requested:
            self._deadline = min(self._deadline, monotonic() + self._seconds)
        return monotonic() > self._deadline
