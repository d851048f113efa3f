"""What a user does with sightings: look through them, name a stranger, mark a mistake."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream.core.errors import FacestreamError
from stream.core.names import checked_name, stranger_name
from stream.core.results import is_stranger
from stream.core.safe_files import StrPath, replace_file, writing
from stream.faces.vectors import templates
from stream.people.contact_sheet import contact_sheet
from stream.people.history import History
from stream.people.stranger_groups import group_faces
from stream.store.gallery import Gallery
from stream.store.sightings import Sighting, SightingsFolder

_MOST_ON_A_SHEET = 96
"""Twelve rows, which one screen shows."""


class Group(NamedTuple):
    """Sightings that seem to be of one person, under one number or several."""

    names: list[str]
    sightings: list[Sighting]


def group_strangers(store: SightingsFolder) -> list[Group]:
    """The most often seen first."""
    sightings = store.newest_strangers(sys.maxsize)
    if not sightings:
        return []
    names, numbers = np.unique([each.name for each in sightings], return_inverse=True)
    centres = templates(np.array([each.embedding for each in sightings]), numbers)
    labels = group_faces(centres, store.recogniser.calibration, np.bincount(numbers))
    members: dict[object, list[Sighting]] = {}
    corrected = {each.name for each in sightings if each.not_name}
    for sighting, number in zip(sightings, numbers, strict=True):
        stands_alone = sighting.name in corrected or not centres[number].any()
        members.setdefault(names[number] if stands_alone else labels[number], []).append(sighting)
    groups = [Group(list(dict.fromkeys(s.name for s in each)), each) for each in members.values()]
    return sorted(groups, key=lambda group: -len(group.sightings))


def write_sheets(store: SightingsFolder, groups: list[Group]) -> list[Path]:
    """In the sightings' own folder, where they are removed along with what they show."""
    store.remove_sheets()
    paths = []
    for group in groups:
        shown = [each for each in group.sightings if store.picture(each.visit).exists()]
        shown = shown[:: len(shown) // (_MOST_ON_A_SHEET + 1) + 1]
        crops = store.crops(shown)
        captions = [f"{each.name}\n{each.visit}" for each in shown if each.visit in crops]
        paths.append(store.sheet(group.names[0]))
        with writing(paths[-1]):
            sheet = contact_sheet(_stacked(crops), captions)
            replace_file(paths[-1], sheet, private=True, durable=False)
    return paths


def enrol_strangers(
    folder: StrPath, numbers: Sequence[int], name: str, gallery: Gallery, history: History
) -> int:
    """Enrols these strangers' sightings as one person, and returns how many there were."""
    name, store = checked_name(name), SightingsFolder(folder, gallery.recogniser)
    wanted, sightings = {stranger_name(number) for number in numbers}, store.sightings()
    theirs = [each for each in sightings if each.name in wanted]
    crops = store.crops(theirs)
    if missing := sorted(wanted - {each.name for each in theirs if each.visit in crops}):
        raise FacestreamError(f"{folder}: holds no sighting of {missing[0]}")
    refused = [each for each in sightings if each.not_name in wanted and each.name not in wanted]
    gallery.add({name: _stacked(crops)}, {name: _stacked(store.crops(refused))})
    directory = gallery.directory()
    name, person = directory.present_name(name, ""), directory.id_of(name)
    # A run may have seen them again while the gallery was learning.
    seen_since = [each for each in store.sightings(sightings[-1].serial) if each.name in wanted]
    with store.changing() as change:
        for each in theirs + seen_since:
            change.rename(each._replace(name=name, person=person))
        for each in refused:
            change.rename(each._replace(not_name=name))
    history.say({each.visit: name for each in theirs + seen_since})
    history.score_again([name])
    return len(crops)


def mark_wrong(folder: StrPath, visit: str, gallery: Gallery) -> tuple[str, str]:
    """Notes that a sighting is not who it was taken for. Returns that name, and its new one."""
    store = SightingsFolder(folder, gallery.recogniser)
    found = next((each for each in store.sightings() if each.visit == Path(visit).stem), None)
    if found is None:
        raise FacestreamError(f"{folder}: holds no sighting {visit}")
    wrong = found.name
    if not is_stranger(wrong):
        directory = gallery.directory()
        wrong = directory.present_name(found.name, found.person)
        if (found.person or directory.id_of(wrong)) in directory.names:
            gallery.add({}, {wrong: _stacked(store.crops([found]))})
    with store.changing() as change:
        name = stranger_name(change.new_number())
        change.rename(found._replace(name=name, person="", not_name=wrong))
    History(gallery).say({found.visit: name})
    return wrong, name


def _stacked(crops: dict[str, np.ndarray]) -> np.ndarray:
    return np.array(list(crops.values()))
