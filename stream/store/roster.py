"""A gallery as a running loop sees it: loaded once, and again when the file changes."""

from __future__ import annotations

import logging
import threading
from time import monotonic
from typing import TYPE_CHECKING

from stream.core.errors import FacestreamError
from stream.faces.naming import Namer

if TYPE_CHECKING:
    from stream.store.gallery import Gallery

_CHECK_INTERVAL_S = 0.5
"""So that someone who is enrolled during a run has their name within a second."""
log = logging.getLogger(__name__)


class Roster:
    def __init__(self, gallery: Gallery, false_accept: float) -> None:
        self.gallery, self.recogniser = gallery, gallery.recogniser
        self._false_accept, self._loading = false_accept, threading.Lock()
        self._stamp, self._checked = self._file_stamp(), monotonic()
        self._load()

    def namer(self) -> Namer:
        """Never waits: a changed gallery is loaded in the background."""
        if monotonic() - self._checked > _CHECK_INTERVAL_S:
            self._checked = monotonic()
            if self._file_stamp() != self._stamp and not self._loading.locked():
                threading.Thread(target=self.catch_up, daemon=True).start()
        return self._namer

    def catch_up(self, has_changed: bool = False) -> None:
        """Waits until the people are as the file now has them."""
        with self._loading:
            if has_changed or self._file_stamp() != self._stamp:
                self._reload()

    def warn_if_empty(self) -> None:
        if not self._namer.names:
            log.warning("nobody is enrolled yet, so everyone is unknown; see `facestream enrol`")

    def _file_stamp(self) -> tuple[int, int, int] | None:
        try:
            status = self.gallery.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _load(self) -> None:
        classifier, self.version = self.gallery.classifier()
        self.directory = self.gallery.directory()
        self._namer = Namer(classifier, self.recogniser.calibration, self._false_accept)

    def _reload(self) -> None:
        try:
            self._stamp = self._file_stamp()
            before = self.version
            self._load()
            if self.version != before:
                log.info("The gallery changed; it now holds %d people", len(self._namer.names))
        except FacestreamError as error:
            log.warning("%s; going on with the people as they were", error)
