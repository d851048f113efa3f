"""Plays a recording as a camera would give it: at its own pace, over and over."""

from __future__ import annotations

import time
from collections.abc import Iterator

from av import VideoFrame

from stream.media.address import Address
from stream.media.connection import connect
from stream.media.decoder import Decoded, Decoder
from stream.media.geometry import plane_pixels

_LEAST_SHOW_S = 20.0
"""A shorter recording is played several times in a row."""
_PAUSE_S = 6.0
"""Of darkness after that: long enough for every visit to end."""
_DARK = (24, 128, 128)


def replayed(decoder: Decoder, address: Address) -> Iterator[Decoded]:
    began = time.monotonic()
    for picture, geometry, time_s in _without_end(decoder, address):
        began = min(began, time.monotonic() + _PAUSE_S - time_s)  # A long gap is cut short.
        time.sleep(max(began + time_s - time.monotonic(), 0))
        yield picture, geometry, time_s


def _without_end(decoder: Decoder, address: Address) -> Iterator[Decoded]:
    start_s = shown_s = 0.0
    while True:
        last = None
        with decoder.container:
            for last in decoder:
                yield last[0], last[1], start_s + last[2]
        if last is None:
            return
        start_s, shown_s = start_s + decoder.end_s, shown_s + decoder.end_s
        if shown_s >= _LEAST_SHOW_S:
            dark = _dark(last[0])
            for number in range(round(_PAUSE_S * decoder.frame_rate)):
                yield dark, last[1], start_s + number / decoder.frame_rate
            start_s, shown_s = start_s + _PAUSE_S, 0.0
        decoder = Decoder(connect(address), address, "NONE")


def _dark(like: VideoFrame) -> VideoFrame:
    picture = VideoFrame(like.width, like.height, "yuv420p")
    for index, value in enumerate(_DARK):
        plane_pixels(picture, index).fill(value)
    return picture
