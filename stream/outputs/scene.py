"""Which cameras are up and who is in front of them, as the steps of a run tell it."""

from __future__ import annotations

from collections.abc import Iterable

from stream.core.results import Visit
from stream.outputs.sink import CameraState, Step


class Scene:
    """One thread takes steps. Any may read, since the dictionaries are replaced, never changed."""

    def __init__(self, cameras: Iterable[str]) -> None:
        self.cameras = dict.fromkeys(cameras, CameraState("connecting"))
        self.visits: dict[str, Visit] = {}
        """Those that have arrived at a camera and not departed, by id."""

    def take(self, step: Step) -> None:
        source = step.result.source
        if source not in self.cameras:
            return
        if step.state:
            self.cameras = self.cameras | {source: step.state}
        visits = dict(self.visits)
        for event in step.result.events:
            if event.kind in ("arrival", "naming"):
                visits[event.visit.id] = event.visit
            else:
                visits.pop(event.visit.id, None)
        self.visits = visits

    def at(self, camera: str) -> list[Visit]:
        return [visit for visit in self.visits.values() if visit.source == camera]
