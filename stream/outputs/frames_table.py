"""`--frames`: a row for each face in each frame."""

from __future__ import annotations

import csv
import os
from collections.abc import Collection
from contextlib import ExitStack

from stream.core.cells import cell_text, on_one_line, text_cell
from stream.core.safe_files import writing
from stream.outputs.sink import Sink, Step
from stream.outputs.tables import FramesCsv


class FramesTable(Sink):
    wants_settled_frames = True

    def __init__(self, path: str) -> None:
        self._table, self._resources = FramesCsv(path), ExitStack()
        self.place = ascii(os.path.realpath(path))
        self.kept_sources: Collection[str] = ()
        """Recordings that are not read again, and whose earlier rows therefore stay."""

    def __str__(self) -> str:
        return str(self._table.path)

    def earlier_sources(self) -> set[str]:
        if not os.path.isfile(self._table.path):
            return set()
        with writing(self._table.path), open(self._table.path, "rb") as file:
            if file.readline() != FramesCsv.header().encode():
                return set()
            cells = {_source_cell(line) for line in file}
        return {
            cell_text(next(csv.reader([cell.decode(errors="replace")]))[0])
            for cell in cells
            if cell
        }

    def open(self) -> None:
        cells = {text_cell(on_one_line(source)).encode() for source in self.kept_sources}
        if cells:
            self._table.keep_only(lambda line: _source_cell(line) in cells)
        self._resources.enter_context(self._table)

    def part_of(self, step: Step) -> Step | None:
        is_wanted = step.is_last or any(frame.faces for frame in step.settled)
        return step._replace(result=step.result._replace(frame=None)) if is_wanted else None

    def write(self, step: Step) -> None:
        for number, time_s, faces in step.settled:
            self._table.write(step.result.source, number, time_s, faces)
        if step.is_last:
            self._table.flush()

    def close(self) -> None:
        self._resources.close()


def _source_cell(line: bytes) -> bytes:
    """A quote inside a quoted cell is doubled, so the cell ends where the quotes are even."""
    cell, _, rest = line.partition(b",")
    while cell.count(b'"') % 2 and rest:
        more, _, rest = rest.partition(b",")
        cell += b"," + more
    return cell if line.endswith(b"\n") else b""
