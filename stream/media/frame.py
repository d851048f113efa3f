"""One decoded picture. Its pixels cost nothing until they are asked for."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import cast

import numpy as np
from av import VideoFrame

from stream.media.canvas import Canvas
from stream.media.conversion import converted
from stream.media.geometry import AS_IT_IS, Geometry, Pixels, Shape


class DecodedFrame:
    """A picture as a person sees it: rotated, mirrored and with square pixels.

    `index` counts decoded frames from 0, dropped ones included. `time_s` is what a player shows,
    and `arrived` is `time.perf_counter()` as the frame left the decoder.
    """

    __slots__ = ("_geometry", "_grey", "_stored", "_unix_time", "arrived", "index", "time_s")

    def __init__(
        self,
        stored: VideoFrame,
        geometry: Geometry,
        index: int,
        time_s: float,
        arrived: float,
        unix_time: float | None,
    ) -> None:
        self._stored = stored
        self._geometry = geometry
        self.index = index
        self.time_s = time_s
        self.arrived = arrived
        self._unix_time = unix_time
        self._grey: Pixels | None = None

    @property
    def width(self) -> int:
        return self._geometry.width

    @property
    def height(self) -> int:
        return self._geometry.height

    @property
    def clock(self) -> datetime | None:
        """When this was filmed, in the local time zone; None for a recording without a date."""
        if self._unix_time is None:
            return None
        return datetime.fromtimestamp(self._unix_time, UTC).astimezone()

    @property
    def grey(self) -> Pixels:
        """Brightness. Never write to it: it is usually the decoder's own plane, stride and all."""
        if self._grey is None:
            self._grey = self._geometry.grey(self._stored)
        return self._grey

    def reshaped(self, shape: Shape) -> DecodedFrame:
        if shape == AS_IT_IS:
            return self
        timing = self.index, self.time_s, self.arrived, self._unix_time
        return DecodedFrame(self._stored, self._geometry.reshaped(shape), *timing)

    def colour(self) -> Pixels:
        """A BGR copy."""
        width, height = self._geometry.stretched
        bgr = converted(self._stored, width=width, height=height, format="bgr24").to_ndarray()
        return np.array(self._geometry.upright(cast(Pixels, bgr)), order="C")

    def canvas(self, scale: float = 1) -> Canvas:
        """A copy to draw on."""
        return Canvas(self._stored, self._geometry if scale == 1 else self._geometry.scaled(scale))
