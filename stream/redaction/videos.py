"""Hides the faces in one recording."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import repeat

from stream.core.results import Face
from stream.core.safe_files import drafting
from stream.media.frame import DecodedFrame
from stream.media.sources import Source
from stream.media.writer import VideoWriter
from stream.outputs.covers import cover_faces
from stream.outputs.hiding import Hider, Hiding, Policy
from stream.redaction.copies import Copy
from stream.redaction.doubts import Doubts, Unsure
from stream.tracking.footage import open_again
from stream.tracking.hindsight import Hindsight
from stream.tracking.loop import FrameLoop


def redact_video(
    source: Source,
    copy: Copy,
    policy: Policy,
    loop: FrameLoop | None,
    on_progress: Callable[[float], None],
) -> list[Unsure]:
    """`loop` names the faces, if any are to stay clear. The copy appears only once it is whole."""
    doubts, faces = (
        Doubts(str(copy.path)),
        _named_faces(source, loop) if loop else repeat([]),
    )
    with drafting(copy.path) as draft, VideoWriter(draft, source, called=copy.path) as writer:
        for frame, hiding in _hidings(source, faces, policy):
            canvas = frame.canvas()
            cover_faces([canvas.y, canvas.u, canvas.v], hiding.hidden)
            doubts.note(hiding, frame.time_s, canvas)
            writer.write(frame, canvas)
            on_progress(min(frame.time_s / (source.duration_s or math.inf), 1))
    return doubts.moments


def _hidings(
    source: Source, faces: Iterator[list[Face]], policy: Policy
) -> Iterator[tuple[DecodedFrame, Hiding]]:
    hider = Hider[DecodedFrame](policy, has_hindsight=True)
    for frame in filter(None, source):
        yield from hider.add(frame, next(faces, []))
    yield from hider.finish()


def _named_faces(source: Source, loop: FrameLoop) -> Iterator[list[Face]]:
    """Each frame's faces with their visits' final names, from a reading that runs ahead."""
    hindsight = Hindsight()
    with open_again(source) as ahead:
        for result in loop.over(ahead):
            hindsight.add(result)
            yield from (frame.faces for frame in hindsight.settled())
