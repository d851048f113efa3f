"""Brings the index up to date with some files, and reads only what it lacks."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from stream.core.errors import FacestreamError
from stream.core.log_rows import LogRow
from stream.core.progress_bar import Report
from stream.core.settings import Settings
from stream.faces.finder import load_finder
from stream.faces.in_photos import describe_crops
from stream.faces.recogniser import Recogniser
from stream.media.files import MEDIA_SUFFIXES, find_files, is_photo
from stream.media.many_photos import map_files
from stream.media.photos import read_grey
from stream.store.file_content import FileContent, stamp_of
from stream.store.index import Index, IndexedVisit, Reading
from stream.store.recordings import QUICK, options_text

_PHOTOS_AT_A_TIME = 100
"""They are saved together, so an interruption loses no more."""

log = logging.getLogger(__name__)


class _File(NamedTuple):
    name: str
    path: str
    stamp: str
    size: int
    seed: str = ""
    """Its content's digest, once that is known. Its visits' ids follow from it, as in a log."""


@dataclass
class Indexer:
    index: Index
    recogniser: Recogniser
    recogniser_path: str | None
    settings: Settings
    workers: int | None
    cluster: str | None
    on_progress: Report
    readings: dict[str, Reading] = field(default_factory=dict)
    """By the name that the user knows each file by."""
    failures: list[str] = field(default_factory=list)

    def update(self, paths: Sequence[str]) -> dict[int, str]:
        """The readings to search, each with its file. Copies of one recording count once."""
        self._options = options_text(self.settings, with_naming=False)
        self._whole_options = self._options.removesuffix(f", {QUICK}")
        files, changed, gone = self._survey(paths)
        if changed:
            log.info(
                "Reading %d file(s) into the index at %s. It holds their faces, and only you can "
                "read it; delete it to be rid of them.",
                *(len(changed), self.index.path),
            )
            self._read_photos([file for file in changed if is_photo(file.name)])
            self._read_recordings([file for file in changed if not is_photo(file.name)])
        if changed or gone:
            with self.index.using(write=True) as index:
                index.forget(gone)
        self._describe_again()
        if not self.readings:
            raise FacestreamError("\n".join(self.failures))
        for failure in self.failures:
            log.warning("skipped %s", failure)
        return {self.readings[n].id: n for n in reversed(files) if n in self.readings}

    def _survey(self, paths: Sequence[str]) -> tuple[list[str], list[_File], list[str]]:
        """All the files, those that are new or changed, and those that have gone."""
        names = find_files(paths, MEDIA_SUFFIXES)
        with self.index.using(write=False) as index:
            known = {k: v for p in paths for k, v in index.files_under(os.path.abspath(p)).items()}
        changed, places = [], {os.path.abspath(name): name for name in reversed(names)}
        for path, name in reversed(places.items()):
            try:
                status = os.stat(path)
            except OSError as error:
                self.failures.append(f"{name}: {error.strerror}")
                continue
            stamp, reading = known.get(path, ("", None))
            if stamp == stamp_of(status) and reading and self._is_enough(reading):
                self.readings[name] = reading
            else:
                changed.append(_File(name, path, stamp_of(status), status.st_size))
        return names, changed, [p for p in known if p not in places and not os.path.exists(p)]

    def _is_enough(self, reading: Reading) -> bool:
        """A whole reading also answers a quick question."""
        return reading.settings in (self._options, self._whole_options)

    def _read_photos(self, photos: list[_File]) -> None:
        finder = load_finder(self.settings.cascade, self.settings.aligner)
        by_name = {photo.name: photo for photo in photos}

        def read(name: str) -> tuple[_File, list[IndexedVisit]] | str:
            try:
                file, grey = _with_seed(by_name[name]), read_grey(name)
            except FacestreamError as error:
                return str(error)
            faces = describe_crops(grey, finder, self.recogniser.embed, self.settings.min_size)
            return file, [
                IndexedVisit(_photo_row(file.seed, number), face.embedding, [crop])
                for number, (face, crop) in enumerate(faces)
                if face.is_whole
            ]

        results, done = map_files(list(by_name), read), 0
        while batch := [outcome for _, outcome in islice(results, _PHOTOS_AT_A_TIME)]:
            self.failures += [each for each in batch if isinstance(each, str)]
            with self.index.using(write=True) as index:
                for file, visits in (each for each in batch if not isinstance(each, str)):
                    self.readings[file.name] = index.add(file.seed, self._whole_options, visits)
                    index.note_file(file.path, file.stamp, self.readings[file.name])
            done += len(batch)
            self.on_progress(f"{done} of {len(photos)} photos", done / len(photos))

    def _read_recordings(self, recordings: list[_File]) -> None:
        copies: dict[str, list[_File]] = {}
        for file in self._not_merely_moved(recordings):
            copies.setdefault(file.seed, []).append(file)
        if not copies:
            return
        # These import the decoder and the frame loop, which a search alone can do without.
        from stream.core.stopping import Stopper
        from stream.faces.naming import Namer
        from stream.running.pools import outcomes_of, pool_for
        from stream.running.worker import Instructions

        files, nobody = [some[0] for some in copies.values()], self.recogniser.calibration
        model = self.recogniser_path, self.recogniser.fingerprint
        is_alone = len(files) == 1 and not (self.workers or self.cluster)
        instructions = Instructions(
            Namer(None, nobody, 0),
            *model,
            self.settings,
            keep_frames=False,
            keep_likenesses=True,
            has_all_cores=is_alone,
        )
        pool = pool_for(len(files), self.workers, self.cluster)
        done, total = 0, sum(file.size for file in files) or 1
        self.on_progress(f"0 of {len(files)} recordings", 0)
        with closing(outcomes_of(files, pool, instructions, Stopper())) as outcomes:
            for count, (file, outcome) in enumerate(outcomes, 1):
                for warning in outcome.warnings:
                    log.warning("%s", warning)
                if outcome.error:
                    self.failures.append(outcome.error)
                else:
                    visits = [
                        IndexedVisit(LogRow.of(visit), likeness.embedding, likeness.crops)
                        for kind, visit, likeness, _ in outcome.events
                        if kind == "departure" and likeness
                    ]
                    self._store(copies[file.seed], visits)
                done += file.size
                self.on_progress(f"{count} of {len(files)} recordings", done / total)

    def _not_merely_moved(self, recordings: list[_File]) -> Iterator[_File]:
        for count, file in enumerate(recordings):
            self.on_progress("comparing the files with the index", count / len(recordings))
            try:
                file = _with_seed(file)
            except FacestreamError as error:
                self.failures.append(str(error))
                continue
            with self.index.using(write=True) as index:
                if (reading := index.reading_of(file.seed)) and self._is_enough(reading):
                    index.note_file(file.path, file.stamp, reading)
                    self.readings[file.name] = reading
                    continue
            yield file

    def _store(self, copies: list[_File], visits: list[IndexedVisit]) -> None:
        with self.index.using(write=True) as index:
            reading = index.add(copies[0].seed, self._options, visits)
            for file in copies:
                index.note_file(file.path, file.stamp, reading)
                self.readings[file.name] = reading

    def _describe_again(self) -> None:
        model = self.recogniser.fingerprint
        outdated = sorted({each.id for each in self.readings.values() if each.model != model})
        for start in range(0, len(outdated), _PHOTOS_AT_A_TIME):
            self.on_progress("describing the faces for another recogniser", start / len(outdated))
            with self.index.using(write=True) as index:
                for reading in outdated[start : start + _PHOTOS_AT_A_TIME]:
                    index.describe_again(reading)


def _with_seed(file: _File) -> _File:
    return file._replace(seed=FileContent.of(file.name, file.size).digest)


def _photo_row(seed: str, number: int) -> LogRow:
    visit = "v" + hashlib.sha256(f"{seed} {number}".encode()).hexdigest()[:12]
    return LogRow("", "", "", "", 0.0, 0.0, 1, 0.0, visit)
