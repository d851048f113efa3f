"""Turns tracks into looks: aligns, crops and embeds their faces."""

from __future__ import annotations

import numpy as np

from cascades.patches import Pyramid
from stream.faces.crops import cut_crops, sharpness
from stream.faces.finder import FaceFinder
from stream.faces.recogniser import Embedder
from stream.results import Box
from stream.stay import Link, Look
from stream.tracks import Moment, Track


class Looker:
    """A look is None for a face with an eye outside the frame."""

    def __init__(self, finder: FaceFinder, embed: Embedder) -> None:
        self._finder, self._embed = finder, embed
        self._frames: list[tuple[float, Pyramid]] = []

    def show(self, pyramid: Pyramid, now: float) -> None:
        self._frames = [*self._frames[-1:], (now, pyramid)]

    def look(self, tracks: list[Track]) -> list[Look | None]:
        places = [(track.moment, Link.of(track), track.box) for track in tracks]
        return self._looks(self._frames[-1][1], places)

    def look_back(self, track: Track) -> Look | None:
        """At the frame before, if the track was seen there."""
        time_s, pyramid = self._frames[0]
        if time_s != track.previous_s:
            return None
        at = Moment(time_s, track.frames - 1)
        return self._looks(pyramid, [(at, Link.FOLLOWED, track.previous_box)])[0]

    def _looks(
        self, pyramid: Pyramid, places: list[tuple[Moment, Link, np.ndarray]]
    ) -> list[Look | None]:
        faces = self._finder.align(pyramid, np.array([box for *_, box in places]))
        crops = cut_crops(pyramid, faces.points)
        embeddings = self._embed(crops) * self._finder.finds_faces
        qualities, facing = (faces.quality * sharpness(crops)).tolist(), faces.facing.tolist()
        looks = [
            Look(at, link, qualities[n], crops[n], embeddings[n], Box(*box[:4].tolist()), facing[n])
            for n, (at, link, box) in enumerate(places)
        ]
        return [look if whole else None for look, whole in zip(looks, faces.whole, strict=True)]
