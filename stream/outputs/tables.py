"""The CSV files that have one row for each face."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from stream.core.cells import text_cell
from stream.core.errors import FacestreamError
from stream.core.results import Box, Face
from stream.core.safe_files import StrPath, cannot_write, writing
from stream.core.spreadsheet import Table

if TYPE_CHECKING:
    import numpy as np


class _FaceCsv:
    columns: ClassVar[tuple[str, ...]]

    def __init__(self, path: StrPath) -> None:
        self.path, self._goes_on = path, False

    @classmethod
    def header(cls) -> str:
        return ",".join(cls.columns) + "\n"

    def keep_only(self, is_kept: Callable[[bytes], bool]) -> None:
        """Before opening: these of the file's lines stay, and new rows follow them."""
        draft = f"{self.path}.draft"
        with writing(self.path):
            try:
                with open(self.path, "rb") as old, open(draft, "wb") as new:
                    new.write(old.readline())
                    new.writelines(line for line in old if is_kept(line))
                os.replace(draft, os.path.realpath(self.path))
            finally:
                Path(draft).unlink(missing_ok=True)
        self._goes_on = True

    def flush(self) -> None:
        with writing(self.path):
            self._file.flush()

    def __enter__(self) -> Self:
        with writing(self.path):
            self._refuse_other_content()
            self._file = open(
                self.path, "a" if self._goes_on else "w", encoding="utf-8", newline=""
            )
            try:
                self._file.write("" if self._goes_on else self.header())
                self._file.flush()
            except OSError:
                self._file.close()
                raise
        return self

    def __exit__(self, *exception: object) -> None:
        with writing(self.path):
            self._file.close()

    def _write(self, lines: list[str]) -> None:
        try:
            self._file.writelines(lines)
        except OSError as error:
            raise cannot_write(self.path, error) from error

    def _refuse_other_content(self) -> None:
        if not os.path.isfile(self.path) or os.path.getsize(self.path) == 0:
            return
        with open(self.path, encoding="utf-8-sig", errors="replace") as file:
            head = file.read(4096)
        try:
            is_ours = set(Table(head, self.path, self.columns).columns) <= {"", *self.columns}
        except FacestreamError:
            is_ours = False
        if not is_ours:
            raise FacestreamError(
                f"{self.path} exists and is not a CSV of {','.join(self.columns)}; "
                "choose another file, or delete that one"
            )


class FramesCsv(_FaceCsv):
    columns = ("source", "frame", "time_s", "track", "name", "score", "x", "y", "w", "h")

    def write(self, source: str, index: int, time_s: float, faces: list[Face]) -> None:
        place = f"{text_cell(source)},{index},{time_s:.3f}"
        self._write(
            [f"{place},{face.track},{_name_cells(face)},{_box_cells(face.box)}\n" for face in faces]
        )


class DetectionsCsv(_FaceCsv):
    columns = ("file", "x", "y", "w", "h", "score")

    def write(self, file: StrPath, boxes: np.ndarray) -> None:
        """`boxes` has a row of x, y, w, h and score for each face."""
        cell = text_cell(os.fspath(file))
        self._write(
            [f"{cell},{_box_cells(Box(*box))},{score:.4f}\n" for *box, score in boxes.tolist()]
        )


class IdentitiesCsv(_FaceCsv):
    columns = ("file", "x", "y", "w", "h", "name", "score")

    def write(self, file: StrPath, faces: list[Face]) -> None:
        cell = text_cell(os.fspath(file))
        self._write([f"{cell},{_box_cells(face.box)},{_name_cells(face)}\n" for face in faces])


def _box_cells(box: Box) -> str:
    return f"{box.x:.1f},{box.y:.1f},{box.w:.1f},{box.h:.1f}"


def _name_cells(face: Face) -> str:
    return f"{text_cell(face.name)},{face.score:.4f}"
