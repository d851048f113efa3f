"""Carries a recording's sound into a video that is being written."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import av
from av.container import OutputContainer
from av.stream import Disposition

from stream.media.address import Address
from stream.media.connection import connect
from stream.media.packets import packets_of
from stream.media.timeline import Timeline, start_of, with_following

_SAMPLE_RATE = 48_000
_USUAL_PACKET_S = 0.02
_LONGEST_SILENCE_S = 3 * 3600  # FFmpeg's MP4 muxer aborts the process on 2**31 samples


class Sound:
    """Reads the recording a second time, so that runs which write no video pay nothing for it."""

    def __init__(
        self, address: Address, output: OutputContainer, encoder: str, start_s: float
    ) -> None:
        """What comes before `start_s` is left out, and the rest is that much earlier."""
        self._start_s = start_s
        self._input = connect(address)
        self._output = output
        self._packets: Iterator[av.Packet] = iter(())
        self._written_s = -1.0
        streams = [stream for stream in self._input.streams.audio if _is_playable(stream)]
        if not streams:
            return
        stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
        for other in self._input.streams:
            if other is not stream:
                other.discard = av.stream.Discard.all
        codec = stream.codec_context
        if codec.codec.id == av.Codec(encoder, "w").id and codec.extradata:
            self._packets = self._copied(stream, output.add_stream_from_template(stream))
        else:
            target = output.add_stream(encoder, _SAMPLE_RATE, layout="stereo")
            assert isinstance(target, av.AudioStream)
            self._packets = self._converted(stream, target)

    def write_until(self, time_s: float) -> None:
        while self._written_s < time_s and (packet := next(self._packets, None)) is not None:
            packet_s = float((packet.dts or 0) * (packet.time_base or 0))
            if 0 < packet_s - self._written_s < _LONGEST_SILENCE_S:
                self._written_s = packet_s
                self._output.mux(packet)

    def close(self) -> None:
        self._input.close()

    def _read(self, stream: av.AudioStream) -> Iterator[av.Packet]:
        with suppress(av.FFmpegError):  # the picture's reader reports a damaged file
            yield from (packet for packet in packets_of(self._input) if packet.stream is stream)

    def _copied(self, stream: av.AudioStream, target: av.AudioStream) -> Iterator[av.Packet]:
        timeline = Timeline(self._input, stream, _USUAL_PACKET_S)
        tick_s = float(stream.time_base or 1)
        start = round(start_of(self._input) / tick_s)
        for packet, following in with_following(self._read(stream)):
            if packet.size and packet.pts is not None:
                pts = packet.pts - start
                if pts >= 0:  # what comes earlier only primes the decoder
                    time_s = timeline.place(packet.pts, packet.duration, _timestamp(following))
                    pts = round((time_s - self._start_s) / tick_s)
                    packet.duration = round((timeline.end_s - time_s) / tick_s)
                if pts < 0 and self._start_s:
                    continue
                packet.pts = packet.dts = pts
                packet.stream = target
                yield packet

    def _converted(self, stream: av.AudioStream, target: av.AudioStream) -> Iterator[av.Packet]:
        timeline = Timeline(self._input, stream, _USUAL_PACKET_S)
        form, encoder = None, target.codec_context
        for samples, following in with_following(self._decoded(stream)):
            if form != (form := (samples.format.name, samples.layout.name, samples.sample_rate)):
                resampler = av.AudioResampler(encoder.format, encoder.layout, _SAMPLE_RATE)
            time_s = timeline.place(samples.pts, samples.duration, _timestamp(following))
            time_s -= self._start_s
            if time_s < 0:
                continue
            samples.time_base = Fraction(1, samples.sample_rate)
            samples.pts = round(time_s * samples.sample_rate)
            for resampled in resampler.resample(samples):
                yield from target.encode(resampled)
        yield from target.encode(None)

    def _decoded(self, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
        for packet in self._read(stream):
            with suppress(av.FFmpegError):
                yield from stream.decode(packet)


def _timestamp(sound: av.Packet | av.AudioFrame | None) -> int | None:
    return None if sound is None else sound.pts


def _is_playable(stream: av.AudioStream) -> bool:
    return stream.codec_context is not None and stream.codec_context.sample_rate > 0
