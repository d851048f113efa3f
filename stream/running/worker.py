"""Reads one recording of an archive, in another process or on another machine."""

from __future__ import annotations

import os
import signal
import threading
from dataclasses import dataclass, field
from functools import lru_cache
from multiprocessing import parent_process
from typing import NamedTuple

import cv2
from threadpoolctl import threadpool_limits

from stream.core.errors import FacestreamError
from stream.core.results import Event
from stream.core.settings import Settings
from stream.core.warnings import collected_warnings
from stream.faces.naming import Namer
from stream.faces.recogniser import Recogniser
from stream.media.sources import open_source
from stream.tracking.hindsight import Hindsight, SettledFrame
from stream.tracking.loop import FrameLoop
from stream.tracking.quick import chooser_for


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


@dataclass
class Outcome:
    frames: int = 0
    events: list[Event] = field(default_factory=list)
    faces: list[SettledFrame] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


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
    chooser = chooser_for(instructions.settings)
    with open_source(path, threaded=instructions.has_all_cores, chooser=chooser) as source:
        source.name = name
        loop = FrameLoop(
            name, recogniser.embed, lambda: instructions.namer, instructions.settings, seed
        )
        hindsight = Hindsight()
        for result in loop.over(source):
            outcome.events += [
                event if instructions.keep_likenesses else event._replace(likeness=None)
                for event in result.events
            ]
            if instructions.keep_frames:
                hindsight.add(result)
                outcome.faces += [frame for frame in hindsight.settled() if frame.faces]
        outcome.frames = loop.frames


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
