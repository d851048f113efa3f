"""A source that has an end, and gives every frame."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import chain
from time import perf_counter

from av.container import InputContainer

from stream.core.errors import FacestreamError
from stream.media.address import Address
from stream.media.decoder import Decoder
from stream.media.frame import DecodedFrame
from stream.media.read_ahead import ReadAhead
from stream.media.source import Source
from stream.media.stretches import Chooser

logger = logging.getLogger(__name__)

# An iPhone's own tag comes first, because exporting a clip resets the other.
_DATE_TAGS = ("com.apple.quicktime.creationdate", "creation_time")
_LAST_YEAR_OF_UNSET_CLOCKS = 1980
"""A clock that was never set says 1904, 1970 or 1980."""


class RecordedSource(Source):
    is_live = False

    def __init__(
        self,
        address: Address,
        container: InputContainer,
        threaded: bool,
        quiet: bool,
        chooser: Chooser | None,
    ) -> None:
        super().__init__(address)
        self._decoder = Decoder(container, self.name, "AUTO" if threaded else "NONE", chooser)
        self.frame_rate = self._decoder.frame_rate
        self.duration_s = self._decoder.damage.duration_s
        self._stopped = False
        self._threaded, self._quiet = threaded, quiet
        self._ahead: ReadAhead | None = None
        self._frames = self._read(_start_date(container.metadata))
        try:
            first = next(self._frames)
            self._frames, self._pixels = chain([first], self._frames), first.width * first.height
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[DecodedFrame]:
        if self._threaded and not self._ahead:
            self._ahead = ReadAhead(self._frames, self._pixels)
            self._frames = iter(self._ahead)
        for frame in self._frames:
            if self._stopped:
                return
            yield frame
            if self._stopped:
                return
        self.is_finished = not self._stopped

    def stop(self) -> None:
        self._stopped = True

    def close(self) -> None:
        self.stop()
        if self._ahead:
            self._ahead.close()
        self._frames = iter(())
        self._decoder.container.close()

    def _read(self, unix_start: float | None) -> Iterator[DecodedFrame]:
        decoded = 0
        for decoded, (picture, geometry, time_s) in enumerate(self._decoder, 1):
            unix_time = None if unix_start is None else unix_start + time_s
            index = decoded - 1 + self._decoder.passed_over
            yield DecodedFrame(picture, geometry, index, time_s, perf_counter(), unix_time)
        if not decoded:
            raise FacestreamError(f"{self.name}: not a video, or no frame of it can be decoded")
        timeline = self._decoder.timeline
        losses = self._decoder.damage.report(timeline)
        if not losses and self._decoder.read_error:
            losses = f"reading ended at {timeline.end_s:.1f} s: {self._decoder.read_error}"
        if losses and not self._quiet:
            logger.warning("%s is damaged: %s", self.name, losses)


def _start_date(metadata: Mapping[str, str]) -> float | None:
    for tag in _DATE_TAGS:
        with suppress(ValueError, OverflowError):
            date = datetime.fromisoformat(metadata.get(tag, ""))
            if _LAST_YEAR_OF_UNSET_CLOCKS < date.year < datetime.max.year:
                return date.timestamp()
    return None
