"""How a stored picture becomes the picture that a person sees."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from stream.media.conversion import converted

Pixels = NDArray[np.uint8]

_FORMATS_WITH_LUMA_PLANE = frozenset(
    [f"yuv{kind}{chroma}p" for kind in ("", "j", "a") for chroma in (410, 411, 420, 422, 440, 444)]
    + ["nv12", "nv16", "nv21", "gray"]
)
_MOST_STRETCH = 8
"""A stated pixel shape beyond this is a mistake in the file."""


class Shape(NamedTuple):
    """What a picture needs beyond what its file says: a stretch, and then a turn clockwise."""

    degrees: int = 0
    stretch: float = 1
    """Of its width against its height. The side that is too short is made longer."""

    def stretched(self, width: int, height: int) -> tuple[int, int]:
        return round(width * max(self.stretch, 1)), round(height / min(self.stretch, 1))

    def applied_to(self, grey: Pixels) -> Pixels:
        height, width = grey.shape
        plain = Geometry(width, height, (width, height), False, False, False)
        return plain.reshaped(self).shaped(grey)


AS_IT_IS = Shape()


class Geometry(NamedTuple):
    """Stretch to `stretched`, then transpose, then flip; the result is `width` by `height`."""

    width: int
    height: int
    stretched: tuple[int, int]
    transposed: bool
    flipped_x: bool
    flipped_y: bool

    @classmethod
    def of(cls, picture: VideoFrame, pixel_aspect: float) -> Geometry:
        width, height = picture.width, picture.height
        if 1 / _MOST_STRETCH <= pixel_aspect <= _MOST_STRETCH:
            width = max(1, round(width * pixel_aspect))
        # FFmpeg's display matrix takes (x, y) to (a x + c y, b x + d y).
        matrix = picture.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (
            (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), "i4")[:5].tolist()
        )
        if abs(b) > abs(a):
            return cls(height, width, (width, height), True, c < 0, b < 0)
        return cls(width, height, (width, height), False, a < 0, d < 0)

    def reshaped(self, shape: Shape) -> Geometry:
        width, height = shape.stretched(self.width, self.height)
        stretched = (height, width) if self.transposed else (width, height)
        transposed, flipped_x, flipped_y = self.transposed, self.flipped_x, self.flipped_y
        for _ in range(shape.degrees // 90):  # Each is a transposition, and then a flip across.
            width, height, transposed = height, width, not transposed
            flipped_x, flipped_y = not flipped_y, flipped_x
        return Geometry(width, height, stretched, transposed, flipped_x, flipped_y)

    def scaled(self, factor: float) -> Geometry:
        """Of the same picture at another size."""
        width, height = (max(2, 2 * round(side * factor / 2)) for side in self.stretched)
        upright = (height, width) if self.transposed else (width, height)
        return self._replace(width=upright[0], height=upright[1], stretched=(width, height))

    def grey(self, stored: VideoFrame) -> Pixels:
        """The brightness as a person sees it. It is usually the picture's own plane."""
        if stored.format.name not in _FORMATS_WITH_LUMA_PLANE:
            stored = converted(stored, format="gray")
        return self.shaped(plane_pixels(stored, 0))

    def shaped(self, luma: Pixels) -> Pixels:
        if luma.shape[::-1] != self.stretched:
            luma = cv2.resize(luma, self.stretched)
        return self.upright(luma)

    def upright(self, pixels: Pixels) -> Pixels:
        """Turn and mirror pixels; they are returned as they are if there is nothing to do."""
        if self.transposed:
            pixels = cv2.transpose(pixels)
        if self.flipped_x and self.flipped_y:
            return cv2.flip(pixels, -1)
        if self.flipped_x or self.flipped_y:
            return cv2.flip(pixels, 1 if self.flipped_x else 0)
        return pixels


def plane_pixels(picture: VideoFrame, index: int) -> Pixels:
    """A view of one 8-bit plane, which keeps the picture alive."""
    plane = picture.planes[index]
    stride = plane.line_size
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, abs(stride))
    return rows[:: 1 if stride > 0 else -1, : plane.width]
