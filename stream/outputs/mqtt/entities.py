"""What Home Assistant's discovery is told. No name is ever part of a topic or a template."""

from __future__ import annotations

import json
from typing import Any

from stream.core.keys import key_of

DISCOVERY = "homeassistant"
ARRIVAL_TYPES = ("arrival", "named", "stranger")
Messages = dict[str, bytes]
"""Payloads, by topic."""


class Entities:
    def __init__(self, base: str) -> None:
        self._base, self._node = base, key_of(base)
        self._status = {"topic": f"{base}/status"}

    @property
    def retained_filters(self) -> list[str]:
        """They match all that we have ever left on a broker, but for the status."""
        states = [f"cameras/+/{part}" for part in ("availability", "in_view", "face")]
        own = [f"{self._base}/{topic}" for topic in ("people/+", *states)]
        return [f"{DISCOVERY}/+/{self._node}/+/config", *own]

    def person_topic(self, person: str) -> str:
        return f"{self._base}/people/{person}"

    def camera_topic(self, camera: str, part: str) -> str:
        return f"{self._base}/cameras/{key_of(camera)}/{part}"

    def of_person(self, person: str, name: str) -> Messages:
        state = self.person_topic(person)
        presence: dict[str, Any] = {
            "name": None,
            "device_class": "presence",
            "state_topic": state,
            "value_template": "{{ 'ON' if value_json.present else 'OFF' }}",
            "json_attributes_topic": state,
        }
        last_seen = {
            "name": "Last seen",
            "device_class": "timestamp",
            "state_topic": state,
            "value_template": "{{ value_json.last_seen }}",
        }
        parts = {("binary_sensor", "presence"): presence, ("sensor", "last_seen"): last_seen}
        return self._device(f"person_{person}", name, "Person", parts)

    def of_camera(self, camera: str) -> Messages:
        up, in_view = (self.camera_topic(camera, part) for part in ("availability", "in_view"))
        while_up = {"availability": [self._status, {"topic": up}], "availability_mode": "all"}
        parts: dict[tuple[str, str], dict[str, Any]] = {
            ("binary_sensor", "connected"): {
                "name": "Connected",
                "device_class": "connectivity",
                "state_topic": up,
                "payload_on": "online",
                "payload_off": "offline",
            },
            ("sensor", "in_view"): {
                "name": "In view",
                "icon": "mdi:account-eye",
                "state_topic": in_view,
                "value_template": "{{ value_json.text }}",
                "json_attributes_topic": in_view,
                **while_up,
            },
            ("image", "face"): {
                "name": "Latest face",
                "image_topic": self.camera_topic(camera, "face"),
                "content_type": "image/jpeg",
            },
            ("event", "arrival"): {
                "name": "Arrival",
                "state_topic": self.camera_topic(camera, "arrival"),
                "event_types": ARRIVAL_TYPES,
            },
        }
        return self._device(f"camera_{key_of(camera)}", camera, "Camera", parts)

    def _device(
        self, key: str, name: str, model: str, parts: dict[tuple[str, str], dict[str, Any]]
    ) -> Messages:
        identity = f"facestream_{self._node}_{key}"
        device = {"identifiers": [identity], "name": name, "manufacturer": "facestream"}
        shared = {"device": device | {"model": model}, "availability": [self._status]}
        return {
            f"{DISCOVERY}/{platform}/{self._node}/{key}_{part}/config": json.dumps(
                shared | {"unique_id": f"{identity}_{part}"} | config
            ).encode()
            for (platform, part), config in parts.items()
        }
