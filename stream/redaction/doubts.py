"""The moments that a person should check, and a sheet that shows them."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from stream.core.cells import clock_text
from stream.core.results import Box
from stream.media.canvas import Canvas
from stream.outputs.hiding import Hiding
from stream.people.contact_sheet import contact_sheet

_MOST_ON_A_SHEET = 400
_ONE_MOMENT_S = 1.0
"""Doubts about one face that are closer together than this are listed as one."""
_PICTURE = (92, 112)
_CONTEXT = 2.5
"""How many face widths a picture on the sheet shows."""


@dataclass
class Unsure:
    """A place in a copy where a face may be clear. Times are None in a photo."""

    file: str
    reason: str
    box: Box
    start_s: float | None = None
    end_s: float | None = None
    picture: np.ndarray | None = field(default=None, repr=False)
    """RGB, cut from the copy, so that the sheet shows no more than the copy does."""

    @property
    def when(self) -> str:
        times = dict.fromkeys(clock_text(s) for s in (self.start_s, self.end_s) if s is not None)
        return " to ".join(times)

    def __str__(self) -> str:
        x, y, w, h = self.box
        place = f"at x {x + w / 2:.0f}, y {y + h / 2:.0f}"
        return f"{', '.join(filter(None, (self.file, self.when, place)))}: {self.reason}"


class Doubts:
    """Gathers one video's doubts, frame by frame, into moments."""

    def __init__(self, file: str) -> None:
        self.moments: list[Unsure] = []
        self._file, self._latest = file, dict[object, Unsure]()

    def note(self, hiding: Hiding, time_s: float, covered: Canvas) -> None:
        for doubt, box, subject in hiding.doubts:
            moment = self._latest.get((doubt, subject))
            if moment is None or time_s - (moment.end_s or 0) > _ONE_MOMENT_S:
                moment = self._latest[doubt, subject] = Unsure(self._file, doubt.value, box, time_s)
                if len(self.moments) < _MOST_ON_A_SHEET:
                    moment.picture = picture_about(covered.colour()[..., ::-1], box)
                self.moments.append(moment)
            moment.end_s = time_s


def picture_about(rgb: np.ndarray, box: Box) -> np.ndarray:
    step = _CONTEXT * box.w / _PICTURE[0]
    corner = np.array([box.x + box.w / 2, box.y + box.h / 2]) - step * np.array(_PICTURE) / 2
    to_picture = np.column_stack([np.eye(2), -corner]) / step
    return cv2.warpAffine(rgb, to_picture, _PICTURE)


def sheet_of(moments: list[Unsure]) -> bytes:
    shown = moments[:_MOST_ON_A_SHEET]
    captions = [
        f"{number}  {each.when.split(' ')[0]}\n{Path(each.file).name[-15:]}"
        for number, each in enumerate(shown, 1)
    ]
    return contact_sheet(np.array([each.picture for each in shown]), captions)
