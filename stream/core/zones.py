"""Parts of a camera's picture in which faces do not count."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from stream.core.errors import FacestreamError

Point = tuple[float, float]


@dataclass(frozen=True)
class Zone:
    """A polygon, in shares of the picture's width and height, so that it outlasts a new size."""

    corners: tuple[Point, ...]

    @staticmethod
    def of(numbers: Sequence[Any]) -> Zone:
        """From `[left, top, right, bottom]`, or from three or more `[x, y]`."""
        if _are_shares(numbers, 4):
            left, top, right, bottom = numbers
            if left < right and top < bottom:
                return Zone(((left, top), (right, top), (right, bottom), (left, bottom)))
        elif _is_list(numbers) and len(numbers) > 2 and all(_are_shares(xy, 2) for xy in numbers):
            return Zone(tuple((x, y) for x, y in numbers))
        raise FacestreamError(
            "a zone is [left, top, right, bottom], or three or more corners [x, y], "
            "in shares of the picture from 0 to 1"
        )

    def holds(self, x: float, y: float) -> bool:
        """A point is inside if a line from it to the right crosses an odd number of edges."""
        edges = zip(self.corners, (*self.corners[1:], self.corners[0]), strict=True)
        crossings = sum(
            (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1)
            for (x1, y1), (x2, y2) in edges
        )
        return crossings % 2 == 1


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _are_shares(numbers: Any, count: int) -> bool:
    if not _is_list(numbers) or len(numbers) != count:
        return False
    return all(isinstance(number, Real) and 0 <= float(number) <= 1 for number in numbers)
