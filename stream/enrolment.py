"""Enrols people from folders, photos, videos and cameras."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from time import monotonic

import numpy as np

from stream.errors import FacestreamError
from stream.faces.naming import Namer
from stream.faces.recogniser import Recogniser
from stream.gallery import MOST_PEOPLE, Gallery, checked_name
from stream.people_folder import files_by_person
from stream.photos import PHOTO_SUFFIXES, find_files
from stream.pipeline import Pipeline
from stream.portrait_checks import check_portraits
from stream.portraits import Portrait, photo_portraits
from stream.progress_lines import with_progress
from stream.results import Event
from stream.safe_files import StrPath
from stream.settings import DEFAULTS
from stream.video.sources import VIDEO_SUFFIXES, is_live, open_source, source_name

MEDIA_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES
_DOMINANCE = 3.0
_CAMERA_FACE_S, _CAMERA_WAIT_S = 3.0, 30.0
_SAME_CLIP = 0.5

log = logging.getLogger(__name__)


def enrol(
    *paths: StrPath | int, name: str | None = None, gallery: Gallery | None = None
) -> dict[str, int]:
    """Adds people to the gallery, and returns how many faces were taken of each.

    Without `name`, each path is a folder of people's folders, or one person's folder.
    """
    gallery = gallery or Gallery()
    specs = [str(path) if isinstance(path, int) else os.fspath(path) for path in paths]
    if name is None:
        if any(is_live(spec) for spec in specs):
            raise FacestreamError("say who is in front of the camera with --name")
        people = files_by_person(specs, MEDIA_SUFFIXES)
    else:
        found = [[spec] if is_live(spec) else find_files([spec], MEDIA_SUFFIXES) for spec in specs]
        people = {name: [file for files in found for file in files]}
    if len(people) > MOST_PEOPLE:
        raise FacestreamError(f"{specs[0]}: {len(people)} people; a gallery holds {MOST_PEOPLE}")
    for each in people:
        checked_name(each)
    gallery.check_writable()
    portraits = list(take_portraits(people, gallery.recogniser))
    check_portraits(portraits, gallery, named_by_folder=name is None)
    crops: dict[str, list[np.ndarray]] = {}
    for portrait in portraits:
        crops.setdefault(checked_name(portrait.name), []).extend(portrait.crops)
    for missed in people.keys() - {portrait.name for portrait in portraits}:
        log.warning("%s was not enrolled: nothing of theirs was usable", missed)
    gallery.add({each: np.array(theirs) for each, theirs in crops.items()})
    return {each: len(theirs) for each, theirs in crops.items()}


def take_portraits(
    people: Mapping[str, Sequence[str]], recogniser: Recogniser
) -> Iterator[Portrait]:
    """Skips, with a warning, a file that is not plainly of one person; one must be usable."""
    owners = {file: name for name, files in people.items() for file in files}
    clips = [file for file in owners if _is_clip(file)]
    photos = [file for file in owners if not _is_clip(file)]
    taken = 0
    for position, clip in enumerate(clips, 1):
        try:
            yield Portrait(owners[clip], source_name(clip), _clip_crops(clip, recogniser))
            taken += 1
        except FacestreamError as error:
            if position == len(owners) and not taken:
                raise
            log.warning("skipped %s", error)
    try:
        for file, crop in with_progress(photo_portraits(photos), len(photos), "Reading photos"):
            yield Portrait(owners[file], file, crop[None])
    except FacestreamError as error:
        if not taken:
            raise
        log.warning("skipped %s", error)


def _is_clip(file: str) -> bool:
    return os.path.splitext(file)[1].lower() in VIDEO_SUFFIXES or is_live(file)


def _clip_crops(spec: str, recogniser: Recogniser) -> np.ndarray:
    nobody = Namer(None, recogniser.calibration, DEFAULTS.false_accept)
    departures: list[Event] = []
    with open_source(spec) as source:
        if source.is_live:
            log.info("Look at the camera, and turn your head a little.")
        deadline = monotonic() + _CAMERA_WAIT_S
        for result in Pipeline(source, recogniser.embed, lambda: nobody, DEFAULTS):
            departures += [event for event in result.events if event.kind == "departure"]
            if any(event.kind == "arrival" for event in result.events):
                deadline = min(deadline, monotonic() + _CAMERA_FACE_S)
            if source.is_live and monotonic() > deadline:
                source.stop()
    seen = [(event.likeness, event.visit.frames) for event in departures if event.likeness]
    if not seen:
        raise FacestreamError(f"{source.name}: no face")
    weights = np.array([frames * likeness.size**2 for likeness, frames in seen])
    chief = seen[weights.argmax()][0]
    others = np.array([likeness.embedding @ chief.embedding < _SAME_CLIP for likeness, _ in seen])
    if weights[~others].sum() < _DOMINANCE * weights[others].max(initial=0):
        raise FacestreamError(f"{source.name}: shows several people, and none clearly the most")
    crops = np.array(chief.crops)
    embeddings = recogniser.embed(crops)
    typical = embeddings[(embeddings @ chief.embedding).argmax()]
    return crops[embeddings @ typical >= _SAME_CLIP]
