"""How a visit is written as a row of the log, and how its row is found again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

from stream.core.cells import cell_text, on_one_line, text_cell
from stream.core.errors import FacestreamError
from stream.core.results import Visit
from stream.core.spreadsheet import Row, Table

_NUMBER_FORMATS = {"start_s": ".3f", "end_s": ".3f", "frames": ".0f", "score": ".4f"}


class LogRow(NamedTuple):
    """The dates are text, since a spreadsheet may have spelled them in its own way."""

    source: str
    name: str
    start: str
    end: str
    start_s: float
    end_s: float
    frames: float
    score: float
    visit: str

    @staticmethod
    def of(visit: Visit) -> LogRow:
        start_s, end_s, frames, score = (
            float(format(getattr(visit, column), spec)) for column, spec in _NUMBER_FORMATS.items()
        )
        texts = on_one_line(visit.source), visit.name, _date(visit.start), _date(visit.end)
        return LogRow(*texts, start_s, end_s, frames, score, visit.id)

    @staticmethod
    def read(row: Row) -> LogRow | None:
        """None for a total, a note or a line that was cut short."""
        try:
            numbers = {column: row.number(column) for column in _NUMBER_FORMATS}
        except FacestreamError:
            return None
        texts = {c: cell_text(row[c]) for c in LogRow._fields if c not in numbers}
        return LogRow(**texts, **numbers) if texts["name"] else None  # type: ignore[arg-type]

    def dated_visit(self) -> Visit | None:
        """None if it has no dates, or a spreadsheet has spelled them in its own way."""
        try:
            start, end = map(datetime.fromisoformat, (self.start, self.end))
        except ValueError:
            return None
        numbers = self.start_s, self.end_s, round(self.frames), self.score
        return Visit(self.source, self.name, start, end, *numbers, self.visit)

    @property
    def mark(self) -> str:
        """What it is known by: its visit's id or, in a log without ids, its numbers."""
        return self.visit or self.numbers_mark

    def overlap(self, other: LogRow) -> float:
        """The time that two rows share, as a part of the time that they span together."""
        starts, ends = sorted((self.start_s, other.start_s)), sorted((self.end_s, other.end_s))
        return max(ends[0] - starts[1], 0) / max(ends[1] - starts[0], 1e-9)

    @property
    def numbers_mark(self) -> str:
        numbers = (format(getattr(self, column), spec) for column, spec in _NUMBER_FORMATS.items())
        return f"{'/'.join(numbers)} {self.source.strip()}"


COLUMNS = LogRow._fields
REQUIRED_COLUMNS = COLUMNS[:-1]


@dataclass(frozen=True)
class Layout:
    """The form that a log has, which a spreadsheet may have changed; new rows follow it."""

    columns: tuple[str, ...] = COLUMNS
    separator: str = ","
    decimal_mark: str = "."
    newline: str = "\n"

    def header(self) -> bytes:
        return (self.separator.join(self.columns) + self.newline).encode()

    @property
    def has_added_columns(self) -> bool:
        return not set(self.columns) <= set(COLUMNS)

    def line(
        self, row: LogRow, earlier: Sequence[str] = (), changed: Sequence[str] = COLUMNS
    ) -> bytes:
        """All but the `changed` columns keep their `earlier` cells, such as the user's notes."""
        cells = [
            self._cell(row, column) if column in changed else self._kept(cell)
            for column, cell in zip_longest(self.columns, earlier, fillvalue="")
        ]
        return (self.separator.join(cells) + self.newline).encode(errors="surrogateescape")

    def _kept(self, cell: str) -> str:
        needs_quotes = cell[:1] == " " or any(mark in cell for mark in f'"\r\n{self.separator}')
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    def _cell(self, row: LogRow, column: str) -> str:
        value = getattr(row, column)
        if column in _NUMBER_FORMATS:
            return format(value, _NUMBER_FORMATS[column]).replace(".", self.decimal_mark)
        return text_cell(value)


def parse_log(text: str, path: str) -> Table:
    try:
        return Table(text, path, REQUIRED_COLUMNS)
    except FacestreamError as error:
        raise FacestreamError(f"Not a visit log: {error}") from error


def layout_of(head: str, path: str) -> Layout:
    table = parse_log(head, path)
    decimal_mark = "." if table.separator == "," else table.decimal_mark or "."
    newline = "\r\n" if "\r\n" in head else "\n"
    return Layout(tuple(table.columns), table.separator, decimal_mark, newline)


def _date(moment: datetime | None) -> str:
    if moment is None:
        return ""
    return (moment if moment.tzinfo else moment.astimezone()).isoformat(timespec="milliseconds")
