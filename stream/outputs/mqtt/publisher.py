"""Keeps a broker's retained messages equal to how things stand, and passes events on."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from time import monotonic

from stream.core.errors import FacestreamError
from stream.core.log_rows import LogRow
from stream.core.results import Event, Visit, is_stranger
from stream.outputs.json_lines import event_json
from stream.outputs.mqtt.broker import OFFLINE, ONLINE, Broker
from stream.outputs.mqtt.entities import DISCOVERY, Entities, Messages
from stream.outputs.scene import Scene
from stream.outputs.sink import EventSink, Step
from stream.store.directory import Directory
from stream.store.roster import Roster

_STRANGER_AFTER_S = 2.0
"""Most people have their name by then, so a home is not told of a stranger at every arrival."""
_LOOK_UP_EVERY_S = 30.0
"""Corrections change who was last seen when, and only the log knows of those."""
_MOST_LOOKED_UP = 100
"""Each time, so that a large gallery holds no event up."""
_LONGEST_STATE = 255
"""Home Assistant refuses a longer one."""
_BIRTH_TOPIC = f"{DISCOVERY}/status"


class Publisher(EventSink):
    wide_crops = 1
    tick_s = 0.2

    def __init__(
        self,
        url: str,
        cameras: Sequence[str] | None,
        roster: Roster,
        last_seen: Callable[[str], LogRow | None],
    ) -> None:
        """A run of recordings has None for its cameras, and leaves a service's entities alone."""
        self._broker, self._has_entities = Broker(url), cameras is not None
        self._entities, self._scene = Entities(self._broker.base), Scene(cameras or ())
        self._roster, self._look_up = roster, last_seen
        self._directory = Directory({}, {}, {})
        self._retained: Messages = {}
        """What the broker should hold."""
        self._connections = 0
        self._last_seen: dict[str, tuple[str, str]] = {}
        """The time and the camera, by the person's id."""
        self._faces: dict[str, tuple[Visit, bytes]] = {}
        self._unnamed_since: dict[str, float] = {}
        self._to_look_up: list[str] = []
        self._looked_up = monotonic()

    def __str__(self) -> str:
        return f"the MQTT broker at {self._broker.endpoint}"

    def open(self) -> None:
        filters = [_BIRTH_TOPIC, self._broker.status_topic, *self._entities.retained_filters]
        self._broker.open(filters if self._has_entities else None)

    def write(self, step: Step) -> None:
        earlier = self._scene.visits
        self._scene.take(step)
        for event in step.result.events:
            self._broker.deliver(f"{self._broker.base}/events", event_json(event).encode())
        if step.result.source not in self._scene.cameras:
            return
        self._keep_up()
        for event in step.result.events:
            self._note(event)
        visits = [*earlier.values(), *(event.visit for event in step.result.events)]
        self._retain(self._camera_states(step.result.source))
        self._retain(self._people_states(self._directory.id_of(visit.name) for visit in visits))

    def tick(self) -> None:
        if not self._has_entities:
            return
        self._keep_up()
        for visit_id, since in list(self._unnamed_since.items()):
            if monotonic() - since > _STRANGER_AFTER_S:
                del self._unnamed_since[visit_id]
                self._fire("stranger", self._scene.visits[visit_id])
        if not self._to_look_up and monotonic() - self._looked_up > _LOOK_UP_EVERY_S:
            self._to_look_up, self._looked_up = list(self._directory.names), monotonic()
        self._look_up_some()

    def close(self) -> None:
        if self._has_entities:
            self._keep_up()
            self._faces.clear()  # Someone may be forgotten while we are not running.
            for camera in self._scene.cameras:
                self._retain(self._camera_states(camera))
        self._broker.close()

    def _keep_up(self) -> None:
        """With the gallery, the broker and Home Assistant."""
        self._roster.namer()
        if self._roster.directory is not self._directory:
            self._take_people(self._roster.directory)
        must_announce = self._connections != (connections := self._broker.connections)
        self._connections = connections
        while self._broker.heard:
            topic, payload = self._broker.heard.popleft()
            if topic == _BIRTH_TOPIC:
                must_announce |= payload == ONLINE
            elif topic == self._broker.status_topic:  # The will of an earlier connection.
                must_announce |= payload == OFFLINE
            elif payload and not self._retained.get(topic):  # Left by an earlier run.
                self._broker.tell(topic, b"", retain=True)
        if must_announce:
            for topic, payload in self._retained.items():
                if payload:
                    self._broker.tell(topic, payload, retain=True)
            self._broker.tell(self._broker.status_topic, ONLINE, retain=True)

    def _take_people(self, directory: Directory) -> None:
        gone = self._directory.names.keys() - directory.names.keys()
        if gone:  # A face that was shown as a stranger's may be theirs too.
            self._faces.clear()
        self._directory, self._to_look_up = directory, list(directory.names)
        self._last_seen = {who: seen for who, seen in self._last_seen.items() if who not in gone}
        wanted: Messages = {}
        for person, name in directory.names.items():
            wanted |= self._entities.of_person(person, name)
        for camera in self._scene.cameras:
            wanted |= self._entities.of_camera(camera) | self._camera_states(camera)
        wanted |= self._people_states(directory.names)
        self._retain(dict.fromkeys(self._retained, b"") | wanted)
        self._retained = wanted

    def _look_up_some(self) -> None:
        people = self._to_look_up[:_MOST_LOOKED_UP]
        del self._to_look_up[:_MOST_LOOKED_UP]
        with suppress(FacestreamError):
            for person in people:
                self._last_seen.pop(person, None)
                if (row := self._look_up(self._directory.names[person])) and row.end:
                    self._last_seen[person] = row.end, row.source
        self._retain(self._people_states(people))

    def _note(self, event: Event) -> None:
        kind, visit = event.kind, event.visit
        if kind == "arrival":
            self._fire("arrival", visit)
            self._unnamed_since[visit.id] = monotonic()
        elif kind == "naming" and not is_stranger(visit.name):
            self._unnamed_since.pop(visit.id, None)
            self._fire("named", visit)
        elif kind != "naming" and visit.id in self._unnamed_since:
            del self._unnamed_since[visit.id]
            if kind == "departure":
                self._fire("stranger", visit)
        if person := self._directory.id_of(visit.name):
            self._last_seen[person] = LogRow.of(visit).end, visit.source
        shown = self._faces.get(visit.source)
        is_latest = kind == "arrival" or (shown and shown[0].id == visit.id)
        if is_latest and event.likeness and (face := event.likeness.wide_crop):
            self._faces[visit.source] = visit, face.jpeg

    def _fire(self, event_type: str, visit: Visit) -> None:
        """Never later: a home must not greet someone who came while the broker was down."""
        fields = {"name": visit.name, "visit": visit.id, "score": round(visit.score, 4)}
        payload = json.dumps({"event_type": event_type, "camera": visit.source, **fields})
        self._broker.tell(self._entities.camera_topic(visit.source, "arrival"), payload.encode())

    def _camera_states(self, camera: str) -> Messages:
        visits = self._scene.at(camera)
        names = [visit.name for visit in visits if self._directory.id_of(visit.name)]
        strangers = len(visits) - len(names)
        words = names + [f"{strangers} stranger{'s' * (strangers > 1)}"] * bool(strangers)
        text = ", ".join(words)[:_LONGEST_STATE] or "nobody"
        in_view = {"text": text, "names": names, "strangers": strangers}
        states = {
            "availability": ONLINE if self._scene.cameras[camera].state == "up" else OFFLINE,
            "in_view": json.dumps(in_view).encode(),
            "face": self._faces[camera][1] if camera in self._faces else b"",
        }
        return {self._entities.camera_topic(camera, part): each for part, each in states.items()}

    def _people_states(self, people: Iterable[str]) -> Messages:
        here = {self._directory.id_of(visit.name) for visit in self._scene.visits.values()}
        states = {}
        for person in filter(None, people):
            time, camera = self._last_seen.get(person, (None, None))
            state = {"name": self._directory.names[person], "present": person in here}
            payload = json.dumps(state | {"last_seen": time, "camera": camera})
            states[self._entities.person_topic(person)] = payload.encode()
        return states

    def _retain(self, messages: Messages) -> None:
        """An empty payload clears its topic."""
        for topic, payload in messages.items():
            if self._retained.get(topic, b"") != payload:
                self._retained[topic] = payload
                self._broker.tell(topic, payload, retain=True)
