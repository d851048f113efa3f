"""Brings earlier visits in line with what has since been learned about people."""

from __future__ import annotations

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from stream.core.errors import FacestreamError, check_type
from stream.core.names import name_key
from stream.core.results import UNKNOWN, is_stranger
from stream.core.safe_files import StrPath
from stream.core.settings import FALSE_ACCEPT, NEAR_MISS
from stream.faces.naming import Namer, Verdict
from stream.store.directory import Directory
from stream.store.gallery import Gallery
from stream.store.known_logs import KnownLog, known_logs
from stream.store.record import Entry, RecordChange
from stream.store.sightings import Sighting, SightingsFolder
from stream.store.visit_log import VisitLog

log = logging.getLogger(__name__)


class _Match(NamedTuple):
    """A stranger's sighting that now fits someone who has just been enrolled."""

    store: SightingsFolder
    sighting: Sighting
    verdict: Verdict


class History:
    """The logs that a gallery has named, and any others that the user points at.

    Each method logs a line for each log that it changes. The gallery has changed by then, so a
    log that cannot be changed is only a warning, unless the user pointed at it.
    """

    def __init__(
        self, gallery: Gallery, logs: Sequence[StrPath] = (), sightings: StrPath | None = None
    ) -> None:
        check_type("logs", logs, list | tuple, "a list of paths")
        self._gallery, known = gallery, known_logs(gallery.path)
        for path in logs:
            check_type("a log", path, str | os.PathLike, "a path")
            if not os.path.isfile(path):
                raise FacestreamError(f"{path}: there is no such log")
            is_known = any(os.path.samefile(path, each.path) for each in known)
            folder = sightings or ("" if is_known else Path(path).parent / "sightings")
            known.append(KnownLog(os.path.realpath(path), os.fspath(folder), FALSE_ACCEPT))
        self._earlier_entries: dict[str, dict[str, Entry]] = defaultdict(dict)
        self._earlier_sightings: dict[Path, dict[str, Sighting]] = defaultdict(dict)
        self._asked_for = {os.path.normcase(os.path.realpath(path)) for path in logs}
        self._logs: dict[str, list[KnownLog]] = defaultdict(list)
        for each in known:
            self._logs[os.path.normcase(each.path)].append(each)

    def stores_of(self, path: StrPath) -> list[SightingsFolder]:
        folders = {
            os.path.realpath(each.sightings)
            for each in self._logs[os.path.normcase(os.path.realpath(path))]
            if each.sightings
        }
        stores = (SightingsFolder(each, self._gallery.recogniser) for each in sorted(folders))
        return [store for store in stores if store.exists()]

    def follow_names(self) -> None:
        """Gives the rows of people who were renamed or merged their present names."""
        directory = self._gallery.directory()
        for path in self._logs:
            with self._forgiving(path), _changing(path, "renamed") as (record, changed):
                for name, person in record.names():
                    present_id = directory.present_id(name, person)
                    if (present := directory.names.get(present_id, name)) != name:
                        for entry in record.with_name(name, person):
                            record.change(entry, renamed(entry, present, present_id))
                            changed.append(entry)

    def say(self, names: Mapping[str, str]) -> None:
        """Gives the visits with these ids the names that the user has."""
        directory = self._gallery.directory()
        for path in self._logs:
            with self._forgiving(path), _changing(path, "corrected") as (record, changed):
                for entry in self._remembered(path, record.with_ids(names)):
                    name = names[entry.row.mark]
                    said = renamed(entry, name, directory.id_of(name))._replace(is_said=True)
                    record.change(entry, said)
                    changed.append(entry)

    def rename_sightings(self, store: SightingsFolder, sightings: Sequence[Sighting]) -> None:
        for each in store.of_visits(sighting.visit for sighting in sightings):
            self._earlier_sightings[store.folder].setdefault(each.visit, each)
        with store.changing() as change:
            for each in sightings:
                change.rename(each)

    def take_back(self) -> None:
        """Gives back their names and scores to all that `say` and `score_again` have changed."""
        for path, earlier in self._earlier_entries.items():
            with self._forgiving(path), _changing(path, "took back") as (record, changed):
                for entry in record.with_ids(earlier):
                    was = earlier[entry.row.mark]
                    row = entry.row._replace(name=was.row.name, score=was.row.score)
                    as_it_was = entry._replace(row=row, person=was.person, guess=was.guess)
                    record.change(entry, as_it_was._replace(is_said=was.is_said))
                    changed.append(entry)
        for folder, sightings in self._earlier_sightings.items():
            self.rename_sightings(
                SightingsFolder(folder, self._gallery.recogniser), list(sightings.values())
            )

    def unname_since(self, path: StrPath, store: SightingsFolder, serial: int, name: str) -> None:
        """Takes a name from the later visits that the gallery would no longer give it to."""
        path = os.path.normcase(os.path.realpath(path))
        namer = self._namer_of(path)
        doubted = {
            each.visit: each._replace(name=UNKNOWN, person="")
            for each in store.sightings(serial)
            if each.name == name and namer.name(namer.verdict(each.embedding, each.quality)) != name
        }
        with _changing(path, "took the name from") as (record, changed):
            changed += [entry for entry in record.with_ids(doubted) if not entry.is_said]
            for entry in changed:
                record.change(entry, renamed(entry, UNKNOWN, "")._replace(guess=""))
        self.rename_sightings(store, [doubted[entry.row.visit] for entry in changed])

    def score_again(self, people: Collection[str]) -> None:
        """Holds the strangers whose faces were kept against these people, without decoding."""
        for path in self._logs:
            if stores := self.stores_of(path):
                with self._forgiving(path):
                    self._score_again(path, stores, set(map(name_key, people)))

    def _score_again(self, path: str, stores: list[SightingsFolder], keys: set[str]) -> None:
        namer, directory = self._namer_of(path), self._gallery.directory()
        matches = {m.sighting.visit: m for store in stores for m in _matches(store, namer, keys)}
        with _changing(path, "scored again, and named", says_none=True) as (record, changed):
            entries = self._remembered(path, record.with_ids(matches))
            changed += _name_strangers(record, entries, matches, namer, directory)
        for store in stores:
            named = [
                sighting._replace(name=verdict.candidate, person=directory.id_of(verdict.candidate))
                for its_store, sighting, verdict in (matches[e.row.visit] for e in changed)
                if its_store is store
            ]
            self.rename_sightings(store, named)

    def _namer_of(self, path: str) -> Namer:
        return self._gallery.roster(min(use.false_accept for use in self._logs[path])).namer()

    def _remembered(self, path: str, entries: list[Entry]) -> list[Entry]:
        for entry in entries:
            self._earlier_entries[path].setdefault(entry.row.mark, entry)
        return entries

    @contextmanager
    def _forgiving(self, path: str) -> Iterator[None]:
        try:
            yield
        except FacestreamError as error:
            if path in self._asked_for:
                raise
            log.warning("%s; its earlier rows are as they were", error)


def renamed(entry: Entry, name: str, person: str) -> Entry:
    return entry._replace(row=entry.row._replace(name=name), person=person)


@contextmanager
def _changing(
    path: str, done: str, says_none: bool = False
) -> Iterator[tuple[RecordChange, list[Entry]]]:
    changed: list[Entry] = []
    with VisitLog(path) as visit_log, visit_log.changing() as record:
        yield record, changed
    if changed or says_none:
        log.info("%s: %s %d earlier visit(s)", path, done, len(changed))


def _matches(store: SightingsFolder, namer: Namer, keys: set[str]) -> Iterator[_Match]:
    assert namer.classifier
    theirs = namer.classifier.templates[[name_key(name) in keys for name in namer.names]]
    for sighting in store.sightings():
        if (theirs @ sighting.embedding).max(initial=0) < namer.calibration.bars.unlike:
            continue
        verdict = namer.verdict(sighting.embedding, sighting.quality)
        key = name_key(verdict.candidate)
        # It may have been named already, for another log that holds the same visit.
        is_open = is_stranger(sighting.name) or name_key(sighting.name) == key
        if is_open and key in keys and key != name_key(sighting.not_name or UNKNOWN):
            yield _Match(store, sighting, verdict)


def _name_strangers(
    record: RecordChange,
    entries: list[Entry],
    matches: dict[str, _Match],
    namer: Namer,
    directory: Directory,
) -> list[Entry]:
    """Of two who were in view together, only the better match gets a name."""
    strangers = [e for e in entries if is_stranger(e.row.name) and not e.is_said]
    strangers.sort(key=lambda entry: -matches[entry.row.visit].verdict.similarity)
    present: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for name in {namer.name(match.verdict) for match in matches.values()} - {UNKNOWN}:
        for entry in record.with_name(name, directory.id_of(name)):
            present[name, entry.row.source].append(entry)
    named = []
    for entry in strangers:
        verdict = matches[entry.row.visit].verdict
        name, person = namer.name(verdict), directory.id_of(verdict.candidate)
        if name == UNKNOWN and verdict.score < NEAR_MISS:
            continue
        scored = entry._replace(row=entry.row._replace(score=round(verdict.score, 4)), guess=person)
        others = present[name, entry.row.source]
        if name != UNKNOWN and not any(_were_together(entry, other) for other in others):
            scored = renamed(scored, name, person)
            others.append(entry)
            named.append(entry)
        record.change(entry, scored)
    return named


def _were_together(one: Entry, other: Entry) -> bool:
    """A camera's seconds start again with each run, so its dates decide."""
    if one.row.start and other.row.start:
        return one.row.start < other.row.end and other.row.start < one.row.end
    return one.recording == other.recording and one.row.overlap(other.row) > 0
