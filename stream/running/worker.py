"""Reads one recording of an archive, in another process or on another machine."""

from __future__ import annotations

import os
import signal
import threading
from dataclasses import dataclass, field, replace
from functools import lru_cache
from multiprocessing import parent_process
from typing import NamedTuple

import cv2
from threadpoolctl import threadpool_limits

from stream.core.clocks import Clock, Stamp
from stream.core.errors import FacestreamError
from stream.core.results import Event, Visit
from stream.core.settings import Settings
from stream.core.warnings import collected_warnings
from stream.faces.naming import Namer
from stream.faces.recogniser import Recogniser
from stream.media.sources import clock_from
from stream.tracking.footage import open_footage
from stream.tracking.hindsight import Hindsight, SettledFrame
from stream.tracking.loop import FrameLoop


class Instructions(NamedTuple):
    """What all the recordings of a run share."""

    namer: Namer
    recogniser: str | None
    fingerprint: str
    settings: Settings
    keep_frames: bool
    keep_likenesses: bool
    has_all_cores: bool = False
    """There is only one recording, so its decoder may use several threads."""
    is_again: bool = False
    """The user has been told of its flaws."""


@dataclass
class Outcome:
    frames: int = 0
    events: list[Event] = field(default_factory=list)
    faces: list[SettledFrame] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    stamp: Stamp | None = None
    length_s: float = 0.0
    clock: Clock | None = None

    def dated(self, name: str, settings: Settings) -> Outcome:
        """Back on the user's computer, since a worker's may be in another time zone."""
        if not (clock := clock_from(self.stamp, settings, name)):
            return self
        events = [each._replace(visit=_dated(each.visit, clock)) for each in self.events]
        return replace(self, events=events, clock=clock)


def _dated(visit: Visit, clock: Clock) -> Visit:
    return replace(visit, start=clock.at(visit.start_s), end=clock.at(visit.end_s))


_load_recogniser = lru_cache(maxsize=1)(lambda path, _: Recogniser.load(path))


def read_recording(name: str, path: str, seed: str, instructions: Instructions) -> Outcome:
    with collected_warnings() as warnings:
        outcome = Outcome(warnings=warnings)
        try:
            _read(name, path, seed, instructions, outcome)
        except FacestreamError as error:
            outcome.error = str(error).replace(path, name)
    return outcome


def _read(name: str, path: str, seed: str, instructions: Instructions, outcome: Outcome) -> None:
    recogniser = _load_recogniser(instructions.recogniser, instructions.fingerprint)
    if recogniser.fingerprint != instructions.fingerprint:
        raise FacestreamError(f"{name}: the worker has another release of facestream")
    options = {"title": name, "threaded": instructions.has_all_cores, "dated": False}
    options["quiet"] = instructions.is_again
    with open_footage(path, instructions.settings, False, **options) as source:
        loop = FrameLoop(
            name, recogniser.embed, lambda: instructions.namer, instructions.settings, seed
        )
        hindsight = Hindsight()
        for result in loop.over(source):
            outcome.events += [
                event if instructions.keep_likenesses else _without_crops(event)
                for event in result.events
            ]
            if instructions.keep_frames:
                hindsight.add(result)
                outcome.faces += [frame for frame in hindsight.settled() if frame.faces]
        outcome.frames, outcome.stamp = loop.frames, source.stamp
        outcome.length_s = source.duration_s or 0


def _without_crops(event: Event) -> Event:
    """A departure's embedding stays, to join its visit to one in the next recording."""
    likeness = event.likeness if event.kind == "departure" else None
    return event._replace(likeness=likeness and likeness._replace(crops=[], wide_crops=()))


def prepare_process() -> None:
    """One core for each worker, Ctrl-C left to the parent, and no life after the parent's."""
    cv2.setNumThreads(0)
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
