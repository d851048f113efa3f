"""The log with one row for each visit, which loses none and writes none twice.

A visit goes into the record first, and the CSV is written from there.
"""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from operator import methodcaller
from tempfile import TemporaryDirectory
from typing import Self

from stream.core.errors import FacestreamError
from stream.core.log_rows import Layout, LogRow
from stream.core.safe_files import StrPath, cannot_write, remove_drafts, writing
from stream.store import release_1_log
from stream.store.database import WAIT_FOR_WRITER_S, DamagedStore
from stream.store.file_content import FileContent, FileState
from stream.store.listing import notice_changes, write_rows
from stream.store.log_file import LogFile
from stream.store.record import Entry, Record, RecordChange, State
from stream.store.recordings import ReadWith
from stream.store.rereading import with_corrections
from stream.store.writers import is_alive, this_writer

_BRIEF_WAIT_S = 2.0
"""How long a camera may be held up by another process's turn at the log. Then its rows wait."""
_MOST_TIME_SPENT_REWRITING = 0.05
"""Replacing rows rewrites the whole CSV, so replacements gather in between to keep that linear."""

log = logging.getLogger(__name__)
_Change = Callable[[RecordChange], None]


class VisitLog:
    """A context manager that any thread may call. Visits still open at exit get their rows then."""

    def __init__(self, path: StrPath) -> None:
        self.path = path
        self._mutex, self._writer = threading.RLock(), this_writer()
        self._unrecorded: list[_Change] = []
        self._unrecorded_rows: list[LogRow] = []
        self._open: dict[str, Entry] = {}
        self._forgotten: set[str] = set()
        self._failure: OSError | FacestreamError | None = None
        self._next_rewrite, self._stamp = 0.0, ""
        self.said: dict[str, str] = {}
        """By visit, the names that the user has given to those that are open."""

    @property
    def is_writable(self) -> bool:
        return self._failure is None

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            path = self.path
            if os.fspath(path) == os.devnull:  # Nothing can be kept beside a device.
                path = os.path.join(cleanup.enter_context(TemporaryDirectory()), "visits.csv")
            self.file, self.record = LogFile(path), Record(path)
            self.file.check()
            try:
                self._recover()
            except DamagedStore as error:
                with writing(self.record.path):
                    kept = self.record.path.replace(self.record.path.with_suffix(".damaged"))
                log.warning("%s. It is kept as %s, and made again from the log", error, kept)
                self._recover()
            self._write(WAIT_FOR_WRITER_S)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._mutex, self._cleanup:
            self._next_rewrite = 0
            self._end(list(self._open.values()))
            self._write(WAIT_FOR_WRITER_S)
            if self._failure:
                self._leave_rows_waiting(self._failure)

    @contextmanager
    def changing(self) -> Iterator[RecordChange]:
        """The record, with whatever the user has done to the CSV taken in."""
        with self._mutex, self.record.changing() as record, writing(self.path):
            try:
                notice_changes(record, self.file)
            except PermissionError as error:
                if not self.file.is_held_open(error):
                    raise
            yield record

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No other thread writes meanwhile."""
        with self._mutex:
            yield

    def leave_out(self, person: str) -> None:
        """Takes no more visits of someone who has been forgotten, though some are on their way."""
        with self._mutex:
            self._forgotten.add(person)
            self._open = {key: each for key, each in self._open.items() if each.person != person}
            self.said = {key: name for key, name in self.said.items() if key in self._open}

    def update(
        self,
        ended: Iterable[Entry] = (),
        going_on: Iterable[Entry] = (),
        merged: Iterable[str] = (),
    ) -> None:
        """Adds the rows of visits that have ended, notes how others stand, and retries what waits.

        A visit stays noted until it ends or is merged, so each source may list only its own.
        """
        with self._mutex:
            ended = list(ended)
            merged = [*merged, *(e.row.visit for e in ended if e.person in self._forgotten)]
            self._open |= {e.row.visit: e for e in going_on if e.person not in self._forgotten}
            for visit in merged:
                self._open.pop(visit, None)
                self._unrecorded.append(methodcaller("withdraw_open", visit))
            self._end([entry for entry in ended if entry.person not in self._forgotten])
            if self._unrecorded or self._open or self._failure or self.file.stamp != self._stamp:
                self._write(_BRIEF_WAIT_S)

    def finish_recording(
        self,
        recording: int,
        file: FileState,
        content: FileContent,
        read_with: ReadWith,
        entries: list[Entry],
        also_replaced: Sequence[Entry] = (),
        follows: Mapping[str, str] | None = None,
    ) -> None:
        """In one step, makes these the recording's visits in place of any that it had.

        By `follows`, some lengthen a visit of the recording before: see `Pieces.take_out`.
        """

        def replace_visits(record: RecordChange) -> None:
            with suppress(OSError):  # The user may have typed a name during the reading.
                notice_changes(record, self.file)
            pieces = record.pieces
            own = pieces.take_out(recording, entries, follows)
            marks = {entry.row.mark for entry in own}
            earlier = [old for old in record.entries_of(recording) if old.row.mark not in marks]
            kept, outdated = with_corrections(own, [*earlier, *also_replaced])
            record.withdraw(outdated)
            for entry in kept:
                record.put(entry)
            pieces.lengthen_visits()
            record.recordings.update(recording, file, content, read_with)

        with self._mutex:
            self._unrecorded.append(replace_visits)
            self._write(_BRIEF_WAIT_S)

    def _end(self, entries: list[Entry]) -> None:
        for entry in entries:
            self._open.pop(entry.row.visit, None)
            self._unrecorded.append(methodcaller("put", entry))
            self._unrecorded_rows.append(entry.row)

    def _recover(self) -> None:
        """Takes in what earlier releases, and runs that were killed, have left."""
        old_files = release_1_log.old_side_files(self.file.path)
        with self.changing() as record:
            remove_drafts(self.file.path)
            if old_files and record.csv_stamp == self.file.stamp:
                release_1_log.take_in([path for path in old_files if path.exists()], record)
            else:
                old_files = []
            if left := [each for each in record.entries(State.OPEN) if not is_alive(each.writer)]:
                record.set_state(left, State.WAITING)
                log.warning("Recovered %d visit(s) of an earlier run into %s", len(left), self.path)
        for path in old_files:
            with writing(path):
                path.unlink(missing_ok=True)

    def _write(self, wait_s: float) -> None:
        """The record is committed first, so that a kill during the CSV's turn loses nothing."""
        try:
            with self.record.changing(wait_s) as record:
                for change in self._unrecorded:
                    change(record)
                for entry in self._open.values():
                    record.put(entry._replace(state=State.OPEN, writer=self._writer))
                said = {e.row.visit: e.row.name for e in record.with_ids(self._open) if e.is_said}
                self.said = self.said if said == self.said else said
                must_rewrite = record.has(State.OUTDATED) or bool(record.behind())
                is_behind = record.has(State.WAITING) or record.csv_stamp != self.file.stamp
            self._unrecorded, self._unrecorded_rows = [], []
            started = time.monotonic()
            is_due = started >= self._next_rewrite if must_rewrite else is_behind
            if is_due:
                with self.record.changing(wait_s) as record:
                    write_rows(record, self.file)
                spent_s = time.monotonic() - started if must_rewrite else 0
                self._next_rewrite = started + spent_s / _MOST_TIME_SPENT_REWRITING
        except (OSError, FacestreamError) as error:
            if self._failure is None:
                log.warning("%s. Rows will wait until it can be written", self._explain(error))
            self._failure = error
        else:
            self._failure = None
        self._stamp = self.file.stamp

    def _leave_rows_waiting(self, failure: OSError | FacestreamError) -> None:
        cause = self._explain(failure)
        if self._unrecorded_rows:
            try:  # If the CSV alone can take them, the next run finds them there.
                self.file.append(self._unrecorded_rows)
            except (OSError, FacestreamError):
                rows = b"".join(map(Layout().line, self._unrecorded_rows)).decode()
                raise FacestreamError(f"{cause}. These rows are not in it:\n{rows}") from None
            raise FacestreamError(f"{cause}. The rows are in {self.path} all the same")
        message = f"{cause}. The next run will add the rows that wait"
        if self._unrecorded or not self.file.is_held_open(failure):
            raise FacestreamError(message)
        log.warning("%s", message)

    def _explain(self, error: OSError | FacestreamError) -> str:
        if self.file.is_held_open(error):
            return f"{self.path} is open in another program"
        return str(cannot_write(self.path, error) if isinstance(error, OSError) else error)
