"""Notices what has changed in the picture. A new face cannot appear where nothing has."""

import cv2
import numpy as np

from cascades.patches import Pyramid
from cascades.scanner import Region

_CUT = 14
"""The mean change in brightness, from one frame to the next, that marks another scene."""
_CHANGE = 5
"""The mean change, over the area of the smallest face, that is more than noise."""
_WHOLE_EVERY_S = 2.0
"""How long a face that crept in too slowly to be noticed may go unfound."""


class Cuts:
    def __init__(self) -> None:
        self._samples = np.empty(0)

    def is_cut(self, grey: np.ndarray) -> bool:
        """Whether this is another scene than at the last call."""
        steps = grey.shape[0] // 12 + 1, grey.shape[1] // 16 + 1
        before, self._samples = self._samples, grey[:: steps[0], :: steps[1]].copy()
        if before.shape != self._samples.shape:
            return True
        return cv2.norm(before, self._samples, cv2.NORM_L1) > _CUT * before.size


class Changes:
    def __init__(self, min_size: float, whole_every_s: float = _WHOLE_EVERY_S) -> None:
        self._halvings, self._whole_every_s = int(min_size / 5).bit_length() - 1, whole_every_s
        self._blocks, self._whole_s = np.empty(0), -np.inf
        self.changed = np.ones((1, 1), np.uint8)
        """A small picture, with 1 where the last call found a change."""

    def region(self, pyramid: Pyramid, now: float) -> Region | None:
        """What has changed since the last call. Now and then everything, for what crept in."""
        halvings = min(self._halvings, pyramid.deepest)
        before, self._blocks = self._blocks, pyramid.octave(halvings)
        is_comparable = before.shape == self._blocks.shape
        if is_comparable:
            difference = cv2.blur(cv2.absdiff(before, self._blocks), (4, 4))
            self.changed = (difference > _CHANGE).view(np.uint8)
        if not (is_comparable and 0 <= now - self._whole_s < self._whole_every_s):
            self._whole_s = now
            return 0, 0, pyramid.width, pyramid.height
        x, y, w, h = cv2.boundingRect(self.changed)
        return (x << halvings, y << halvings, x + w << halvings, y + h << halvings) if w else None
