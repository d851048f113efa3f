"""One call for each everyday job. Whatever they are given, they raise only FacestreamError."""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import datetime
from numbers import Real

import numpy as np

from cascades.cascade import THRESHOLD
from cascades.patches import Pyramid
from stream.core.errors import FacestreamError, UnusablePicture, check_type
from stream.core.results import Event, Face, FrameResult
from stream.core.safe_files import StrPath
from stream.core.settings import DEFAULTS, Settings
from stream.faces.crops import cut_crops
from stream.faces.finder import FaceFinder, load_finder
from stream.faces.in_photos import (
    Description,
    Verification,
    compare,
    describe_faces,
    name_faces,
    show_one_scene,
)
from stream.faces.recogniser import Recogniser
from stream.media.photos import photo_name
from stream.media.pictures import Picture, PictureFrame, as_grey
from stream.store.gallery import Gallery, as_gallery
from stream.tracking.loop import FrameLoop


class Watcher:
    """The frame loop, for a program that has its own frames. Nothing is written anywhere."""

    def __init__(
        self,
        gallery: Gallery | StrPath | None = None,
        settings: Settings = DEFAULTS,
        source: str = "",
    ) -> None:
        """`source` is what its visits give as their source."""
        _finder(settings)
        roster = as_gallery(gallery).roster(settings.false_accept)
        self._loop = FrameLoop(source, roster.recogniser.embed, roster.namer, settings)
        self._last_s = -math.inf

    def update(self, picture: Picture, time_s: float, clock: datetime | None = None) -> FrameResult:
        """Times must rise. With `clock`, the date and time of this frame, visits get dates."""
        check_type("time_s", time_s, Real, "a number of seconds")
        check_type("clock", clock, datetime | None, "a datetime")
        if not self._last_s < time_s < math.inf:
            raise FacestreamError(f"time_s is {time_s}; it must be later than {self._last_s}")
        frame = PictureFrame.of(picture, self._loop.frames, float(time_s), clock)
        self._last_s = time_s
        return self._loop.update(frame)

    def finish(self) -> list[Event]:
        """The departures of everyone who is still there."""
        return self._loop.finish().events


def watch(
    source: StrPath | int, gallery: Gallery | StrPath | None = None, settings: Settings = DEFAULTS
) -> Iterator[FrameResult]:
    """A result for each frame of a file, camera or stream. Nothing is written anywhere."""
    from stream.media.sources import source_name, source_spec
    from stream.tracking.footage import open_footage

    spec = source_spec(source)
    loop = Watcher(gallery, settings, source_name(spec))._loop
    with open_footage(spec, settings) as opened:
        yield from loop.over(opened)


def events(
    source: StrPath | int, gallery: Gallery | StrPath | None = None, settings: Settings = DEFAULTS
) -> Iterator[Event]:
    """Arrivals, namings and departures, as they happen."""
    for result in watch(source, gallery, settings):
        yield from result.events


def detect(
    picture: Picture, settings: Settings = DEFAULTS, threshold: float = THRESHOLD
) -> np.ndarray:
    """A row of x, y, w, h and score for each face, the surest first."""
    check_type("threshold", threshold, Real, "a number")
    pyramid = Pyramid(as_grey(picture))
    return _finder(settings).upright(pyramid, settings.min_size, threshold).boxes_as_given()


def describe(
    picture: Picture, settings: Settings = DEFAULTS, recogniser: StrPath | None = None
) -> list[Description]:
    """The box, the five points and the embedding of each face, the surest first."""
    finder, embed = _finder(settings), Recogniser.load(recogniser).embed
    return describe_faces(as_grey(picture), finder, embed, settings.min_size)


def identify(
    picture: Picture, gallery: Gallery | StrPath | None = None, settings: Settings = DEFAULTS
) -> list[Face]:
    """The faces in a photo, with their names. No name is given to two of them."""
    finder, roster = _finder(settings), as_gallery(gallery).roster(settings.false_accept)
    described = describe_faces(as_grey(picture), finder, roster.recogniser.embed, settings.min_size)
    return name_faces(described, roster.namer())


def verify(
    a: Picture, b: Picture, settings: Settings = DEFAULTS, recogniser: StrPath | None = None
) -> Verification:
    """Whether two photos are of one person. Each must have a face that is clearly the largest."""
    finder, model = _finder(settings), Recogniser.load(recogniser)
    greys = as_grey(a), as_grey(b)
    names = photo_name(a, "the first picture"), photo_name(b, "the second picture")
    crops = [_portrait(grey, name, finder) for grey, name in zip(greys, names, strict=True)]
    one, other = model.embed.mirror_averaged(np.concatenate(crops))
    return compare(
        float(one @ other), show_one_scene(*greys), model.calibration, settings.false_accept
    )


def _portrait(grey: np.ndarray, name: str, finder: FaceFinder) -> np.ndarray:
    pyramid = Pyramid(grey)
    try:
        return cut_crops(pyramid, finder.portrait_points(pyramid))
    except UnusablePicture as error:
        raise FacestreamError(f"{name}: {error}") from None


def _finder(settings: Settings) -> FaceFinder:
    check_type("settings", settings, Settings, "a Settings")
    return load_finder(settings.cascade, settings.aligner)
