"""A source that has an end, and gives every frame."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import PurePath, PurePosixPath
from time import perf_counter
from urllib.parse import unquote, urlsplit

from av import VideoFrame
from av.container import InputContainer

from stream.core.clocks import Stamp, UnclearDate
from stream.core.errors import FacestreamError
from stream.media.address import Address, Kind
from stream.media.dates import stamp_of
from stream.media.decoder import Decoded, Decoder
from stream.media.frame import DecodedFrame
from stream.media.read_ahead import ReadAhead
from stream.media.source import Source
from stream.media.stretches import Chooser

logger = logging.getLogger(__name__)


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
        self._decoder = decoder = Decoder(
            container, address, "AUTO" if threaded else "NONE", chooser
        )
        self.frame_rate = decoder.frame_rate
        self.duration_s = decoder.damage.duration_s and decoder.damage.duration_s * decoder.slowing
        self._stopped = False
        self._threaded, self._quiet = threaded, quiet
        self._ahead: ReadAhead | None = None
        pictures = iter(decoder)
        try:
            if not (first := next(pictures, None)):
                raise FacestreamError(f"{self.name}: not a video, or no frame of it can be decoded")
            self._pixels = first[1].width * first[1].height
            with explaining_dates(self.name, quiet):
                self.stamp = self._stamp(first[0])
            self._frames = self._read(chain([first], pictures))
        except BaseException:
            self.close()
            raise
        if decoder.is_rate_assumed and not quiet:
            logger.warning(
                "%s states no frame rate, so %g a second is assumed; --rate overrules",
                *(self.name, self.frame_rate),
            )

    def frames(self) -> Iterator[DecodedFrame]:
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
        self._decoder.close()

    def _stamp(self, first: VideoFrame) -> Stamp | None:
        if given := self.address.settings.start_stamp:
            return given
        spec, container = self.address.spec, self._decoder.container
        is_file = self.address.kind is Kind.FILE
        path = PurePath(os.path.abspath(spec)) if is_file else _path_in(spec)
        return stamp_of(container, first, self.duration_s or 0, path)

    def _read(self, pictures: Iterator[Decoded]) -> Iterator[DecodedFrame]:
        decoder = self._decoder
        for count, (picture, geometry, time_s) in enumerate(pictures):
            unix_time = self.clock and self.clock.origin.timestamp() + time_s
            index = count + decoder.passed_over
            yield DecodedFrame(picture, geometry, index, time_s, perf_counter(), unix_time)
        self.duration_s = decoder.end_s
        losses = decoder.damage.report(decoder.timeline)
        if not losses and decoder.read_error:
            losses = f"reading ended at {decoder.end_s:.1f} s: {decoder.read_error}"
        if losses and not self._quiet:
            logger.warning("%s is damaged: %s", self.name, losses)


@contextmanager
def explaining_dates(name: str, quiet: bool = False) -> Iterator[None]:
    """An unclear date is left out, with a line that says why."""
    try:
        yield
    except UnclearDate as cause:
        if not quiet:
            logger.warning("%s is left without a date: %s; --start gives it one", name, cause)


def _path_in(url: str) -> PurePath:
    return PurePosixPath(unquote(urlsplit(url).path))
