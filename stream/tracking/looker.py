"""Turns tracks into looks: aligns, crops and embeds their faces."""

from __future__ import annotations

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

    def __init__(self, finder: FaceFinder, embed: Embedder, cuts_wide_crops: bool) -> None:
        """Wide crops are for enrolling, and cost more than the rest of a look."""
        self._finder, self._embed, self._cuts_wide_crops = finder, embed, cuts_wide_crops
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

    def _looks(self, frame: Frame, pyramid: Pyramid, places: list[_Place]) -> list[Look | None]:
        faces = self._finder.align(pyramid, np.array([place.found for place in places]))
        crops = cut_crops(pyramid, faces.points)
        embeddings = self._embed(crops) * self._finder.finds_faces
        qualities, facing = (faces.quality * sharpness(crops)).tolist(), faces.facing.tolist()
        colour = frame.colour() if self._cuts_wide_crops else None
        looks: list[Look | None] = []
        for n, (at, link, found) in enumerate(places):
            wide = None if colour is None else WideCrop.cut(colour, faces.points[n])
            look = Look(
                at, link, qualities[n], crops[n], embeddings[n], Box.of(found), facing[n], wide
            )
            looks.append(look if faces.whole[n] else None)
        return looks
