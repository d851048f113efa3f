"""What a user does with sightings: look through them, name a stranger, mark a mistake."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream.errors import FacestreamError
from stream.faces.vectors import templates
from stream.gallery import Gallery, checked_name
from stream.outputs.contact_sheet import contact_sheet
from stream.results import is_stranger
from stream.safe_files import StrPath, replace_file, writing
from stream.strangers.groups import group_faces
from stream.strangers.store import Sighting, Store, count, is_numbered, stranger_name

_MOST_ON_A_SHEET = 96


class Group(NamedTuple):
    """Sightings that seem to be of one person, under one number or several."""

    names: list[str]
    sightings: list[Sighting]


def group_strangers(store: Store) -> list[Group]:
    """The most often seen first."""
    with store.open(write=False) as database:
        sightings = [each for each in store.sightings(database) if is_numbered(each.name)]
    if not sightings:
        return []
    names, numbers = np.unique([each.name for each in sightings], return_inverse=True)
    embeddings = np.array([each.embedding for each in sightings])
    labels = group_faces(
        templates(embeddings, numbers), store.recogniser.calibration, np.bincount(numbers)
    )
    members: dict[object, list[Sighting]] = {}
    corrected = {each.name for each in sightings if each.not_name}
    for sighting, number in zip(sightings, numbers, strict=True):
        key = names[number] if sighting.name in corrected else labels[number]
        members.setdefault(key, []).append(sighting)
    groups = [Group(list(dict.fromkeys(s.name for s in each)), each) for each in members.values()]
    return sorted(groups, key=lambda group: -len(group.sightings))


def write_sheets(store: Store, groups: list[Group]) -> list[Path]:
    """In the sightings' own folder, where they are removed along with what they show."""
    store.remove_sheets()
    paths = []
    for group in groups:
        shown = [each for each in group.sightings if store.picture(each.visit).exists()]
        shown = shown[:: len(shown) // (_MOST_ON_A_SHEET + 1) + 1]
        captions = [f"{each.name}\n{each.visit}" for each in shown]
        paths.append(store.sheet(group.names[0]))
        with writing(paths[-1]):
            replace_file(
                paths[-1], contact_sheet(store.crops(shown), captions), private=True, durable=False
            )
    return paths


def enrol_strangers(folder: StrPath, numbers: Sequence[int], name: str, gallery: Gallery) -> int:
    """Enrols these strangers' sightings as one person, and returns how many there were."""
    name, store = checked_name(name), Store(folder, gallery.recogniser)
    wanted = {stranger_name(number) for number in numbers}
    with store.open(write=True) as database:
        sightings = store.sightings(database)
        theirs = [each for each in sightings if each.name in wanted]
        pictured = {each.name for each in theirs if store.picture(each.visit).exists()}
        if missing := sorted(wanted - pictured):
            raise FacestreamError(f"{folder}: holds no sighting of {missing[0]}")
        refused = [
            each for each in sightings if each.not_name in wanted and each.name not in wanted
        ]
        gallery.add({name: store.crops(theirs)}, {name: store.crops(refused)})
        for each in theirs:
            store.rename(database, each._replace(name=name))
        for each in refused:
            store.rename(database, each._replace(not_name=name))
    return len(theirs)


def mark_wrong(folder: StrPath, visit: str, gallery: Gallery) -> tuple[str, str]:
    """Notes that a sighting is not who it was taken for. Returns that name, and its new one."""
    store = Store(folder, gallery.recogniser)
    with store.open(write=True) as database:
        found = [each for each in store.sightings(database) if each.visit == Path(visit).stem]
        if not found:
            raise FacestreamError(f"{folder}: holds no sighting {visit}")
        wrong = found[0].name
        if not is_stranger(wrong):
            gallery.people()
            gallery.add({}, {wrong: store.crops(found)})
        name = stranger_name(count(database, "strangers"))
        store.rename(database, found[0]._replace(name=name, not_name=wrong))
    return wrong, name
