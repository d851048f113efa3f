"""Removes a person from the gallery, and from the logs and sightings that the user points at."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np

from stream.core.errors import FacestreamError
from stream.core.names import is_numbered, name_key
from stream.core.results import UNKNOWN, is_stranger
from stream.core.safe_files import writing
from stream.core.settings import FALSE_ACCEPT
from stream.faces.vectors import unit
from stream.store.gallery import Gallery
from stream.store.listing import marks_of
from stream.store.record import Entry, State
from stream.store.sightings import Sighting, SightingsFolder
from stream.store.visit_log import VisitLog


def forget(name: str, gallery: Gallery, logs: Sequence[str], folders: Sequence[str]) -> list[str]:
    """A line for each place, on what went from it. `name` may also be a stranger's number."""
    if name_key(name) == UNKNOWN:
        raise FacestreamError(f"{name}: that is every stranger; give a name or a number")
    for path in logs:
        if not os.path.isfile(path):
            raise FacestreamError(f"{path}: there is no such log")
    person = _Person(name, gallery)
    stores = [SightingsFolder(folder, gallery.recogniser) for folder in folders]
    sightings = [store.sightings() for store in stores]
    theirs = [person.among(each) for each in sightings]
    visits = {sighting.visit for each in theirs for sighting in each}
    lines, found = [], bool(person.id or visits)
    # The gallery goes last and the sightings before it: they tell what else is this person's.
    for path in logs:
        removed = _forget_in_log(path, person, visits)
        visits |= {entry.row.visit for entry in removed if entry.row.visit}
        lines.append(f"{path}: removed {len(removed)} visit(s)")
        found |= bool(removed)
    if not found:
        raise FacestreamError(f"nobody named {name} is in {gallery.path} or in what you pointed at")
    for store, stored in zip(stores, sightings, strict=True):
        with store.changing() as change:
            change.remove(gone := [each.visit for each in stored if each.visit in visits])
            for each in stored:
                if each.not_name and person.is_called(each.not_name):
                    change.rename(each._replace(not_name=None))
        store.erase_leftovers()
        lines.append(f"{store.folder}: removed {len(gone)} sighting(s)")
    if person.id:
        gallery.remove(person.name)
        lines.append(f"{gallery.path}: removed {person.name}")
    return lines


class _Person:
    """Known by their id where that was stored, and otherwise by any name that they have had."""

    def __init__(self, name: str, gallery: Gallery) -> None:
        self._directory, self._gallery = gallery.directory(), gallery
        self.id = self._directory.id_of(name)
        self.name = self._directory.present_name(name, self.id)

    def is_called(self, name: str, person: str = "") -> bool:
        return name_key(self._directory.present_name(name, person)) == name_key(self.name)

    def among(self, sightings: list[Sighting]) -> list[Sighting]:
        """Those under their name, and those from when they were a stranger."""
        faces: dict[str, np.ndarray] = {}
        for each in sightings:
            if self.id and is_stranger(each.name) and not self.is_called(each.not_name or UNKNOWN):
                key = _stranger_key(each)
                faces[key] = faces.get(key, 0) + each.embedding
        namer = self._gallery.roster(FALSE_ACCEPT).namer()
        strangers = {
            k for k, face in faces.items() if namer.name(namer.verdict(unit(face))) == self.name
        }
        return [
            each
            for each in sightings
            if self.is_called(each.name, each.person) or _stranger_key(each) in strangers
        ]


def _stranger_key(sighting: Sighting) -> str:
    return sighting.name if is_numbered(sighting.name) else sighting.visit


def _forget_in_log(path: str, person: _Person, visits: set[str]) -> list[Entry]:
    with VisitLog(path) as log, log.changing() as record, writing(path):
        names = [pair for pair in record.names() if person.is_called(*pair)]
        theirs = record.every_trace(names, visits)
        current = [entry for entry in theirs if entry.state not in (State.OUTDATED, State.GONE)]
        marks = marks_of([entry for entry in theirs if entry.state != State.GONE])
        log.file.replace(lambda row: row.mark in marks, [])
        record.delete(theirs)
        record.forget_guess(person.id)
        record.forget_former_names(filter(person.is_called, record.former_names()))
        record.csv_stamp = log.file.stamp
    log.record.erase_leftovers()
    return current
