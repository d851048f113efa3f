"""Takes one person's faces from a video or a camera."""

from __future__ import annotations

import logging
from time import monotonic

import numpy as np

from stream.core.errors import FacestreamError
from stream.core.results import Event
from stream.core.settings import Settings
from stream.faces.naming import Namer
from stream.faces.recogniser import Recogniser
from stream.media.sources import Source
from stream.people.portraits import Portrait
from stream.tracking.footage import open_footage
from stream.tracking.loop import FrameLoop
from stream.tracking.stay import KEPT_CROPS

_DOMINANCE = 3.0
"""A clip is of the person with this many times the presence, frames × area, of any other."""
_CAMERA_FACE_S = 3.0
"""Long enough to turn the head a little."""
_CAMERA_WAIT_S = 30.0
"""How long a camera is watched for someone to come."""

log = logging.getLogger(__name__)


def portrait_from_clip(
    spec: str, name: str, recogniser: Recogniser, settings: Settings
) -> Portrait:
    with open_footage(spec, settings) as source:
        departures = _departures(source, recogniser, settings)
    seen = [(event.likeness, event.visit.frames) for event in departures if event.likeness]
    if not seen:
        raise FacestreamError(f"{source.name}: no face")
    presence = np.array([frames * likeness.size**2 for likeness, frames in seen])
    chief, same_person = seen[presence.argmax()][0], recogniser.calibration.bars.same_clip
    others = np.array([likeness.embedding @ chief.embedding < same_person for likeness, _ in seen])
    if presence[~others].sum() < _DOMINANCE * presence[others].max(initial=0):
        raise FacestreamError(f"{source.name}: shows several people, and none clearly the most")
    crops = np.array(chief.crops)
    embeddings = recogniser.embed(crops)
    typical = embeddings[(embeddings @ chief.embedding).argmax()]
    kept = np.flatnonzero(embeddings @ typical >= same_person).tolist()
    return Portrait(name, source.name, crops[kept], [chief.wide_crops[at] for at in kept])


def _departures(source: Source, recogniser: Recogniser, settings: Settings) -> list[Event]:
    nobody = Namer(None, recogniser.calibration, settings.false_accept)
    loop = FrameLoop(source.name, recogniser.embed, lambda: nobody, settings, wide_crops=KEPT_CROPS)
    if source.is_live:
        log.info("Look at the camera, and turn your head a little.")
    departures: list[Event] = []
    deadline = monotonic() + _CAMERA_WAIT_S
    for result in loop.over(source):
        departures += [event for event in result.events if event.kind == "departure"]
        if any(event.kind == "arrival" for event in result.events):
            deadline = min(deadline, monotonic() + _CAMERA_FACE_S)
        if source.is_live and monotonic() > deadline:
            source.stop()
    return departures
