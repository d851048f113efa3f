"""Redacts everything that one call names."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream.core.errors import FacestreamError, check_type
from stream.core.progress_bar import Report
from stream.core.results import Face
from stream.core.safe_files import StrPath, replace_file, writing
from stream.core.settings import DEFAULTS, Settings
from stream.faces.finder import load_finder
from stream.faces.in_photos import describe_faces, name_faces
from stream.media.many_photos import map_files
from stream.outputs.hiding import Policy
from stream.redaction.copies import Copy, check_free, plan_copies
from stream.redaction.doubts import Unsure, sheet_of
from stream.redaction.photos import redact_photo
from stream.redaction.videos import redact_video
from stream.store.gallery import Gallery, as_gallery
from stream.store.roster import Roster
from stream.tracking.footage import open_footage
from stream.tracking.loop import FrameLoop

log = logging.getLogger(__name__)


class Redaction(NamedTuple):
    written: list[Path]
    unsure: list[Unsure]
    sheet: Path | None
    """Shows the unsure moments, if there are any."""


def redact(
    *paths: StrPath,
    output: StrPath,
    clear: Sequence[str] = (),
    gallery: Gallery | StrPath | None = None,
    settings: Settings = DEFAULTS,
    overwrite: bool = False,
    on_progress: Report = lambda doing, share: None,
) -> Redaction:
    """Copies videos, photos and folders with every face hidden, but for the people in `clear`."""
    for path in (*paths, output):
        check_type("a path", path, str | os.PathLike, "a path")
    check_type("clear", clear, list | tuple | set, "a list of names")
    check_type("settings", settings, Settings, "a Settings")
    if not paths:
        raise FacestreamError("give the videos, photos or folders to redact")
    copies = plan_copies(list(map(os.fsdecode, paths)), os.fsdecode(output), overwrite)
    sheet = Path(f"{os.path.abspath(output)}.unsure.png")
    check_free(sheet, overwrite)
    roster = as_gallery(gallery).roster(settings.false_accept) if clear else None
    job = _Job(copies, roster, _enrolled_names(clear, roster), settings, on_progress)
    job.run()
    with writing(sheet):
        if job.unsure:
            replace_file(sheet, sheet_of(job.unsure))
        else:
            sheet.unlink(missing_ok=True)
    return Redaction(job.written, job.unsure, sheet if job.unsure else None)


def _enrolled_names(names: Sequence[str], roster: Roster | None) -> set[str]:
    if roster is None:
        return set()
    directory = roster.gallery.directory()
    for name in names:
        if not directory.id_of(name):
            raise FacestreamError(f"{roster.gallery.path}: nobody called {name!r} is enrolled")
    return {directory.present_name(name, "") for name in names}


class _Job:
    def __init__(
        self,
        copies: list[Copy],
        roster: Roster | None,
        clear: set[str],
        settings: Settings,
        on_progress: Report,
    ) -> None:
        self.written: list[Path] = []
        self.unsure: list[Unsure] = []
        self._copies, self._roster, self._settings = copies, roster, settings
        self._finder = load_finder(settings.cascade, settings.aligner)
        self._policy = Policy(self._finder.cascade, clear.__contains__)
        self._on_progress = on_progress

    def run(self) -> None:
        """A file that cannot be read is named and left out, unless none can be."""
        videos = [copy for copy in self._copies if not copy.is_photo]
        photos = {copy.original: copy for copy in self._copies if copy.is_photo}
        for copy in videos:
            self._video(copy, is_last_hope=copy is videos[-1] and not photos)
        redacted = map_files(
            list(photos),
            lambda file: redact_photo(photos[file], self._policy, self._identify),
            needs_one=not self.written,
        )
        for file, (content, unsure) in redacted:
            with writing(path := photos[file].path):
                path.parent.mkdir(parents=True, exist_ok=True)
                replace_file(path, content, durable=False)
            self._note(path, unsure)

    def _video(self, copy: Copy, is_last_hope: bool) -> None:
        try:
            source = open_footage(copy.original, self._settings, in_one_shape=True)
        except FacestreamError as error:
            if is_last_hope and not self.written:
                raise
            log.warning("skipped %s", error)
            return
        roster, loop = self._roster, None
        if roster:
            loop = FrameLoop(copy.original, roster.recogniser.embed, roster.namer, self._settings)
        with source:
            with writing(copy.path):
                copy.path.parent.mkdir(parents=True, exist_ok=True)
            self._note(copy.path, redact_video(source, copy, self._policy, loop, self._report))

    def _identify(self, grey: np.ndarray) -> list[Face]:
        if self._roster is None:
            return []
        embed, min_size = self._roster.recogniser.embed, self._settings.min_size
        return name_faces(describe_faces(grey, self._finder, embed, min_size), self._roster.namer())

    def _note(self, path: Path, unsure: list[Unsure]) -> None:
        self.written.append(path)
        self.unsure += unsure
        self._report(0)

    def _report(self, share_of_next: float) -> None:
        done, count = len(self.written), len(self._copies)
        self._on_progress(f"{done} of {count} files", (done + share_of_next) / count)
