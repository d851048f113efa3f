"""Matches the visits of a new reading of a recording to those of the one before."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from stream.core.log_rows import LogRow

if TYPE_CHECKING:
    from stream.store.record import Entry

_SAME_VISIT = 0.5
"""The share of their time that two readings of one visit have in common."""
_CLEAR_LEAD = 0.15
"""With less, two people who were there together could be taken for each other."""


def forerunners(rows: Sequence[LogRow], earlier: Sequence[LogRow]) -> dict[LogRow, LogRow]:
    """For each row, the earlier one of its source that was the same visit, if there is one."""
    by_mark, marks = {row.mark: row for row in earlier}, {row.mark for row in rows}
    found = {row: by_mark[row.mark] for row in rows if row.mark in by_mark}
    by_source = defaultdict(list)
    for row in rows:
        if row not in found:
            by_source[row.source].append(row)
    for old in earlier:
        if old.mark not in marks and (heir := _heir_of(old, old.name, by_source[old.source])):
            found[heir] = old
    return found


def with_corrections(
    entries: Sequence[Entry], earlier: Sequence[Entry]
) -> tuple[list[Entry], list[Entry]]:
    """The new entries with what the user said of the earlier ones, and those that are outdated.

    Other settings give a visit another id. One that the user named, and that cannot be found
    again by its times, keeps its row.
    """
    by_row, outdated = {entry.row: entry for entry in entries}, []
    for old in earlier:
        free = [row for row, entry in by_row.items() if not entry.is_said] if old.is_said else []
        if heir := _heir_of(old.row, old.former_name, free):
            by_row[heir] = by_row[heir].named_as(old)
        if heir or not old.is_said:
            outdated.append(old)
    return list(by_row.values()), outdated


def _heir_of(old: LogRow, models_name: str, rows: Sequence[LogRow]) -> LogRow | None:
    near = sorted((row for row in rows if row.overlap(old) >= _SAME_VISIT), key=old.overlap)
    rivals = [row for row in near if near[-1].overlap(old) - row.overlap(old) < _CLEAR_LEAD]
    for name in (old.name, models_name):
        if len(rivals) > 1:
            rivals = [row for row in rivals if row.name == name] or rivals
    return rivals[0] if len(rivals) == 1 else None
