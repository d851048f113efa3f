"""Writes the labelled video, in a form that plays however the writing ends."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, timedelta
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Self

import av

from stream.core.errors import FacestreamError
from stream.media.canvas import COLOUR_TAGS, Canvas
from stream.media.frame import DecodedFrame
from stream.media.sound import Sound
from stream.media.source import Source


class Encoding(NamedTuple):
    video: str
    options: dict[str, str]
    sound: str


ENCODER_THREADING = "FRAME"
# Every thread, and every frame looked ahead, holds over 10 MB at 1080p and is lost to a kill.
H264 = Encoding(
    "libx264",
    {
        "preset": "veryfast",
        "crf": "21",
        "bf": "0",
        "rc-lookahead": "1",
        "threads": "2",
        "x264-params": "sync-lookahead=0",
    },
    "aac",
)
VP9 = Encoding(
    "libvpx-vp9",
    {"deadline": "realtime", "cpu-used": "8", "row-mt": "1", "crf": "30", "b": "0"},
    "libopus",
)

_FORMATS = {
    ".mp4": ("mp4", H264),
    ".m4v": ("mp4", H264),
    ".mov": ("mov", H264),
    ".mkv": ("matroska", H264),
    ".webm": ("webm", VP9),
}
WRITTEN_SUFFIXES = frozenset(_FORMATS)
_FINE_TICKS_PER_S = 90_000
_MOST_FRAME_TICKS = 2**30  # FFmpeg's MP4 muxer aborts the process on twice this
_KEYFRAME_EVERY_S = 4
"""How far a player may have to go back when seeking."""
_FLUSH_EVERY_MS = 500
"""How much of the video a kill may lose."""


def check_destination(path: str | os.PathLike[str], overwrite: bool, reading: str = "") -> None:
    """Fails now if the video could not be written, and leaves no file."""
    file = Path(path)
    if file.suffix.lower() not in _FORMATS:
        raise FacestreamError(f"{path}: a video's name must end in {', '.join(_FORMATS)}")
    with _explained(file):
        if not file.exists():
            file.touch(exist_ok=False)
            file.unlink()
            return
        if os.path.exists(reading) and file.samefile(reading):
            raise FacestreamError(f"{file}: the video to write is the one being read")
        if not overwrite:
            raise FacestreamError(f"{file} already exists; pass --overwrite to replace it")
        file.open("ab").close()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        cause = str(error.strerror).lower()
        raise FacestreamError(f"{path}: cannot write the video: {cause}") from error


class VideoWriter:
    """The file is created by the first `write`, and takes that frame's size."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        source: Source,
        *,
        overwrite: bool = False,
        called: Path | None = None,
        is_excerpt: bool = False,
    ) -> None:
        """For a draft, `called` is the name that errors should give.

        An excerpt's time starts at its first frame.
        """
        self._is_excerpt, self._start_s = is_excerpt, 0.0
        self.path, self._called = Path(path), called or Path(path)
        self._source = source
        if not called:
            check_destination(path, overwrite, source.address.spec)
        # Milliseconds are coarse, but let one frame last through an outage of weeks.
        is_short = source.duration_s and source.duration_s * _FINE_TICKS_PER_S < _MOST_FRAME_TICKS
        self._ticks_per_s = _FINE_TICKS_PER_S if is_short else 1000
        self._resources = ExitStack()
        self._stream: av.VideoStream | None = None
        self._sound: Sound | None = None
        self._last_tick = -1

    def write(self, frame: DecodedFrame, canvas: Canvas) -> None:
        with _explained(self._called):
            stream = self._stream or self._begin(frame, canvas)
            picture = canvas.fitted(stream.codec_context.width, stream.codec_context.height)
            step = round((frame.time_s - self._start_s) * self._ticks_per_s) - self._last_tick
            self._last_tick += min(max(step, 1), _MOST_FRAME_TICKS)
            picture.pts = self._last_tick
            picture.time_base = Fraction(1, self._ticks_per_s)
            self._encode(stream, picture)

    def close(self) -> None:
        stream, self._stream = self._stream, None
        with _explained(self._called), self._resources:
            if stream:
                self._encode(stream, None)
                if self._sound:
                    self._sound.write_until(self._end_s())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        # A full disk fails a second time here, which must not hide the first error.
        with suppress(FacestreamError) if failure else ExitStack():
            self.close()

    def _begin(self, frame: DecodedFrame, canvas: Canvas) -> av.VideoStream:
        self._start_s = frame.time_s if self._is_excerpt else 0.0
        muxer, encoding = _FORMATS[self.path.suffix.lower()]
        self._output = self._resources.enter_context(
            av.open(f"file:{self.path}", "w", muxer, container_options=self._muxer_options())
        )
        if clock := frame.clock:
            began = (clock - timedelta(seconds=frame.time_s - self._start_s)).astimezone(UTC)
            self._output.metadata["creation_time"] = began.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        rate = Fraction(self._source.frame_rate).limit_denominator(100_001)
        stream = self._output.add_stream(encoding.video, rate, dict(encoding.options))
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height = canvas.picture.width, canvas.picture.height
        codec.pix_fmt = "yuv420p"
        codec.time_base = stream.time_base = Fraction(1, self._ticks_per_s)
        codec.gop_size = max(1, round(_KEYFRAME_EVERY_S * rate))
        codec.thread_type = ENCODER_THREADING
        for tag in COLOUR_TAGS:
            setattr(codec, tag, getattr(canvas.picture, tag))
        is_retimed = self._source.address.settings.rate is not None
        if not (self._source.is_live or is_retimed):
            sound = Sound(self._source.address, self._output, encoding.sound, self._start_s)
            self._sound = self._resources.enter_context(closing(sound))
        self._output.start_encoding()
        self._stream = stream
        return stream

    def _muxer_options(self) -> dict[str, str]:
        """Self-contained pieces, each flushed as it is finished. A muxer takes those it knows."""
        # A recording's MP4 gets an ordinary index on closing; a live one's would grow for ever.
        ending = "skip_trailer" if self._source.is_live else "hybrid_fragmented"
        return {
            "flush_packets": "1",
            "max_interleave_delta": str(2000 * _FLUSH_EVERY_MS),
            "cluster_time_limit": str(_FLUSH_EVERY_MS),
            "frag_duration": str(1000 * _FLUSH_EVERY_MS),
            "movflags": f"delay_moov+default_base_moof+{ending}",
            "video_track_timescale": str(self._ticks_per_s),
        }

    def _encode(self, stream: av.VideoStream, picture: av.VideoFrame | None) -> None:
        for packet in stream.encode(picture):
            if self._sound:
                self._sound.write_until((packet.pts or 0) / self._ticks_per_s)
            packet.duration = max(1, round(self._ticks_per_s / self._source.frame_rate))
            self._output.mux(packet)

    def _end_s(self) -> float:
        """Where the sound ends: with the picture if that was stopped early."""
        if self._source.is_finished:
            return float("inf")
        return self._last_tick / self._ticks_per_s + 1 / self._source.frame_rate
