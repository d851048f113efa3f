"""Reads CSV files as spreadsheets and people save them."""

from __future__ import annotations

import csv
import io
import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from stream.core.errors import FacestreamError

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
"""How far down a header is looked for."""
_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")
_GROUPING_SPACES = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d))")
_NUMBER_WITH_MARK = {
    mark: re.compile(rf"[+-]?(\d*|[1-9]\d{{0,2}}([{other}]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?")
    for mark, other in (".,", ",.")
}


class Row:
    """One record. `row["name"]` is a cell's text, and is empty if the row or table lacks it."""

    __slots__ = ("cells", "last_line", "line", "table")

    def __init__(self, table: Table, cells: list[str], line: int, last_line: int) -> None:
        self.table, self.cells, self.line, self.last_line = table, cells, line, last_line

    def __getitem__(self, column: str) -> str:
        try:
            return self.cells[self.table.positions[column]].strip()
        except LookupError:
            return ""

    def number(self, column: str) -> float:
        """A finite number, with a decimal point or comma and perhaps grouped thousands."""
        text = self[column]
        if _PLAIN_NUMBER.fullmatch(text) and ("." not in text or self.table.decimal_mark == "."):
            return float(text)
        readings = _readings(text)
        if not readings:
            raise self.error(f"{column} is {text!r}, which is not a number")
        if len(values := set(readings.values())) == 1:
            return values.pop()
        mark = self.table.decimal_mark
        if mark is None and self.table.separator == "," and "," not in text:
            mark = "."
        if mark is None:
            either = " or ".join(f"{value:g}" for value in sorted(values))
            raise self.error(f"{column} is {text!r}, which may be {either}; write one of those")
        return readings[mark]

    def error(self, problem: str) -> FacestreamError:
        return FacestreamError(f"{self.table.path}, line {self.line}: {problem}")


class Table:
    """The rows under a header, without empty rows and repeats of the header."""

    def __init__(self, text: str, path: str | os.PathLike[str], required: Sequence[str]) -> None:
        self.path = path
        self.separator, self.columns, header_line = _find_header(text, path, required)
        self.positions = {column: index for index, column in enumerate(self.columns)}
        self.rows = list(self._rows_after(header_line, text))

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark in the first number that can be read only one way, if there is one."""
        for row in self.rows:
            for cell in row.cells:
                if len(readings := _readings(cell.strip())) == 1:
                    return next(iter(readings))
        return None

    def _rows_after(self, header_line: int, text: str) -> Iterator[Row]:
        records = _records(text, self.separator)
        line = 1
        try:
            for last_line, cells in records:
                if line > header_line and "".join(cells).strip() and not self._is_header(cells):
                    yield Row(self, cells, line, last_line)
                line = last_line + 1
        except csv.Error as error:
            raise FacestreamError(f"{self.path}, line {line}: {error}; is a quote open?") from error

    def _is_header(self, cells: list[str]) -> bool:
        return all(
            _column_name(cell) == column for cell, column in zip(cells, self.columns, strict=False)
        ) and len(cells) == len(self.columns)


def read_table(path: str | os.PathLike[str], required_columns: Sequence[str]) -> Table:
    """Read a UTF-8 file whose header has `required_columns`, given in lower_case."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise FacestreamError(f"Cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise FacestreamError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from error
    table = Table(text, path, required_columns)
    width = len(table.columns)
    for row in table:
        if any(cell.strip() for cell in row.cells[width:]):
            raise row.error(
                f"{len(row.cells)} cells under {width} columns; "
                f"put quotes around a value that holds {table.separator!r}"
            )
    return table


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def _column_name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.casefold()))


def _find_header(
    text: str, path: str | os.PathLike[str], required: Sequence[str]
) -> tuple[str, list[str], int]:
    """The separator, the column names, and the line on which the header ends."""
    fewest_missing = list(required)
    for separator in _SEPARATORS:
        with suppress(csv.Error):
            for line, cells in islice(_records(text[:65536], separator), _MOST_TITLE_ROWS):
                columns = [_column_name(cell) for cell in cells]
                missing = [column for column in required if column not in columns]
                if missing:
                    fewest_missing = min(fewest_missing, missing, key=len)
                elif twice := [column for column in required if columns.count(column) > 1]:
                    raise FacestreamError(f"{path} has two columns named {twice[0]}")
                else:
                    return separator, columns, line
    raise FacestreamError(
        f"{path} has no column {', '.join(fewest_missing)}; "
        f"its header must name {', '.join(required)}"
    )


def _readings(text: str) -> dict[str, float]:
    """The value of `text` under each decimal mark that makes it a number."""
    text = _GROUPING_SPACES.sub("", text).replace("−", "-")
    readings = {}
    for mark, other in (".,", ",."):
        if _NUMBER_WITH_MARK[mark].fullmatch(text):
            with suppress(ValueError):
                if math.isfinite(value := float(text.replace(other, "").replace(mark, "."))):
                    readings[mark] = value
    return readings
