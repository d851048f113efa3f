"""Reads a visit log, also after a spreadsheet has saved it again."""

import logging
import math
import unicodedata
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from stream.answers.dates import infer_day_first, read_moment
from stream.core.cells import cell_text
from stream.core.log_rows import REQUIRED_COLUMNS
from stream.core.results import Visit
from stream.core.safe_files import StrPath
from stream.core.spreadsheet import Row, Table, read_table

_LONGEST_VISIT = timedelta(days=366)
_MINUTE = timedelta(minutes=1)


def read_log(path: StrPath, day_first: bool | None = None) -> list[Visit]:
    """The log's visits. A date that has lost its offset comes back without one."""
    rows = _visit_rows(read_table(path, REQUIRED_COLUMNS))
    if day_first is None:
        day_first = infer_day_first(rows)
    return _with_seconds_restored([_visit(row, day_first) for row in rows])


def _visit_rows(table: Table) -> list[Row]:
    """Leave out totals, notes and lines that were cut short."""
    width = 1 + max(table.positions[column] for column in REQUIRED_COLUMNS)
    kept: list[Row] = []
    skipped: list[Row] = []
    for row in table:
        is_visit = len(row.cells) >= width and row["name"] and (row["start"] or row["start_s"])
        (kept if is_visit else skipped).append(row)
    if skipped:
        logging.getLogger(__name__).warning(
            "%s: left out %d line(s) that hold no whole visit, the first being line %d",
            table.path,
            sum(row.last_line - row.line + 1 for row in skipped),
            skipped[0].line,
        )
    return kept


def _visit(row: Row, day_first: bool) -> Visit:
    start_s, end_s = row.number("start_s"), row.number("end_s")
    if not 0 <= end_s - start_s <= _LONGEST_VISIT.total_seconds() or abs(start_s) > 1e10:
        raise row.error(f"a visit cannot last from start_s {start_s:g} to end_s {end_s:g}")
    start, end = read_moment(row, "start", day_first), read_moment(row, "end", day_first)
    end = start and _exact_end(start, end, timedelta(seconds=end_s - start_s))
    if start and end and end - start > _LONGEST_VISIT:
        raise row.error(f"a visit cannot last from {row['start']} to {row['end']}")
    return Visit(
        source=cell_text(row["source"]),
        name=unicodedata.normalize("NFC", " ".join(cell_text(row["name"]).split())),
        start=start,
        end=end,
        start_s=start_s,
        end_s=end_s,
        frames=round(row.number("frames")) if row["frames"] else 0,
        score=row.number("score") if row["score"] else math.nan,
        id=cell_text(row["visit"]),
    )


def _exact_end(start: datetime, end: datetime | None, length: timedelta) -> datetime:
    """Trust the length in seconds where a spreadsheet has cut the dates, or the clock went back."""
    if end is None or (start.tzinfo is None) != (end.tzinfo is None) or end < start:
        return start + length
    if abs(end - start - length) < _MINUTE and start.tzinfo is None:
        return start + length
    return end


@dataclass
class _RunStart:
    """The bounds that dates cut to the minute put on the moment when a source began."""

    earliest: datetime
    latest: datetime


def _with_seconds_restored(visits: list[Visit]) -> list[Visit]:
    """Excel saves dates to the minute, which would make one minute's visits seem to overlap."""
    current: dict[str, _RunStart] = {}
    runs: dict[int, _RunStart] = {}
    for index, visit in enumerate(visits):
        start = visit.start
        if start is None or start.tzinfo or start.second or start.microsecond:
            continue
        earliest = start - timedelta(seconds=visit.start_s)
        run = current.get(visit.source)
        if run is None or not run.earliest - _MINUTE < earliest < run.latest:
            run = current[visit.source] = _RunStart(earliest, earliest + _MINUTE)
        run.earliest, run.latest = max(run.earliest, earliest), min(run.latest, earliest + _MINUTE)
        runs[index] = run
    for index, run in runs.items():
        visit = visits[index]
        assert visit.start and visit.end
        start = run.earliest + timedelta(seconds=visit.start_s)
        visits[index] = replace(visit, start=start, end=start + (visit.end - visit.start))
    return visits
