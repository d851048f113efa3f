"""Takes a picture in any form that a program may hold it."""

from __future__ import annotations

import io
import os
from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np
from PIL import Image

from stream.core.errors import FacestreamError
from stream.media.photos import read_colour, read_grey

Picture = str | os.PathLike[str] | bytes | Image.Image | np.ndarray
"""A photo's path or its bytes, a PIL image, or a uint8 array in grey, BGR or BGRA."""
_TO_GREY = {3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}
_TO_BGR = {1: cv2.COLOR_GRAY2BGR, 4: cv2.COLOR_BGRA2BGR}


def as_grey(picture: Picture) -> np.ndarray:
    """May be the caller's own array."""
    if not isinstance(picture, np.ndarray):
        return read_grey(_photo(picture))
    channels = _channels(picture)
    if channels == 1:
        return np.asarray(picture).reshape(picture.shape[:2])
    return cv2.cvtColor(picture, _TO_GREY[channels])


def as_colour(picture: Picture) -> np.ndarray:
    """BGR. May be the caller's own array."""
    if not isinstance(picture, np.ndarray):
        return cv2.cvtColor(read_colour(_photo(picture)), cv2.COLOR_RGB2BGR)
    channels = _channels(picture)
    return picture if channels == 3 else cv2.cvtColor(picture, _TO_BGR[channels])


@dataclass(frozen=True)
class PictureFrame:
    """A frame that a program handed in. It is a copy, since the program may reuse its buffer."""

    index: int
    time_s: float
    clock: datetime | None
    grey: np.ndarray
    _pixels: np.ndarray

    @staticmethod
    def of(picture: Picture, index: int, time_s: float, clock: datetime | None) -> PictureFrame:
        pixels = np.array(picture) if isinstance(picture, np.ndarray) else as_colour(picture)
        return PictureFrame(index, time_s, clock, as_grey(pixels), pixels)

    @property
    def width(self) -> int:
        return self.grey.shape[1]

    @property
    def height(self) -> int:
        return self.grey.shape[0]

    def colour(self) -> np.ndarray:
        return as_colour(self._pixels).copy()


def _photo(picture: object) -> str | os.PathLike[str] | io.BytesIO | Image.Image:
    if isinstance(picture, bytes | bytearray | memoryview):
        return io.BytesIO(picture)
    if isinstance(picture, str | os.PathLike | Image.Image):
        return picture
    raise FacestreamError(
        f"a picture is a path, bytes, a PIL image or an array, not {type(picture).__name__}"
    )


def _channels(pixels: np.ndarray) -> int:
    channels = 1 if pixels.ndim == 2 else pixels.shape[2] if pixels.ndim == 3 else 0
    if pixels.dtype != np.uint8 or channels not in (1, 3, 4) or not pixels.size:
        raise FacestreamError(
            "an array must be a uint8 picture in grey, BGR or BGRA, shaped (height, width) or "
            f"(height, width, channels); this is {pixels.dtype}, shaped {pixels.shape}"
        )
    return channels
