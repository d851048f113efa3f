"""A camera's sizes and rates, and the choice among them."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

USUAL_SIZE, USUAL_RATE = (1280, 720), 30.0
_SLOWNESS_COST = 2.0
"""Half the rate is as bad as a quarter of the pixels."""
_COSTS = {"mjpeg": 0.0, "gray": 1.0}
_RAW_COST = 0.1
"""Two cameras' raw pictures do not fit through one USB 2 port."""
_PORTRAIT_COST = 1.0

_AVFOUNDATIONS = re.compile(r"(\d+)x(\d+)@\[([\d.]+) ([\d.]+)\]fps")
_DIRECTSHOWS = re.compile(
    r"(?:vcodec|pixel_format)=(\w+)\s+min s=\d+x\d+ fps=([\d.]+) max s=(\d+)x(\d+) fps=([\d.]+)"
)


class Mode(NamedTuple):
    size: tuple[int, int]
    slowest: float
    fastest: float
    format: str = ""

    def rate_near(self, rate: float) -> float:
        return min(max(rate, self.slowest), self.fastest)


def modes_in(log: str) -> list[Mode]:
    """On macOS and Windows, FFmpeg tells them only to its log."""
    found = [(w, h, slow, fast, "") for w, h, slow, fast in _AVFOUNDATIONS.findall(log)]
    found += [(w, h, slow, fast, name) for name, slow, w, h, fast in _DIRECTSHOWS.findall(log)]
    return [Mode((int(w), int(h)), float(a), float(b), name) for w, h, a, b, name in found]


def best_mode(modes: Sequence[Mode], size: tuple[int, int] | None, rate: float | None) -> Mode:
    """What was asked for comes first. The rest is as near to the usual as the camera gets."""

    def badness(mode: Mode) -> tuple[bool, bool, float]:
        given = mode.rate_near(wanted := rate or USUAL_RATE)
        cost = abs(math.log(math.prod(mode.size) / math.prod(size or USUAL_SIZE)))
        cost += abs(math.log(given / wanted)) * (_SLOWNESS_COST if given < wanted else 0.1)
        cost += _COSTS.get(mode.format, _RAW_COST) + _PORTRAIT_COST * (mode.size[0] < mode.size[1])
        return bool(size and mode.size != size), bool(rate and not is_near(given, rate)), cost

    return min(modes, key=badness)


def is_near(rate: float, other: float) -> bool:
    return math.isclose(rate, other, rel_tol=0.01)


def listing(modes: Sequence[Mode]) -> str:
    rates: dict[tuple[int, int], set[tuple[float, float]]] = defaultdict(set)
    for mode in modes:
        rates[mode.size].add((round(mode.fastest, 2), round(mode.slowest, 2)))
    return "; ".join(
        f"{width}x{height} at {', '.join(_range(*each) for each in sorted(ranges, reverse=True))}"
        for (width, height), ranges in sorted(rates.items(), reverse=True)
    )


def _range(fastest: float, slowest: float) -> str:
    return f"{fastest:g}" if slowest == fastest else f"{slowest:g} to {fastest:g}"
