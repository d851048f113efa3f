"""The bytes of a visit log, shared with other processes and with spreadsheets."""

import codecs
import csv
import io
import logging
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from stream.core.errors import FacestreamError
from stream.core.log_rows import COLUMNS, Layout, LogRow, layout_of, parse_log
from stream.core.safe_files import StrPath, append_whole, replace_file, writing
from stream.core.spreadsheet import Row
from stream.store.rereading import forerunners

_HEAD_BYTES = 4096
"""Enough for a title, the header and some rows that show the decimal mark."""
_LONGEST_LINE_BYTES = 16384
"""More than the longest path and the longest name together."""
_MOST_IDS_SOUGHT = 100
"""Looking for more takes about as long as reading every row."""
_cached_layout = lru_cache(maxsize=4)(layout_of)


class LogFile:
    """Make every call but `check` inside a change to the record, which is the lock.

    The file is open only during a call, so it can be moved, deleted or saved over at any time.
    """

    def __init__(self, path: StrPath) -> None:
        self.name = os.fspath(path)
        self.path = Path(os.path.realpath(path))

    def check(self) -> None:
        """Create the log if need be, and fail now if rows could never be added to it."""
        with writing(self.name):
            if self.path.exists() and not self.path.is_file():
                raise FacestreamError(f"Cannot use {self.name} as a log: it is not a file")
            try:
                self.path.open("ab").close()
                if (head := self._head()).strip():
                    _cached_layout(head, self.name)
            except PermissionError as error:
                if not self.is_held_open(error):
                    raise

    @property
    def stamp(self) -> str:
        """Changes whenever anyone changes the file."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"

    @property
    def is_blank(self) -> bool:
        return not self._head().strip()

    def is_held_open(self, error: Exception) -> bool:
        """Windows refuses a file that Excel has open, although its permissions allow writing."""
        permitted = os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
        return isinstance(error, PermissionError) and permitted

    def prepare(self) -> Layout:
        """Start a log that is absent or empty, and return the log's layout."""
        if (head := self._head()).strip():
            return _cached_layout(head, self.name)
        self.path.write_bytes(b"")
        append_whole(self.path, Layout().header())
        return Layout()

    def rows(self, expected: Sequence[LogRow] = ()) -> list[LogRow]:
        """The start of an `expected` row, which a kill left, is removed without a word."""
        self._ready_lines(expected)
        table = parse_log(_decode(self.path.read_bytes()), self.name)
        return [row for row in map(LogRow.read, table) if row]

    def append(self, rows: Sequence[LogRow]) -> None:
        lines = self._ready_lines(rows)
        with self.path.open("rb") as file:
            has_bom = file.read(3) == codecs.BOM_UTF8
        if lines.isascii() or has_bom:
            append_whole(self.path, lines)
        else:
            self._rewrite(self.path.read_bytes(), lines)

    def replace(self, is_old: Callable[[LogRow], bool], rows: Sequence[LogRow]) -> None:
        """In one step, removes the old rows and adds these. Other lines keep their bytes.

        What the user wrote beside an old row passes to the new one that takes its place.
        """
        self._ready_lines(rows)
        layout, (lines, logged) = self.prepare(), self._lines_and_rows(self.path.read_bytes())
        added_cells = {}
        for row, cells in logged:
            if is_old(row):
                _put_line(lines, cells, "")
                added_cells[row] = cells.cells
        earlier = forerunners(rows, list(added_cells)) if layout.has_added_columns else {}
        new_lines = (layout.line(row, added_cells.get(earlier.get(row, row), ())) for row in rows)
        self._rewrite("".join(lines).encode(errors="surrogateescape"), b"".join(new_lines))

    def amend(self, changed: Mapping[str, LogRow]) -> None:
        """In one step, gives the rows with these marks another name and score, where they stand."""
        self._ready_lines(())
        layout, content = self.prepare(), self.path.read_bytes()
        start = _start_of_rows(content, {row.visit for row in changed.values()})
        head = layout.header() if start else b""
        lines, logged = self._lines_and_rows(head + content[start:])
        for row, cells in logged:
            if new := changed.get(row.mark):
                line = layout.line(new, cells.cells, ("name", "score"))
                _put_line(lines, cells, line.decode(errors="surrogateescape"))
        needs_bom = not all(row.name.isascii() for row in changed.values())
        amended = "".join(lines).encode(errors="surrogateescape")[len(head) :]
        self._rewrite(content[:start] + amended, b"", needs_bom)

    def write_afresh(self, rows: Sequence[LogRow]) -> None:
        """In the form of a new log, unless the user has added columns to this one."""
        if self.path.is_file() and self.prepare().has_added_columns:
            self.replace(lambda _: True, rows)
        else:
            self._rewrite(Layout().header(), b"".join(map(Layout().line, rows)))

    def _lines_and_rows(self, content: bytes) -> tuple[list[str], Iterator[tuple[LogRow, Row]]]:
        text = content.decode(errors="surrogateescape")
        table = parse_log(text.removeprefix("\ufeff"), self.name)
        logged = ((row, cells) for cells in table if (row := LogRow.read(cells)))
        return list(io.StringIO(text, newline="")), logged

    def _head(self) -> str:
        try:
            with self.path.open("rb") as file:
                return _decode(file.read(_HEAD_BYTES))
        except FileNotFoundError:
            return ""

    def _ready_lines(self, rows: Sequence[LogRow]) -> bytes:
        """Their lines, with the log made ready to take them."""
        layout = self.prepare()
        lines = [layout.line(row) for row in rows]
        self._mend_last_line(layout, lines)
        return b"".join(lines)

    def _mend_last_line(self, layout: Layout, new_lines: list[bytes]) -> None:
        """End a whole last line that lacks its line break, and remove one that was cut short."""
        with self.path.open("r+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - _LONGEST_LINE_BYTES, 0))
            tail = file.read()
            last = tail[max(tail.rfind(b"\n"), tail.rfind(b"\r")) + 1 :]
            if not last:
                return
            if any(line.startswith(last) for line in new_lines):
                file.truncate(size - len(last))
            elif _is_whole(_decode(last), layout):
                file.write(layout.newline.encode())
            else:
                logging.getLogger(__name__).warning(
                    "Removed an unfinished last line from %s: %r", self.name, _decode(last)
                )
                file.truncate(size - len(last))

    def _rewrite(self, kept: bytes, new_lines: bytes, needs_bom: bool = False) -> None:
        # Excel needs a BOM to read UTF-8, but it trips simple readers, so it waits until needed.
        if (needs_bom or not new_lines.isascii()) and not kept.startswith(codecs.BOM_UTF8):
            try:
                kept = kept.decode().encode("utf-8-sig")
            except UnicodeDecodeError as error:
                raise FacestreamError(
                    f'{self.name} is not UTF-8 text; save it as "CSV UTF-8"'
                ) from error
        replace_file(self.path, kept + new_lines)


def _start_of_rows(content: bytes, visits: Collection[str]) -> int:
    """Where a row begins that is no later than any of these visits' rows; 0 if that is unknown.

    Most corrections are of recent visits, and so need not read a long log's earlier rows.
    """
    if len(visits) > _MOST_IDS_SOUGHT or not all(visits):
        return 0
    start = max(min(content.find(visit.encode()) for visit in visits), 0)
    quotes = content.count(b'"', 0, start)
    while start:
        line_start = content.rfind(b"\n", 0, start - 1) + 1
        quotes, start = quotes - content.count(b'"', line_start, start), line_start
        if quotes % 2 == 0:  # Otherwise that line break is inside a cell.
            break
    return start


def _put_line(lines: list[str], row: Row, line: str) -> None:
    """Without moving the other lines, though a row may span several."""
    lines[row.line - 1 : row.last_line] = [line] + [""] * (row.last_line - row.line)


def _decode(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")


def _is_whole(line: str, layout: Layout) -> bool:
    try:
        cells = next(csv.reader([line], delimiter=layout.separator, strict=True))
    except csv.Error:
        return False
    return len(cells) > max(at for at, column in enumerate(layout.columns) if column in COLUMNS)
