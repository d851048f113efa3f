"""Generates videos for the tests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from stream.media.frame import DecodedFrame
from stream.media.sources import open_source

RED, GREEN, BLUE, WHITE = (30, 30, 220), (30, 200, 30), (220, 30, 30), (240, 240, 240)
CORNERS = np.array([[RED, GREEN], [BLUE, WHITE]], np.uint8)
SAMPLE_RATE = 48_000


def card(size: tuple[int, int] = (160, 120)) -> np.ndarray:
    """A BGR picture with another colour in each corner."""
    return cv2.resize(CORNERS, size, interpolation=cv2.INTER_NEAREST)


def corners_of(picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    rows, columns = [height // 4, 3 * height // 4], [width // 4, 3 * width // 4]
    return picture[np.ix_(rows, columns)].astype(int)


def noise(count: int, size: tuple[int, int] = (160, 120)) -> list[np.ndarray]:
    """Pictures that compress badly, so that a file's bytes are spread evenly over its time."""
    return list(np.random.default_rng(0).integers(0, 256, (count, *size[::-1], 3), np.uint8))


def write_video(
    path: Path | str,
    pictures: Sequence[np.ndarray] | None = None,
    *,
    codec: str = "libx264",
    pixel_format: str = "yuv420p",
    rate: int | Fraction = 25,
    times_s: Iterable[float] | None = None,
    rotation: float = 0,
    mirrored: bool = False,
    pixel_aspect: Fraction | None = None,
    sound: str | None = None,
    beep_s: float = 0.2,
    sound_s: float | None = None,
    cover_art: bool = False,
    muxer: str | None = None,
    options: dict[str, str] | None = None,
    muxer_options: dict[str, str] | None = None,
    metadata: dict[str, str] | None = None,
) -> str:
    """Encode BGR pictures, ten cards by default, and return the path.

    `rotation` is anticlockwise. `sound` names an encoder, for silence with a beep at `beep_s`.
    """
    pictures = [card()] * 10 if pictures is None else pictures
    tick = 1 / Fraction(rate) if times_s is None else Fraction(1, 1000)
    ticks = range(len(pictures)) if times_s is None else [round(s / tick) for s in times_s]
    with av.open(f"file:{path}", "w", muxer, container_options=muxer_options or {}) as output:
        output.metadata.update(metadata or {})
        quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        video = output.add_stream(codec, rate, {**quiet, **(options or {})})
        video.codec_context.height, video.codec_context.width = pictures[0].shape[:2]
        video.codec_context.pix_fmt = pixel_format
        video.codec_context.time_base = tick
        if rotation or mirrored:
            video.set_display_rotation(rotation, hflip=mirrored)
        if pixel_aspect:
            video.codec_context.sample_aspect_ratio = pixel_aspect
        audio = output.add_stream(sound, SAMPLE_RATE, layout="mono") if sound else None
        if cover_art:
            _add_cover_art(output)
        packets = []
        for picture, pts in zip(pictures, ticks, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "bgr24")
            frame.pts, frame.time_base = pts, tick
            packets += video.encode(frame)
        packets += video.encode(None)
        if audio:
            length_s = sound_s or float((ticks[-1] - ticks[0]) * tick + 1 / Fraction(rate))
            packets += _beep(audio, float(ticks[0] * tick), length_s, beep_s)
            packets.sort(key=lambda packet: packet.dts * packet.time_base)
        output.mux(packets)
    return str(path)


def write_song(path: Path) -> str:
    """Sound and cover art, and no video."""
    with av.open(str(path), "w", "mp4") as output:
        audio = output.add_stream("aac", SAMPLE_RATE, layout="mono")
        _add_cover_art(output)
        output.mux(_beep(audio, 0, 0.5, 0.2))
    return str(path)


def read_frames(spec: Path | str, **options: object) -> list[DecodedFrame]:
    with open_source(str(spec), **options) as source:
        return [frame for frame in source if frame]


def beep_time_s(path: Path | str) -> float:
    """When a player would sound the beep."""
    with av.open(str(path)) as container:
        for samples in container.decode(audio=0):
            loud = np.flatnonzero(np.abs(samples.to_ndarray()[0]) > 0.1)
            if loud.size:
                start_s = container.start_time / av.time_base
                return samples.time + loud[0] / samples.sample_rate - start_s
    raise AssertionError(f"{path} has no beep")


def _beep(audio: av.AudioStream, start_s: float, length_s: float, beep_s: float) -> list[av.Packet]:
    seconds = np.arange(round(length_s * SAMPLE_RATE)) / SAMPLE_RATE
    wave = 0.7 * np.sin(2 * np.pi * 880 * seconds) * (abs(seconds - beep_s - 0.05) < 0.05)
    samples = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
    samples.sample_rate, samples.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
    samples.pts = round(start_s * SAMPLE_RATE)
    return [*audio.encode(samples), *audio.encode(None)]


def _add_cover_art(output: av.container.OutputContainer) -> None:
    cover = output.add_stream("png", 1)
    cover.codec_context.width, cover.codec_context.height, cover.codec_context.pix_fmt = (
        400,
        400,
        "rgb24",
    )
    cover.disposition = av.stream.Disposition.attached_pic.value
    output.mux(cover.encode(av.VideoFrame.from_ndarray(card((400, 400)), "bgr24")))
    output.mux(cover.encode(None))
