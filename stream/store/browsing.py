"""Reads a record's visits by time, a page at a time, as quickly from a million as from ten."""

from __future__ import annotations

import sqlite3
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from stream.store.record import Entry, RecordChange

# SQLite uses a partial index only for a query that repeats its condition word for word.
# Each query also names its index: left to itself, SQLite takes the one on `state`.
_IS_SHOWN = "state IN ('open', 'waiting', 'listed')"
_IS_STRANGER = "name GLOB 'unknown*'"
_IS_NEAR_MISS = "score >= 0.9 AND person = '' AND guess != '' AND NOT is_said"
INDEXES = (
    f"CREATE INDEX visits_by_start ON visits (start) WHERE {_IS_SHOWN}",
    f"CREATE INDEX visits_by_name ON visits (name, start) WHERE {_IS_SHOWN}",
    f"CREATE INDEX visits_by_source ON visits (source, start) WHERE {_IS_SHOWN}",
    f"CREATE INDEX visits_by_both ON visits (name, source, start) WHERE {_IS_SHOWN}",
    f"CREATE INDEX strangers ON visits (start) WHERE {_IS_SHOWN} AND {_IS_STRANGER}",
    f"CREATE INDEX near_misses ON visits (start) WHERE {_IS_SHOWN} AND {_IS_NEAR_MISS}",
)
"""Version 3 of the record. To change one, add a version."""


class Filter(NamedTuple):
    name: str = ""
    """`unknown` stands for all strangers."""
    source: str = ""
    first_day: str = ""
    last_day: str = ""
    """As 2026-03-04, by the clock that the visit was logged with."""


class Place(NamedTuple):
    """Where a page ended."""

    start: str
    serial: int

    @staticmethod
    def of(entry: Entry) -> Place:
        return Place(entry.row.start, entry.serial)


class Browsing:
    def __init__(self, record: RecordChange, database: sqlite3.Connection) -> None:
        self._record, self._database = record, database

    def page(
        self, wanted: Filter, count: int, after: Place | None = None, newest_first: bool = True
    ) -> list[Entry]:
        """Visits without a date count as the oldest."""
        conditions, values = _conditions(wanted)
        direction, beyond = ("DESC", "<") if newest_first else ("ASC", ">")

        def select(place: list[str], *more: object) -> list[Entry]:
            order = f"start {direction}, serial {direction} LIMIT {count}"
            return self._record.select(
                " AND ".join(conditions + place),
                *values,
                *more,
                order=order,
                index=_index_for(wanted),
            )

        if after is None:
            return select([])
        # In two steps, since an index seeks to a start, or to a serial within one, but not to both.
        same_start = select(["start = ?", f"serial {beyond} ?"], *after)
        return (same_start + select([f"start {beyond} ?"], after.start))[:count]

    def near_misses(self, count: int) -> list[Entry]:
        """The newest strangers who nearly got a name, and of whom the user has said nothing."""
        condition = f"{_IS_SHOWN} AND {_IS_NEAR_MISS}"
        return self._record.select(
            condition, order=f"start DESC LIMIT {count}", index="near_misses"
        )

    def sources(self, most: int) -> list[str]:
        query = f"""SELECT min(source) FROM visits INDEXED BY visits_by_source
            WHERE {_IS_SHOWN} AND source > ?"""
        found = [""]
        while len(found) <= most:
            if (source := self._database.execute(query, found[-1:]).fetchone()[0]) is None:
                break
            found.append(source)
        return found[1:]


def _index_for(wanted: Filter) -> str:
    if wanted.name == "unknown":
        return "strangers"
    if wanted.name:
        return "visits_by_both" if wanted.source else "visits_by_name"
    return "visits_by_source" if wanted.source else "visits_by_start"


def _conditions(wanted: Filter) -> tuple[list[str], list[str]]:
    is_strangers = wanted.name == "unknown"
    given = {
        "name = ?": "" if is_strangers else wanted.name,
        "source = ?": wanted.source,
        "start >= ?": wanted.first_day,
        "start < ?": wanted.last_day and wanted.last_day + "~",
    }
    used = {condition: value for condition, value in given.items() if value}
    return [_IS_SHOWN, *[_IS_STRANGER] * is_strangers, *used], list(used.values())
