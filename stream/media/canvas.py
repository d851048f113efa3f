"""A picture to draw on, in the form that the encoder takes."""

from __future__ import annotations

from typing import cast

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, Colorspace

from stream.media.conversion import converted
from stream.media.geometry import Geometry, Pixels, plane_pixels

COLOUR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")

_BLACK = (16, 128, 128)


class Canvas:
    """Writable, upright, limited-range YUV 4:2:0.

    `y` is padded to an even size by repeating its edge; `u` and `v` are half as wide and high.
    """

    __slots__ = ("height", "picture", "u", "v", "width", "y")

    def __init__(self, stored: VideoFrame, geometry: Geometry) -> None:
        self.width, self.height = geometry.width, geometry.height
        stored = _as_yuv420(stored, geometry.stretched)
        self.picture = VideoFrame(
            self.width + self.width % 2, self.height + self.height % 2, "yuv420p"
        )
        for tag in COLOUR_TAGS:
            setattr(self.picture, tag, getattr(stored, tag))
        self.y, self.u, self.v = (plane_pixels(self.picture, index) for index in range(3))
        for index, plane in enumerate((self.y, self.u, self.v)):
            _copy_padded(geometry.upright(plane_pixels(stored, index)), plane)

    def colour(self) -> Pixels:
        """A BGR copy."""
        bgr = converted(self.picture, format="bgr24").to_ndarray()
        return cast(Pixels, np.ascontiguousarray(bgr[: self.height, : self.width]))

    def fitted(self, width: int, height: int) -> VideoFrame:
        """The picture at an even size, between black bars if its shape differs."""
        if (self.picture.width, self.picture.height) == (width, height):
            return self.picture
        fitted = VideoFrame(width, height, "yuv420p")
        scale = min(width / self.width, height / self.height)
        half_size = np.ceil(np.array([self.width, self.height]) * scale / 2 - 1e-6).astype(int)
        half_corner = (np.array([width, height]) // 2 - half_size) // 2
        for index, (plane, step) in enumerate([(self.y, 2), (self.u, 1), (self.v, 1)]):
            (x, y), (w, h) = half_corner * step, half_size * step
            target = plane_pixels(fitted, index)
            target[:] = _BLACK[index]
            target[y : y + h, x : x + w] = cv2.resize(plane, (w, h), interpolation=cv2.INTER_AREA)
        return fitted


def _as_yuv420(stored: VideoFrame, size: tuple[int, int]) -> VideoFrame:
    if (
        stored.format.name == "yuv420p"
        and stored.color_range != ColorRange.JPEG
        and (stored.width, stored.height) == size
    ):
        return stored
    has_matrix = stored.format.name.startswith(("yuv", "nv"))
    return converted(
        stored,
        width=size[0],
        height=size[1],
        format="yuv420p",
        src_color_range=stored.color_range,
        dst_color_range=ColorRange.MPEG,
        dst_colorspace=None if has_matrix else Colorspace.ITU601,
    )


def _copy_padded(pixels: Pixels, plane: Pixels) -> None:
    height, width = pixels.shape
    plane[:height, :width] = pixels
    if plane.shape != pixels.shape:
        plane[:height, width:] = pixels[:, -1:]
        plane[height:] = plane[height - 1]
