"""The moments that a person should check, and a sheet that shows them."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from stream.core.results import Box
from stream.people.contact_sheet import contact_sheet

MOST_ON_A_SHEET = 400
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
        times = dict.fromkeys(_clock(s) for s in (self.start_s, self.end_s) if s is not None)
        return " to ".join(times)

    def __str__(self) -> str:
        x, y, w, h = self.box
        place = f"at x {x + w / 2:.0f}, y {y + h / 2:.0f}"
        return f"{', '.join(filter(None, (self.file, self.when, place)))}: {self.reason}"


def picture_about(rgb: np.ndarray, box: Box) -> np.ndarray:
    step = _CONTEXT * box.w / _PICTURE[0]
    corner = np.array([box.x + box.w / 2, box.y + box.h / 2]) - step * np.array(_PICTURE) / 2
    to_picture = np.column_stack([np.eye(2), -corner]) / step
    return cv2.warpAffine(rgb, to_picture, _PICTURE)


def sheet_of(moments: list[Unsure]) -> bytes:
    shown = moments[:MOST_ON_A_SHEET]
    captions = [
        f"{number}  {each.when.split(' ')[0]}\n{Path(each.file).name[-15:]}"
        for number, each in enumerate(shown, 1)
    ]
    return contact_sheet(np.array([each.picture for each in shown]), captions)


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
