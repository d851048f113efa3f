"""Decides which boxes `--blur` hides. When in doubt, it hides."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from cascades.grouping import overlap
from stream.core.results import Box, Face, is_stranger

Blur = Literal["unknown", "all"]
_HOLD_S = 1.5
"""How long a face stays covered after the detector has lost it."""
_SAME_FACE = 0.5
"""The overlap from which two boxes are on one face."""
_TOUCHING = 0.001
"""Any overlap at all."""
_GROWTH_A_SECOND = 0.4
"""A face that the detector has lost may be moving, so its cover grows, in box widths."""


class Hider:
    def __init__(self, mode: Blur) -> None:
        self._mode = mode
        self._held: list[tuple[Box, float]] = []

    def boxes(
        self, faces: list[Face], glimpses: Sequence[Box], now: float
    ) -> tuple[list[Box], list[Box]]:
        """The boxes to hide, and the named faces that a neighbour's margin should leave clear."""
        shown = [
            face.box for face in faces if self._mode == "unknown" and not is_stranger(face.name)
        ]
        hidden = [face.box for face in faces if face.box not in shown]
        hidden += [box for box in glimpses if not _among(box, shown + hidden)]
        lost = [
            (box, seen)
            for box, seen in self._held
            if now - seen <= _HOLD_S and not _among(box, shown + hidden)
        ]
        self._held = lost + [(box, now) for box in hidden]
        covers = [_grown(box, _GROWTH_A_SECOND * (now - seen)) for box, seen in self._held]
        held = [box for box, _ in self._held]
        return covers, [box for box in shown if not _among(box, held, _TOUCHING)]


def _among(box: Box, others: list[Box], least: float = _SAME_FACE) -> bool:
    mine = np.array(box, float)
    return any(overlap(mine, np.array(other, float))[0] >= least for other in others)


def _grown(box: Box, share: float) -> Box:
    x, y, w, h = box
    return Box(x - w * share / 2, y - h * share / 2, w * (1 + share), h * (1 + share))
