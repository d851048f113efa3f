"""Gathers warnings for a user who does not see this process's standard error."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.warnings: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.warnings.append(record.getMessage())


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Those that this thread logs."""
    logging.getLogger("stream").addHandler(collector := _Collector())
    try:
        yield collector.warnings
    finally:
        logging.getLogger("stream").removeHandler(collector)
