"""Keeps a log's CSV and its record in agreement, whatever a user or a kill has done to either."""

from __future__ import annotations

import logging

from stream.core.log_rows import LogRow
from stream.store.log_file import LogFile
from stream.store.record import Entry, RecordChange, State

log = logging.getLogger(__name__)


def write_rows(record: RecordChange, file: LogFile) -> None:
    """Adds the rows that wait, takes out those that are outdated, and changes those behind."""
    notice_changes(record, file)
    waiting, outdated = record.entries(State.WAITING), record.entries(State.OUTDATED)
    rows = [entry.row for entry in waiting]
    if outdated:
        old = marks_of(outdated + waiting)
        file.replace(lambda row: row.mark in old, rows)
        record.set_state(outdated, State.GONE)
        renewed = marks_of(waiting)
        record.delete(entry for entry in outdated if entry.row.mark in renewed)
    elif waiting:
        file.append(rows)
    if behind := record.behind():
        file.amend({mark: entry.row for entry in behind for mark in marks_of([entry])})
        record.set_behind(behind, False)
    record.set_state(waiting, State.LISTED)
    record.csv_stamp = file.stamp


def notice_changes(record: RecordChange, file: LogFile) -> None:
    """Costs nothing unless the CSV has changed since the record last saw it."""
    if record.csv_stamp == file.stamp:
        return
    if file.is_blank:  # Moved, deleted or emptied: a new log begins.
        record.set_state(record.entries(State.LISTED), State.UNLISTED)
        record.recordings.read_again()
    rows = file.rows([entry.row for entry in record.entries(State.WAITING)])
    present = {row.mark: row for row in rows}
    _notice_missing_rows(record, present, file.name)
    _notice_present_rows(record, present)
    record.csv_stamp = file.stamp


def _notice_missing_rows(record: RecordChange, present: dict[str, LogRow], name: str) -> None:
    """A spreadsheet saves the log as it was when it was opened, and so loses the newest rows.

    Rows that are missing from before the newest one left can only have been deleted.
    """
    listed = record.entries(State.LISTED)
    is_there = [_row_of(entry, present) is not None for entry in listed]
    newest = max((at for at, there in enumerate(is_there) if there), default=-1)
    deleted = [entry for at, entry in enumerate(listed[: newest + 1]) if not is_there[at]]
    record.set_state(deleted, State.UNLISTED)
    if lost := listed[newest + 1 :]:
        record.set_state(lost, State.WAITING)
        log.warning("%s was saved without its %d newest row(s); putting them back", name, len(lost))
    with_rows = {entry.recording for entry, there in zip(listed, is_there, strict=True) if there}
    without = {entry.recording for entry in listed if entry.recording} - with_rows
    record.recordings.read_again(None if listed and not present else without)


def _notice_present_rows(record: RecordChange, present: dict[str, LogRow]) -> None:
    unclaimed, outdated = dict(present), marks_of(record.entries(State.OUTDATED))
    for entry in record.entries(State.LISTED, State.WAITING, State.UNLISTED, State.OPEN):
        row = _row_of(entry, present)
        if row is None or row.mark in outdated:
            continue
        unclaimed.pop(row.mark, None)
        if entry.state != State.LISTED:
            record.set_state([entry], State.LISTED)
        if row.name == entry.row.name:
            continue
        if row.name == entry.former_name:  # A spreadsheet had it open while it was corrected.
            record.set_behind([entry], True)
        else:
            record.take_typed_name(entry, row.name)
    for entry in record.entries(State.OUTDATED, State.GONE):
        if row := _row_of(entry, unclaimed):
            del unclaimed[row.mark]
            record.set_state([entry], State.OUTDATED)
    for row in unclaimed.values():  # From before there was a record, or pasted in.
        record.put(Entry(row, state=State.LISTED, position=record.next_position()))


def _row_of(entry: Entry, rows: dict[str, LogRow]) -> LogRow | None:
    """A spreadsheet may have dropped the column of ids."""
    return rows.get(entry.row.mark) or rows.get(entry.row.numbers_mark)


def marks_of(entries: list[Entry]) -> set[str]:
    """All that their rows may be known by in the CSV."""
    return {mark for entry in entries for mark in (entry.row.mark, entry.row.numbers_mark)}
