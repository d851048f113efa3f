"""The windows of a run, and what their keys do."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable
from time import monotonic, sleep

import numpy as np

from stream.core.errors import FacestreamError
from stream.core.results import FrameResult, Likeness
from stream.core.stopping import Stopper
from stream.media.frame import DecodedFrame
from stream.outputs.hiding import Policy
from stream.outputs.painter import Painter
from stream.outputs.sink import Sink, Step
from stream.outputs.window import Key, Window, poll_key, save_snapshot
from stream.store.gallery import Gallery
from stream.tracking.stay import KEPT_CROPS

_LONGEST_WAIT_S = 1.0
"""A longer gap in a recording is cut short."""
_IDLE_S = 0.02
"""Between looks at the keyboard while a recording is paused."""
log = logging.getLogger(__name__)


class Screen(Sink):
    backlog = 2
    must_be_whole = False
    wide_crops = KEPT_CROPS

    def __init__(
        self,
        gallery: Gallery,
        likeness: Callable[[str], Likeness | None],
        blur: Policy | None,
        stopper: Stopper,
    ) -> None:
        self._gallery, self._likeness, self._stopper = gallery, likeness, stopper
        self._windows: dict[str, Window] = {}
        self._latest: dict[str, tuple[FrameResult, np.ndarray]] = {}
        self._origins: dict[str, float] = {}
        self._painters: dict[str, Painter] = defaultdict(lambda: Painter(blur))
        self._frozen = False

    def __str__(self) -> str:
        return "the window"

    def write(self, step: Step) -> None:
        result = step.result
        if isinstance(result.frame, DecodedFrame):
            for _, canvas in self._painters[result.source].paint(result.frame, result.faces):
                self._show(result, canvas.colour(), step.is_live)
        self._obey_keys()

    def close(self) -> None:
        for window in self._windows.values():
            window.close()

    def _show(self, result: FrameResult, picture: np.ndarray, is_live: bool) -> None:
        """A recording plays at its own speed. Pausing stops it; a live source is still logged."""
        assert result.frame
        while self._frozen and not is_live and not self._stopper.requested:
            sleep(_IDLE_S)
            self._obey_keys()
        if not is_live:
            earliest = monotonic() - result.frame.time_s
            wait_s = self._origins.get(result.source, earliest) - earliest
            sleep(wait_s := min(max(wait_s, 0), _LONGEST_WAIT_S))
            self._origins[result.source] = earliest + wait_s
        if not self._frozen:
            title = result.source if is_live else "recording"
            if title not in self._windows:
                self._windows[title] = Window(f"facestream: {title}")
            self._windows[title].show(picture)
            self._latest[title] = result, picture

    def _obey_keys(self) -> None:
        key = poll_key()
        try:
            if key is Key.QUIT:
                self._stopper.stop()
            elif key is Key.PAUSE:
                self._frozen = not self._frozen
            elif key is Key.SNAPSHOT:
                for _, picture in self._latest.values():
                    log.info("Saved %s", save_snapshot(picture, "."))
            elif key is Key.ENROL:
                self._enrol()
        except FacestreamError as error:
            log.warning("%s", error)

    def _enrol(self) -> None:
        faces = [
            (face, title)
            for title, (result, _) in self._latest.items()
            for face in result.faces
            if face.visit
        ]
        likeness = self._likeness(faces[0][0].visit) if len(faces) == 1 else None
        if likeness is None:
            raise FacestreamError(f"to enrol, exactly one face must be in view, not {len(faces)}")
        title = faces[0][1]
        if name := self._windows[title].ask_name(self._latest[title][1]):
            self._gallery.add({name: np.array(likeness.crops)}, None, {name: likeness.wide_crops})
            log.info("Enrolled %s", name)
