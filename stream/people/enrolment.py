"""Enrols people from folders, photos, pictures in memory, videos and cameras."""

from __future__ import annotations

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from stream.core.errors import FacestreamError, UnusablePicture, check_type
from stream.core.names import checked_name
from stream.core.progress_lines import with_progress
from stream.core.safe_files import StrPath
from stream.core.settings import DEFAULTS, Settings
from stream.faces.finder import load_finder
from stream.faces.recogniser import Recogniser
from stream.media.files import MEDIA_SUFFIXES, VIDEO_SUFFIXES, find_files, is_photo, suffix_of
from stream.media.many_photos import map_files
from stream.media.pictures import Picture
from stream.media.sources import is_live, source_spec
from stream.people.clip_portraits import portrait_from_clip
from stream.people.flat_folders import is_flat, names_from_files
from stream.people.folders import files_by_person
from stream.people.history import History
from stream.people.portrait_checks import check_portraits
from stream.people.portraits import Portrait, portrait_in
from stream.store.gallery import MOST_PEOPLE, Gallery, as_gallery

log = logging.getLogger(__name__)


def enrol(
    *sources: Picture | int,
    name: str | None = None,
    gallery: Gallery | StrPath | None = None,
    settings: Settings = DEFAULTS,
    flat: bool = False,
    logs: Sequence[StrPath] = (),
    sightings: StrPath | None = None,
) -> dict[str, int]:
    """Adds people to the gallery, and returns how many faces were taken of each.

    Without `name`, each source is a folder of people's folders, one person's folder, or a folder
    of `Name.jpg`, which `flat` insists on. Earlier strangers whose faces were kept are then
    scored again, in the gallery's own logs and in `logs`.
    """
    check_type("settings", settings, Settings, "a Settings")
    gallery = as_gallery(gallery)
    specs = [source_spec(each) for each in sources if isinstance(each, str | os.PathLike | int)]
    pictures = [each for each in sources if not isinstance(each, str | os.PathLike | int)]
    if not sources:
        raise FacestreamError("give photos, pictures, folders, videos or a camera to enrol")
    if pictures and name is None:
        raise FacestreamError("say who is in the picture with name=")
    if flat and name is not None:
        raise FacestreamError("--flat takes the names from the files, so give no --name")
    people = {"": find_files(specs, MEDIA_SUFFIXES)} if flat else _files_of_each(specs, name)
    gallery.check_writable()
    history = History(gallery, logs, sightings)
    portraits = [
        _picture_portrait(each, n, str(name), settings) for n, each in enumerate(pictures, 1)
    ]
    portraits += take_portraits(people, gallery.recogniser, settings)
    missed_people = people.keys() - {portrait.name for portrait in portraits}
    if name is None:
        portraits = _named_by_file(portraits, specs, flat, gallery.recogniser)
    check_portraits(portraits, gallery, named_by_folder=name is None and not flat)
    for missed in missed_people:
        log.warning("%s was not enrolled: nothing of theirs was usable", missed)
    return add_portraits(portraits, gallery, history)


def add_portraits(portraits: list[Portrait], gallery: Gallery, history: History) -> dict[str, int]:
    by_name = defaultdict(list)
    for portrait in portraits:
        by_name[checked_name(portrait.name)].append(portrait)
    crops = {who: np.concatenate([each.crops for each in some]) for who, some in by_name.items()}
    wide = {
        who: [crop for each in some for crop in each.wide_crops] for who, some in by_name.items()
    }
    gallery.add(crops, wide_crops=wide)
    history.score_again(crops)
    return {who: len(theirs) for who, theirs in crops.items()}


def take_portraits(
    people: Mapping[str, Sequence[str]], recogniser: Recogniser, settings: Settings
) -> Iterator[Portrait]:
    """Skips, with a warning, a file that is not plainly of one person; one must be usable."""
    owners = {file: name for name, files in people.items() for file in files}
    clips = [file for file in owners if _is_clip(file)]
    photos = [file for file in owners if not _is_clip(file)]
    finder, taken = load_finder(settings.cascade, settings.aligner), 0
    for position, clip in enumerate(clips, 1):
        try:
            yield portrait_from_clip(clip, owners[clip], recogniser, settings)
            taken += 1
        except FacestreamError as error:
            if position == len(owners) and not taken:
                raise
            log.warning("skipped %s", error)
    try:
        found = map_files(photos, lambda file: portrait_in(file, owners[file], file, finder))
        for _, portrait in with_progress(found, len(photos), "Reading photos"):
            yield portrait
    except FacestreamError as error:
        if not taken:
            raise
        log.warning("skipped %s", error)


def _files_of_each(specs: list[str], name: str | None) -> dict[str, list[str]]:
    if name is not None:
        checked_name(name)
        found = [[spec] if is_live(spec) else find_files([spec], MEDIA_SUFFIXES) for spec in specs]
        return {name: [file for files in found for file in files]}
    if any(is_live(spec) for spec in specs):
        raise FacestreamError("say who is in front of the camera with --name")
    people = files_by_person(specs, MEDIA_SUFFIXES)
    if len(people) > MOST_PEOPLE:
        raise FacestreamError(f"{specs[0]}: {len(people)} people; a gallery holds {MOST_PEOPLE}")
    for each in people:
        checked_name(each)
    return people


def _named_by_file(
    portraits: list[Portrait], folders: list[str], flat: bool, recogniser: Recogniser
) -> list[Portrait]:
    """Those that lie loose in a folder of `Name.jpg`, or with `flat` all of them."""
    bars, names = recogniser.calibration.bars, dict[str, str]()
    for folder in [""] if flat else folders:
        loose = [each for each in portraits if flat or Path(each.file).parent == Path(folder)]
        if loose:
            files = [each.file for each in loose]
            faces = recogniser.embed(np.array([each.crops[0] for each in loose]))
            if flat or is_flat(folder, files, faces, bars):
                names |= dict(zip(files, names_from_files(files, faces, bars), strict=True))
    return [each._replace(name=names.get(each.file, each.name)) for each in portraits]


def _picture_portrait(picture: Picture, number: int, name: str, settings: Settings) -> Portrait:
    """A program that hands in a picture gets an error, where a folder's photo is skipped."""
    finder = load_finder(settings.cascade, settings.aligner)
    try:
        return portrait_in(picture, name, f"picture {number}", finder)
    except UnusablePicture as error:
        raise FacestreamError(f"picture {number}: {error}") from None


def _is_clip(file: str) -> bool:
    return is_live(file) or (suffix_of(file) in VIDEO_SUFFIXES and not is_photo(file))
