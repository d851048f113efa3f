"""A connection to an MQTT broker that mends itself, and never makes its caller wait."""

from __future__ import annotations

import logging
import re
import threading
from collections import deque
from collections.abc import Callable, Sequence
from time import monotonic, sleep
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from stream.core.errors import FacestreamError
from stream.core.stopping import POLL_S
from stream.outputs.endpoints import Endpoint

ONLINE, OFFLINE = b"online", b"offline"
_KEEPALIVE_S = 10
"""A stalled broker is given up after twice this, and our death is noticed after one and a half."""
_LONGEST_RETRY_S = 4
_MOST_WAITING = 10_000
"""Events for a broker that is down. Later ones are dropped."""
_CLOSING_S = 2.0

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, url: str) -> None:
        url = url if "://" in url else f"mqtt://{url}"
        example = "mqtt://user:password@host:1883"
        self.endpoint = Endpoint.of(url, "--mqtt", {"mqtt": 1883, "mqtts": 8883}, example)
        self.base = self.endpoint.parts.path.strip("/") or "facestream"
        if not re.fullmatch(r"[\w-]+(/[\w-]+)*", self.base, re.ASCII):
            raise FacestreamError("--mqtt: a topic has only letters, digits, _, - and /")
        self.status_topic = f"{self.base}/status"
        self.connections = 0
        """Rises each time that it is connected anew."""
        self.heard: deque[tuple[str, bytes]] = deque()
        """The topics and payloads that have come in, for the caller to take."""
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._problem: str | None = None
        self._last: MQTTMessageInfo | None = None
        self._acknowledged = 0
        self._has_tried, self._is_closing = threading.Event(), False

    @property
    def is_connected(self) -> bool:
        return self._client.is_connected()

    def open(self, subscriptions: Sequence[str] | None) -> None:
        """With None it only sends, and has no status."""
        client, endpoint = self._client, self.endpoint
        self._subscriptions = [(topic, 0) for topic in subscriptions or ()]
        if endpoint.user:
            client.username_pw_set(endpoint.user, endpoint.password)
        if endpoint.parts.scheme == "mqtts":
            client.tls_set()
        if self._subscriptions:
            client.will_set(self.status_topic, OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        client.max_queued_messages_set(_MOST_WAITING)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_publish = self._on_publish
        client.on_connect_fail = self._reporting("cannot be reached")
        client.on_disconnect = self._reporting("has gone")
        client.connect_async(endpoint.host, endpoint.port, _KEEPALIVE_S)
        client.loop_start()

    def tell(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """Only if it can be told now."""
        if self.is_connected:
            self._client.publish(topic, payload, retain=retain)

    def deliver(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """At least once, and as soon as the broker is there."""
        self._last = self._client.publish(topic, payload, qos=1, retain=retain)

    def close(self) -> None:
        self._has_tried.wait(_CLOSING_S)
        self._is_closing = True
        if self._subscriptions:
            self.deliver(self.status_topic, OFFLINE, retain=True)
        deadline = monotonic() + _CLOSING_S
        while self._last and self.is_connected and monotonic() < deadline:
            if self._acknowledged == self._last.mid:
                break
            sleep(POLL_S)
        self._client.disconnect()

    def _on_connect(self, client: Client, _: object, __: object, reason: Any, ___: object) -> None:
        if reason.is_failure:
            self._report(f"refuses us ({str(reason).lower()})")
            return
        if self._subscriptions:
            client.subscribe(self._subscriptions)
        self.connections += 1
        self._report(None)

    def _on_publish(self, _: object, __: object, message_id: int, *___: object) -> None:
        self._acknowledged = message_id

    def _on_message(self, _: object, __: object, message: MQTTMessage) -> None:
        self.heard.append((message.topic, bytes(message.payload)))

    def _reporting(self, problem: str) -> Callable[..., None]:
        return lambda *_: self._report(self._problem or problem)

    def _report(self, problem: str | None) -> None:
        if problem != self._problem and not self._is_closing:
            news = f"{problem}; trying again" if problem else "is there again"
            log.warning("the MQTT broker at %s %s", self.endpoint, news)
        self._problem = problem
        self._has_tried.set()
