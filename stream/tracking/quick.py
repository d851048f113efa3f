"""Chooses, by a recording's keyframes, the stretches that are worth decoding."""

from __future__ import annotations

import cv2
import numpy as np

from cascades.grouping import SCORE
from cascades.patches import Pyramid
from stream.core.settings import Settings
from stream.faces.finder import load_finder
from stream.media.source import Shaper
from stream.media.stretches import Chooser, Stretch
from stream.tracking.changes import Changes

_A_PERSON = 0.1
"""Of the picture's height. A lower patch of change is a burnt-in clock, or a lamp."""
_WHOLE_EVERY_S = 60.0
"""How long a face that crept in too slowly to be noticed may go unfound."""


def chooser_for(settings: Settings, shaper: Shaper) -> Chooser | None:
    """For one reading of one recording. None decodes everything."""
    return _Keyframes(settings, shaper).is_wanted if settings.quick else None


class _Keyframes:
    def __init__(self, settings: Settings, shaper: Shaper) -> None:
        self._shaper = shaper
        self._cascade = load_finder(settings.cascade, settings.aligner).cascade
        self._min_size = settings.min_size
        self._changes = Changes(settings.min_size, _WHOLE_EVERY_S)
        self._faces: np.ndarray | None = None
        """In the keyframe before. None if that could not be looked at."""

    def is_wanted(self, stretch: Stretch) -> bool:
        """Whether either end shows a face, or something of a person's size changed between."""
        before, self._faces = self._faces, None
        if (grey := stretch.look_ahead()) is None:
            return True
        pyramid, least = Pyramid(self._shaper.shape.applied_to(grey)), self._cascade.grades.glimpsed
        region = self._changes.region(pyramid, stretch.end_s)
        self._faces = np.empty((0, 5)) if before is None else self._cascade.rescore(pyramid, before)
        self._faces = self._faces[self._faces[:, SCORE] >= least]
        if region and not len(self._faces):
            self._faces = self._cascade.detect(pyramid, self._min_size, least, region)
        return before is None or bool(len(before) or len(self._faces)) or self._someone_moved()

    def _someone_moved(self) -> bool:
        changed = self._changes.changed
        heights = cv2.connectedComponentsWithStats(changed)[2][1:, cv2.CC_STAT_HEIGHT]
        return bool((heights > _A_PERSON * len(changed)).any())
