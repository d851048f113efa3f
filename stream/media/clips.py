"""Cuts parts out of a recording, exactly and with their sound."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from stream.core.safe_files import drafting
from stream.core.settings import DEFAULTS, Settings
from stream.media.source import Shaper
from stream.media.sources import open_source
from stream.media.stretches import Stretch
from stream.media.writer import VideoWriter


class Clip(NamedTuple):
    start_s: float
    end_s: float
    path: Path


def cut_clips(
    recording: str,
    clips: Sequence[Clip],
    settings: Settings = DEFAULTS,
    shaper: Shaper | None = None,
) -> None:
    """They must not overlap. What lies between them is not decoded."""

    def is_wanted(stretch: Stretch) -> bool:
        return any(stretch.start_s <= c.end_s and c.start_s <= stretch.end_s for c in clips)

    def clip_at(time_s: float) -> Clip | None:
        return next((clip for clip in clips if clip.start_s <= time_s <= clip.end_s), None)

    last = max(clips)
    with open_source(recording, settings=settings, quiet=True, chooser=is_wanted) as source:
        source.shaper = shaper
        for clip, frames in groupby(filter(None, source), lambda frame: clip_at(frame.time_s)):
            if clip is None:
                continue
            with (
                drafting(clip.path) as draft,
                VideoWriter(draft, source, called=clip.path, is_excerpt=True) as writer,
            ):
                for frame in frames:
                    writer.write(frame, frame.canvas())
            if clip is last:
                return
