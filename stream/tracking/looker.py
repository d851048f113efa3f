"""Turns tracks into looks: aligns, crops and embeds their faces."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cascades.detection import Detection
from cascades.patches import Pyramid
from stream.core.results import Box, Frame
from stream.faces.crops import cut_crops, sharpness
from stream.faces.finder import FaceFinder
from stream.faces.recogniser import Embedder
from stream.faces.wide_crops import WideCrop
from stream.tracking.stay import Link, Look
from stream.tracking.tracks import Moment, Track


class _Place(NamedTuple):
    at: Moment
    link: Link
    found: Detection


class Looker:
    """A look is None for a face with an eye outside the frame."""

    def __init__(self, finder: FaceFinder, embed: Embedder, wide_crops: int) -> None:
        """That many of each stay's best looks get a wide crop."""
        self._finder, self._embed, self._wide_crops = finder, embed, wide_crops
        self._frames: list[tuple[Frame, Pyramid]] = []

    def show(self, frame: Frame, pyramid: Pyramid) -> None:
        self._frames = [*self._frames[-1:], (frame, pyramid)]

    def look(self, tracks: list[Track]) -> list[Look | None]:
        places = [_Place(track.moment, Link.of(track), track.found) for track in tracks]
        return self._looks(*self._frames[-1], places)

    def look_back(self, track: Track) -> Look | None:
        """At the frame before, if the track was seen there."""
        frame, pyramid = self._frames[0]
        if track.previous is None or frame.time_s != track.previous_s:
            return None
        at = Moment(frame.time_s, track.frames - 1)
        return self._looks(frame, pyramid, [_Place(at, Link.FOLLOWED, track.previous)])[0]

    def with_wide_crop(self, look: Look, best: Sequence[Look]) -> Look:
        """Only if it would be among the best, since that costs more than the rest of a look."""
        better = sum(bool(each.wide_crop) and each.quality >= look.quality for each in best)
        if better >= self._wide_crops or look.points is None:
            return look
        frame = next(frame for frame, _ in self._frames if frame.time_s == look.at.time_s)
        return look._replace(wide_crop=WideCrop.cut(frame.colour(), look.points))

    def _looks(self, frame: Frame, pyramid: Pyramid, places: list[_Place]) -> list[Look | None]:
        faces = self._finder.align(pyramid, np.array([place.found for place in places]))
        crops = cut_crops(pyramid, faces.points)
        embeddings = self._embed(crops) * self._finder.finds_faces
        qualities, facing = (faces.quality * sharpness(crops)).tolist(), faces.facing.tolist()
        looks: list[Look | None] = []
        for n, (at, link, found) in enumerate(places):
            seen = crops[n], embeddings[n], Box.of(found), facing[n], faces.points[n]
            looks.append(Look(at, link, qualities[n], *seen) if faces.whole[n] else None)
        return looks
