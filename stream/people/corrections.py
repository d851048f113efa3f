"""What a user says of a visit or a person, carried to the gallery, the sightings and the logs."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream.core.errors import FacestreamError, check_type
from stream.core.names import checked_name
from stream.core.results import UNKNOWN
from stream.core.safe_files import StrPath
from stream.people.history import History
from stream.store.directory import Directory
from stream.store.gallery import Gallery, as_gallery
from stream.store.record import Entry
from stream.store.sightings import SightingsFolder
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
    gallery = as_gallery(gallery)
    history, directory = History(gallery, [log], sightings), gallery.directory()
    entries = _entries(log, visits)
    name = UNKNOWN if name is None else directory.present_name(checked_name(name), "")
    stores = history.stores_of(log)
    crops = {
        entry.row.mark: crop
        for entry in entries
        for store in stores
        if (crop := store.crop(entry.row.visit)) is not None
    }
    is_new = name != UNKNOWN and not directory.id_of(name)
    if is_new and not crops:
        logger.warning("nobody named %s is enrolled, and no face was kept to enrol them from", name)
    taught = _teach(gallery, directory, entries, crops, name)
    for store in stores:
        _rename_sightings(store, entries, name, gallery.directory())
    history.say({entry.row.mark: name for entry in entries})
    if is_new and crops:
        history.score_again([name])
    return [Correction(e.row.mark, e.row.name, name, e.row.mark in taught) for e in entries]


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


def _teach(
    gallery: Gallery,
    directory: Directory,
    entries: list[Entry],
    crops: dict[str, np.ndarray],
    name: str,
) -> set[str]:
    """Each kept face becomes the named person's, and not the one's that it was taken for."""
    refused, taught = defaultdict(list), set(crops) if name != UNKNOWN else set()
    for entry in entries:
        wrong = directory.names.get(directory.present_id(entry.row.name, entry.person))
        if entry.row.mark in crops and wrong not in (None, name):
            refused[str(wrong)].append(crops[entry.row.mark])
            taught.add(entry.row.mark)
    if taught:
        own = {name: np.array(list(crops.values()))} if name != UNKNOWN else {}
        gallery.add(own, {wrong: np.array(theirs) for wrong, theirs in refused.items()})
    return taught


def _rename_sightings(
    store: SightingsFolder, entries: list[Entry], name: str, directory: Directory
) -> None:
    visits = {entry.row.visit for entry in entries}
    theirs = [each for each in store.sightings() if each.visit in visits and each.name != name]
    with store.changing() as change:
        for each in theirs:
            not_name = each.name if name == UNKNOWN else None
            change.rename(each._replace(name=name, person=directory.id_of(name), not_name=not_name))
