"""Posts each event to an address, in order, and tries again while that is down."""

from __future__ import annotations

import logging
import threading
from base64 import b64encode
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from queue import Full, Queue
from time import monotonic, sleep
from typing import NamedTuple
from urllib.parse import quote, urlunsplit
from uuid import uuid4

from stream.outputs.endpoints import Endpoint
from stream.outputs.json_lines import event_json
from stream.outputs.sink import EventSink, Step

_TIMEOUT_S = 10.0
_FIRST_RETRY_S = 0.5
_LONGEST_RETRY_S = 15.0
_GIVE_UP_S = 600.0
"""Long enough for a home server to restart. An older event is no news."""
_CLOSING_S = 3.5
"""At the end of a run, how long the next event may take to get through."""
_MOST_WAITING = 100_000
_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

log = logging.getLogger(__name__)


class _Post(NamedTuple):
    body: bytes
    key: str
    """The same at every try, so that a receiver can tell a repeat."""
    made: float


class Webhook(EventSink):
    def __init__(self, url: str) -> None:
        ports = {"http": 80, "https": 443}
        self._endpoint = Endpoint.of(url, "--webhook", ports, "https://host/path")
        self._waiting: Queue[_Post | None] = Queue(_MOST_WAITING)
        self._made = self._done = 0
        self._problem: str | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._post_all, daemon=True)

    def __str__(self) -> str:
        return f"the webhook at {self._endpoint}"

    def open(self) -> None:
        self._thread.start()

    def write(self, step: Step) -> None:
        for event in step.result.events:
            with suppress(Full):
                self._waiting.put_nowait(
                    _Post(event_json(event).encode(), uuid4().hex, monotonic())
                )
                self._made += 1

    def close(self) -> None:
        self._closing.set()
        with suppress(Full):
            self._waiting.put_nowait(None)
        done = -1
        while self._thread.is_alive() and self._done > done:
            done = self._done
            self._thread.join(_CLOSING_S)
        if self._done < self._made:
            log.warning("%s did not get the last %d event(s)", self, self._made - self._done)

    def _post_all(self) -> None:
        while post := self._waiting.get():
            retry_s = _FIRST_RETRY_S
            while monotonic() - post.made < _GIVE_UP_S and not self._is_settled(post):
                if self._closing.wait(retry_s):
                    sleep(_FIRST_RETRY_S)
                retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
            self._done += 1

    def _is_settled(self, post: _Post) -> bool:
        """Whether it was taken, or refused in a way that another try would not change."""
        try:
            status = self._send(post)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            self._report(f"cannot be reached ({cause}); trying again")
            return False
        must_retry = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _WORTH_RETRYING
        outcome = "trying again" if must_retry else "check its address"
        self._report(None if status < 300 else f"answers with status {status}; {outcome}")
        return not must_retry

    def _send(self, post: _Post) -> int:
        """A redirect is not followed: it could send names where the user did not ask."""
        endpoint, parts = self._endpoint, self._endpoint.parts
        headers = {"Content-Type": "application/json", "Idempotency-Key": post.key}
        if parts.username is not None:
            secret = b64encode(f"{endpoint.user}:{endpoint.password}".encode()).decode()
            headers["Authorization"] = f"Basic {secret}"
        path = quote(urlunsplit(("", "", parts.path or "/", parts.query, "")), "%/?&=:@+,;$!*'()")
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        with closing(kind(endpoint.host, endpoint.port, timeout=_TIMEOUT_S)) as connection:
            connection.request("POST", path, post.body, headers)
            return connection.getresponse().status

    def _report(self, problem: str | None) -> None:
        if problem != self._problem:
            log.warning("%s %s", self, problem or "takes events again")
        self._problem = problem
