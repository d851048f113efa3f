"""Writes the cameras' visits to the log, so that a slow disk or a long correction blinds none."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from stream.store.record import Entry
from stream.store.visit_log import VisitLog

_QUIET_S = 0.75
"""Between writes, while nobody comes or goes."""
_PATIENCE_S = 0.1
"""How long a camera waits for an arrival or departure to be on the disk before it is told."""


@dataclass
class _Batch:
    ended: list[Entry] = field(default_factory=list)
    going_on: dict[str, Entry] = field(default_factory=dict)
    merged: list[str] = field(default_factory=list)
    written: threading.Event = field(default_factory=threading.Event)


class Scribe:
    """A context manager. What all the cameras have handed in goes into one write."""

    def __init__(self, visit_log: VisitLog) -> None:
        self._log, self._batch, self._mutex = visit_log, _Batch(), threading.Lock()
        self._has_news, self._is_closed = threading.Event(), False
        self._thread = threading.Thread(target=self._write, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closed = True
        self._has_news.set()
        self._thread.join()

    def hand_in(
        self, ended: list[Entry], going_on: Iterable[Entry], merged: list[str], is_news: bool
    ) -> None:
        with self._mutex:
            batch = self._batch
            batch.ended += ended
            batch.merged += merged
            batch.going_on |= {entry.row.visit: entry for entry in going_on}
        if is_news:
            self._has_news.set()
            batch.written.wait(_PATIENCE_S)

    def _write(self) -> None:
        is_last = False
        while not is_last:
            self._has_news.wait(_QUIET_S)
            self._has_news.clear()
            with self._mutex:
                batch, self._batch, is_last = self._batch, _Batch(), self._is_closed
            self._log.update(batch.ended, batch.going_on.values(), batch.merged)
            batch.written.set()
