"""Turns Ctrl-C and SIGTERM into an orderly end."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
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
