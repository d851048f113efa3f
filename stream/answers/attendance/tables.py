"""A sheet as rows of text, for the terminal, a spreadsheet and the report."""

from __future__ import annotations

import os
from collections import Counter
from typing import get_args

from stream.answers.attendance.sheet import Mark, Session, Status
from stream.core.cells import text_cell
from stream.core.errors import FacestreamError
from stream.core.safe_files import StrPath, replace_file, writing

_COLUMNS = ["name", "status", "first_seen", "last_seen", "minutes", "confirm_visit"]
_TOTALS = list(get_args(Status))


def rows_of(sessions: list[Session]) -> list[list[str]]:
    """With the header. One session gives each person's times; several give a grid, with totals."""
    if len(sessions) < 2:
        marks = sessions[0].marks if sessions else {}
        return [_COLUMNS, *([name, *_cells(mark)] for name, mark in marks.items())]
    rows = [["name", *(session.title for session in sessions), *_TOTALS]]
    for name in sessions[0].marks:
        statuses = [session.marks[name].status for session in sessions]
        rows.append([name, *statuses, *(str(statuses.count(each)) for each in _TOTALS)])
    return rows


def heading(session: Session) -> str:
    counts = Counter(mark.status for mark in session.marks.values())
    totals = ", ".join(f"{counts[status]} {status}" for status in _TOTALS if counts[status])
    late = "" if session.late_from_s is None else f"; late after {clock(session.late_from_s)}"
    return f"{session.title}: {totals or 'nobody is enrolled'}{late}"


def clock(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def write_csv(sessions: list[Session], path: StrPath) -> None:
    with writing(path):
        if os.path.isfile(path) and not _is_a_sheet(path):
            raise FacestreamError(f"{path} exists and is not an attendance sheet; choose another")
        replace_file(path, csv_bytes(sessions))


def csv_bytes(sessions: list[Session]) -> bytes:
    """With a byte-order mark, without which Excel garbles names."""
    lines = (",".join(map(text_cell, row)) + "\r\n" for row in rows_of(sessions))
    return "".join(lines).encode("utf-8-sig")


def _cells(mark: Mark) -> list[str]:
    times = clock(mark.first_s), clock(mark.last_s)
    return [mark.status, *times, f"{mark.minutes:.1f}", mark.confirm]


def _is_a_sheet(path: StrPath) -> bool:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        header = file.readline(1 << 20).strip().replace(";", ",").split(",")
    return header in ([""], _COLUMNS) or header[-len(_TOTALS) :] == _TOTALS
