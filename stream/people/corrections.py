"""What a user says of a visit or a person, carried to the gallery, the sightings and the logs."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream.core.errors import FacestreamError, check_type
from stream.core.names import checked_name
from stream.core.results import UNKNOWN, is_stranger
from stream.core.safe_files import StrPath
from stream.core.settings import NEAR_MISS
from stream.people.history import History
from stream.store.additions import Addition
from stream.store.gallery import Gallery, as_gallery
from stream.store.record import Entry
from stream.store.visit_log import VisitLog

logger = logging.getLogger(__name__)


class Correction(NamedTuple):
    visit: str
    was: str
    name: str
    taught: bool
    """Its face had been kept, and the gallery has learned from it."""


def correct(
    *visits: str,
    name: str | None,
    log: StrPath = "visits.csv",
    gallery: Gallery | StrPath | None = None,
    sightings: StrPath | None = None,
) -> list[Correction]:
    """Says who these visits were: `name`, or with None nobody who is enrolled."""
    return Correcting(visits, name, log, as_gallery(gallery), sightings).corrections


class Correcting:
    """Making one carries a correction out. It remembers enough to undo that."""

    def __init__(
        self,
        visits: Sequence[str],
        name: str | None,
        log: StrPath,
        gallery: Gallery,
        sightings: StrPath | None = None,
    ) -> None:
        self._log, self._gallery, self._directory = log, gallery, gallery.directory()
        self._history = History(gallery, [log], sightings)
        entries = _entries(log, visits)
        self.name = (
            self._directory.present_name(checked_name(name), "") if name is not None else UNKNOWN
        )
        self._stores = {store: store.last_serial() for store in self._history.stores_of(log)}
        self._addition: Addition | None = None
        taught = self._teach(entries)
        names = {entry.row.mark: self._name_for(entry) for entry in entries}
        self._rename_sightings({entry.row.visit: entry for entry in entries})
        self._history.say(names)
        if self.name != UNKNOWN and taught:
            self._history.score_again([self.name])
        self.corrections = [
            Correction(each.row.mark, each.row.name, names[each.row.mark], each.row.mark in taught)
            for each in entries
        ]

    def undo(self) -> None:
        if self._addition:
            self._gallery.take_back(self._addition)
        self._history.take_back()
        if self._addition and self.name != UNKNOWN:
            for store, serial in self._stores.items():
                self._history.unname_since(self._log, store, serial, self.name)

    def _name_for(self, entry: Entry) -> str:
        """A stranger who is confirmed as one keeps their number."""
        is_confirmed = self.name == UNKNOWN and is_stranger(entry.row.name)
        return entry.row.name if is_confirmed else self.name

    def _mistaken_for(self, entry: Entry) -> str | None:
        """The enrolled person whose name it wrongly has or, if it is nobody, nearly got."""
        directory = self._directory
        person = directory.present_id(entry.row.name, entry.person)
        if not person and self.name == UNKNOWN and entry.row.score >= NEAR_MISS:
            person = directory.present_id("", entry.guess)
        wrong = directory.names.get(person)
        return None if wrong == self.name else wrong

    def _teach(self, entries: list[Entry]) -> set[str]:
        """Each kept face becomes the named person's, and not the one's that it was taken for."""
        own, wide, refused, taught = [], [], defaultdict(list), set()
        for entry, store in product(entries, self._stores):
            if entry.row.mark in taught or (crop := store.crop(entry.row.visit)) is None:
                continue
            if self.name != UNKNOWN:
                own.append(crop)
                wide.append(store.wide_crop(entry.row.visit))
                taught.add(entry.row.mark)
            if wrong := self._mistaken_for(entry):
                refused[wrong].append(crop)
                taught.add(entry.row.mark)
        if taught:
            refusals = {wrong: np.array(theirs) for wrong, theirs in refused.items()}
            faces = {self.name: np.array(own)}
            self._addition = self._gallery.add(faces, refusals, {self.name: wide})
        elif self.name != UNKNOWN and not self._directory.id_of(self.name):
            logger.warning(
                "nobody named %s is enrolled, and no face was kept to enrol them from", self.name
            )
        return taught

    def _rename_sightings(self, entries: dict[str, Entry]) -> None:
        person = self._gallery.directory().id_of(self.name)
        for store in self._stores:
            renamed = []
            for each in store.of_visits(entries):
                entry = entries[each.visit]
                not_name = self._mistaken_for(entry) if self.name == UNKNOWN else None
                renamed.append(
                    each._replace(name=self._name_for(entry), person=person, not_name=not_name)
                )
            self._history.rename_sightings(store, renamed)


def rename(
    name: str, new_name: str, gallery: Gallery | StrPath | None = None, logs: Sequence[StrPath] = ()
) -> None:
    """Gives a person another name, in the gallery and in their earlier rows."""
    history = History(gallery := as_gallery(gallery), logs)
    gallery.rename(name, new_name)
    history.follow_names()


def merge(
    name: str, into: str, gallery: Gallery | StrPath | None = None, logs: Sequence[StrPath] = ()
) -> None:
    """Joins two entries of one person, in the gallery and in their earlier rows."""
    history = History(gallery := as_gallery(gallery), logs)
    gallery.merge(name, into)
    history.follow_names()


def _entries(log: StrPath, visits: Sequence[str]) -> list[Entry]:
    for visit in visits:
        check_type("a visit", visit, str, "an id from the log")
    if not visits:
        raise FacestreamError("give the ids of the visits to correct")
    wanted = [Path(visit.strip().lower()).stem for visit in visits]  # Also a sighting's file.
    with VisitLog(log) as visit_log, visit_log.changing() as record:
        entries = record.with_ids(wanted)
    known = {entry.row.mark for entry in entries}
    if missing := [visit for visit in wanted if visit not in known]:
        raise FacestreamError(f"{log}: has no visit {missing[0]}; the ids are in its last column")
    return entries
