"""What is going on just now, for any number of readers, none of whom can hold the cameras up."""

from __future__ import annotations

import asyncio
import json
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from itertools import count

from stream.core.results import is_stranger
from stream.outputs.json_lines import event_json
from stream.outputs.scene import Scene
from stream.outputs.sink import EventSink, Step

_MOST_KEPT = 1000
"""A reader who falls further behind misses events."""
_HEARTBEAT_S = 15.0
"""Proxies close a connection that is silent for much longer."""


class Board(EventSink):
    wide_crops = 1
    tick_s = 1.0

    def __init__(self, cameras: Sequence[str]) -> None:
        self.scene = Scene(cameras)
        self.departures: Counter[tuple[str, bool]] = Counter()
        """By camera, and by whether the visit had a name."""
        self.on_tick: Callable[[], None] = lambda: None
        self._recent: deque[tuple[int, str]] = deque(maxlen=_MOST_KEPT)
        self._numbers, self._last = count(1), 0
        self._loop: asyncio.AbstractEventLoop | None = None
        self._news, self._is_over = asyncio.Event(), False

    def __str__(self) -> str:
        return "the web page"

    def write(self, step: Step) -> None:
        self.scene.take(step)
        if step.state:
            self.tell("camera", json.dumps({"source": step.result.source, **step.state._asdict()}))
        for event in step.result.events:
            if event.kind == "departure":
                self.departures[event.visit.source, not is_stranger(event.visit.name)] += 1
            self.tell(event.kind, event_json(event))

    def tick(self) -> None:
        self.on_tick()

    def attach(self) -> None:
        """To the running event loop, which alone touches the recent events."""
        self._loop = asyncio.get_running_loop()

    def tell(self, kind: str, text: str = "{}") -> None:
        """Any thread may."""
        self._in_loop(self._append, kind, text)

    def forget_recent(self) -> None:
        self._in_loop(self._recent.clear)

    def end_streams(self) -> None:
        self._is_over = True
        self._news.set()

    async def stream(self, after: int | None) -> AsyncIterator[str]:
        """Server-sent events, from now on or from after the one with that number."""
        after = self._last if after is None else min(after, self._last)
        yield ": connected\n\n"
        while not self._is_over:
            unread = [text for number, text in self._recent if number > after]
            after, news = self._last, self._news
            if unread:
                yield "".join(unread)
                continue
            try:
                await asyncio.wait_for(news.wait(), _HEARTBEAT_S)
            except TimeoutError:
                yield ": still here\n\n"

    def _append(self, kind: str, text: str) -> None:
        self._last = next(self._numbers)
        self._recent.append((self._last, f"id: {self._last}\nevent: {kind}\ndata: {text}\n\n"))
        self._news.set()
        self._news = asyncio.Event()

    def _in_loop(self, call: Callable[..., None], *arguments: str) -> None:
        if self._loop:
            with suppress(RuntimeError):  # It has been closed.
                self._loop.call_soon_threadsafe(call, *arguments)
