"""Works out which recording each file holds, and which of them a run has to read."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from stream.core.cells import on_one_line
from stream.core.errors import FacestreamError
from stream.core.progress_lines import with_progress
from stream.core.stopping import Stopper
from stream.store import release_1_log
from stream.store.file_content import FileContent, FileState
from stream.store.record import Entry, RecordChange
from stream.store.recordings import LoggedRecording, ReadWith
from stream.store.visit_log import VisitLog

_FILES_AT_A_TIME = 200
"""Their digests are saved together, so that an interrupted run does not make them again."""

Result = TypeVar("Result")
log = logging.getLogger(__name__)


class RecordingFile(NamedTuple):
    """A file of this run, and what the record knows of the recording in it."""

    name: str
    state: FileState
    content: FileContent
    logged: LoggedRecording
    entries: list[Entry]
    """The visits that earlier readings gave it."""
    may_continue: list[Entry]
    """Those of a smaller file that an earlier release logged, and that this may have grown from."""

    @property
    def seed(self) -> str:
        return self.logged.seed

    @property
    def has_grown(self) -> bool:
        return self.content.size != self.logged.content.size


def recognise_files(
    names: list[str], visit_log: VisitLog, failures: list[str], stopper: Stopper
) -> list[RecordingFile]:
    """Each recording once, however many paths and copies lead to it."""
    found: dict[int, RecordingFile] = {}
    batches = [names[at : at + _FILES_AT_A_TIME] for at in range(0, len(names), _FILES_AT_A_TIME)]
    for batch in with_progress(batches, len(batches), "Comparing the files with the log"):
        for file in _recognise(batch, visit_log, failures, stopper):
            first = found.setdefault(file.logged.id, file)
            if first.state.path != file.state.path:
                larger, other = sorted((first, file), key=lambda each: -each.content.size)
                found[file.logged.id] = larger
                log.info(
                    "%s is the same recording as %s, and is logged once", other.name, larger.name
                )
    return list(found.values())


def split_by_coverage(
    files: list[RecordingFile],
    wanted: ReadWith,
    has_sighting: Callable[[str], bool],
    in_frames_table: set[str],
    log_name: str,
) -> tuple[list[RecordingFile], list[RecordingFile]]:
    """Those to read, and those that have already given all that this run asks for."""

    def is_covered(file: RecordingFile) -> bool:
        had, visits = file.logged.read_with, [entry.row.visit for entry in file.entries]
        has_faces = (
            had.sightings == wanted.sightings or not visits or any(map(has_sighting, visits))
        )
        has_rows = on_one_line(file.name) in in_frames_table or not visits
        has_frames = had.frames == wanted.frames and has_rows
        is_whole = had.gallery is not None and not file.has_grown
        is_whole &= wanted.is_quick or not had.is_quick
        is_whole &= wanted.overrulings <= had.overrulings
        return (
            is_whole and (has_faces or not wanted.sightings) and (has_frames or not wanted.frames)
        )

    coverage = [is_covered(file) for file in files]
    covered = [file for file, yes in zip(files, coverage, strict=True) if yes]
    if covered:
        log.info("Skipping %d recording(s) that %s already covers.", len(covered), log_name)
    changes = Counter(
        change for file in covered for change in _changes(file.logged.read_with, wanted)
    )
    for change, count in changes.items():
        log.warning("%d of them were logged %s; --redo replaces their rows", count, change)
    return [file for file, yes in zip(files, coverage, strict=True) if not yes], covered


def _changes(had: ReadWith, wanted: ReadWith) -> list[str]:
    changes = ["before the gallery changed"] * (had.gallery != wanted.gallery)
    now = str(wanted.settings).split(", ")
    if others := [each for each in (had.settings or "").split(", ") if each and each not in now]:
        changes.append(f"with {', '.join(others)}")
    return changes


def _recognise(
    names: list[str], visit_log: VisitLog, failures: list[str], stopper: Stopper
) -> list[RecordingFile]:
    """Files are read between two turns at the record, so that no camera's log waits for them."""
    states = {name: state for name in names if (state := _noting(failures, FileState.of, name))}
    with visit_log.changing() as record:
        contents = {name: record.recordings.content_of(state) for name, state in states.items()}
    for name, state in states.items():
        if not (contents[name] or stopper.requested):
            contents[name] = _noting(failures, FileContent.of, name, state.size)
    known = [(name, states[name], content) for name, content in contents.items() if content]
    with visit_log.changing() as record:
        smaller = {
            name: record.recordings.that_may_have_grown(state, content)
            for name, state, content in known
            if not record.recordings.with_content(content)
        }
    origins = {name: _grown_from(name, states[name], some) for name, some in smaller.items()}
    with visit_log.changing() as record:
        return [_enter(record, *each, origins.get(each[0])) for each in known]


def _grown_from(
    name: str, state: FileState, smaller: list[LoggedRecording]
) -> LoggedRecording | None:
    for earlier in smaller:
        if earlier.old_sample is None:
            if earlier.content.has_grown_into(name, state.size):
                return earlier
        elif earlier.old_sample == release_1_log.old_sample_of(name):
            return earlier
    return None


def _enter(
    record: RecordChange,
    name: str,
    state: FileState,
    content: FileContent,
    grown_from: LoggedRecording | None,
) -> RecordingFile:
    recordings, may_continue = record.recordings, []
    recordings.note_content(state, content)
    for old in recordings.undigested_like(state):
        if not recordings.with_content(content) and old.old_sample == release_1_log.old_sample_of(
            name
        ):
            recordings.update(old.id, state, content, old.read_with)
    if grown_from and grown_from.old_sample is not None:  # A few bytes prove nothing.
        may_continue, grown_from = record.entries_of(grown_from.id), None
    logged = next(iter(recordings.with_content(content)), grown_from) or recordings.add(
        state, content
    )
    return RecordingFile(name, state, content, logged, record.entries_of(logged.id), may_continue)


def _noting(failures: list[str], work: Callable[..., Result], *arguments: object) -> Result | None:
    try:
        return work(*arguments)
    except FacestreamError as error:
        failures.append(str(error))
        return None
