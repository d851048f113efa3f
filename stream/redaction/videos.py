"""Hides the faces in one recording."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from itertools import repeat

from stream.core.results import Face
from stream.core.safe_files import writing
from stream.media.frame import DecodedFrame
from stream.media.sources import Source, open_source
from stream.media.writer import VideoWriter
from stream.outputs.covers import cover_faces
from stream.outputs.hiding import Hider, Hiding, Policy
from stream.redaction.copies import Copy
from stream.redaction.doubts import MOST_ON_A_SHEET, Unsure, picture_about
from stream.tracking.hindsight import Hindsight
from stream.tracking.loop import FrameLoop

_ONE_MOMENT_S = 1.0
"""Doubts about one face that are closer together than this are listed as one."""


def redact_video(
    source: Source,
    copy: Copy,
    policy: Policy,
    loop: FrameLoop | None,
    on_progress: Callable[[float], None],
) -> list[Unsure]:
    """`loop` names the faces, if any are to stay clear. The copy appears only once it is whole."""
    draft = copy.path.with_name(f".{copy.path.stem}.{os.getpid()}.part{copy.path.suffix}")
    moments: list[Unsure] = []
    latest: dict[object, Unsure] = {}
    faces = _named_faces(copy.original, loop) if loop else repeat([])
    try:
        with VideoWriter(draft, source, called=copy.path) as writer:
            for frame, hiding in _hidings(source, faces, policy):
                canvas, now = frame.canvas(), frame.time_s
                cover_faces([canvas.y, canvas.u, canvas.v], hiding.hidden)
                for doubt, box, subject in hiding.doubts:
                    moment = latest.get((doubt, subject))
                    if moment is None or now - (moment.end_s or 0) > _ONE_MOMENT_S:
                        moment = Unsure(str(copy.path), doubt.value, box, now)
                        if len(moments) < MOST_ON_A_SHEET:
                            moment.picture = picture_about(canvas.colour()[..., ::-1], box)
                        moments.append(moment)
                        latest[doubt, subject] = moment
                    moment.end_s = now
                writer.write(frame, canvas)
                on_progress(min(now / (source.duration_s or float("inf")), 1))
        with writing(copy.path):
            draft.replace(copy.path)
    finally:
        draft.unlink(missing_ok=True)
    return moments


def _hidings(
    source: Source, faces: Iterator[list[Face]], policy: Policy
) -> Iterator[tuple[DecodedFrame, Hiding]]:
    hider = Hider[DecodedFrame](policy, has_hindsight=True)
    for frame in filter(None, source):
        yield from hider.add(frame, next(faces, []))
    yield from hider.finish()


def _named_faces(path: str, loop: FrameLoop) -> Iterator[list[Face]]:
    """Each frame's faces with their visits' final names, from a reading that runs ahead."""
    hindsight = Hindsight()
    with open_source(path, quiet=True) as source:
        for result in loop.over(source):
            hindsight.add(result)
            yield from (frame.faces for frame in hindsight.settled())
