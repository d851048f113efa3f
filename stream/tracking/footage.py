"""Opens a source as the user's settings ask, with its picture the right way up."""

from __future__ import annotations

from typing import Any

from stream.core.settings import Settings
from stream.media.geometry import Shape
from stream.media.sources import Source, open_source
from stream.tracking.quick import chooser_for
from stream.tracking.shapes import FixedShape, NoticedShape


def open_footage(
    spec: str, settings: Settings, in_one_shape: bool = False, **options: Any
) -> Source:
    """The options are `open_source`'s.

    To be written as a video, a recording is needed `in_one_shape` from its first frame. That
    may cost a reading of its own.
    """
    noticed = NoticedShape(settings, options.get("quiet", False))
    chooser = None if in_one_shape else chooser_for(settings, noticed)
    source = open_source(spec, settings=settings, chooser=chooser, **options)
    source.shaper = noticed
    if in_one_shape and not source.is_live:
        try:
            source.shaper = FixedShape(shape_of(spec, settings, source.name))
        except BaseException:
            source.close()
            raise
    return source


def open_again(source: Source) -> Source:
    """A second reading of a recording that was opened in one shape."""
    again = open_source(source.address.spec, settings=source.address.settings, quiet=True)
    again.shaper = source.shaper
    return again


def shape_of(spec: str, settings: Settings, name: str | None = None) -> Shape:
    """Reads a recording until its faces show upright. With a `name`, a change is reported."""
    with open_source(spec, settings=settings, quiet=True) as source:
        source.shaper = noticed = NoticedShape(settings, quiet=True)
        for _ in source:
            if noticed.is_settled:
                break
    return noticed.prevailing(name or spec, quiet=name is None)
