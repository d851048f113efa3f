"""Asks Linux what FFmpeg's listing leaves out: which nodes film, and at what sizes and rates.

The requests and their layouts are those of linux/videodev2.h.
"""

from __future__ import annotations

import fcntl
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from stream.media.modes import Mode


class _Request(NamedTuple):
    number: int
    layout: str


_QUERY_CAPABILITIES = _Request(0x80685600, "84xII12x")
_FORMATS = _Request(0xC0405602, "II36xI16x")
_SIZES = _Request(0xC02C564A, "9I8x")
_INTERVALS = _Request(0xC034564B, "11I8x")
_FILMS = 0x1 | 0x1000
"""With one plane, or with several."""
_CONVERTS = 0x4000 | 0x8000
"""A codec or a scaler, as a Raspberry Pi has."""
_TELLS_OF_THE_NODE = 0x80000000
_CAPTURE = _DISCRETE = 1
_MOST_ENTRIES = 100
_FFMPEGS_NAMES = {b"MJPG": "mjpeg", b"JPEG": "mjpeg", b"YUYV": "yuyv422", b"UYVY": "uyvy422"} | {
    b"NV12": "nv12",
    b"YU12": "yuv420p",
    b"GREY": "gray",
    b"RGB3": "rgb24",
    b"BGR3": "bgr24",
    b"H264": "h264",
}


def may_film(device: str) -> bool:
    """False for a webcam's second node, which gives only metadata."""
    with suppress(OSError), _opened(device) as node:
        of_all_nodes, of_this = _ask(node, _QUERY_CAPABILITIES)
        abilities = of_this if of_all_nodes & _TELLS_OF_THE_NODE or of_this else of_all_nodes
        return bool(abilities & _FILMS) and not abilities & _CONVERTS
    return True


def modes_of(device: str, wanted: tuple[int, int]) -> list[Mode]:
    """Of a range of sizes, the one nearest to that `wanted` is given."""
    modes = []
    with suppress(OSError), _opened(device) as node:
        for _, _, code in _entries(node, _FORMATS, _CAPTURE):
            if name := _FFMPEGS_NAMES.get(struct.pack("<I", code)):
                for size in _sizes(node, code, wanted):
                    modes += [Mode(size, *rates, name) for rates in _rates(node, code, size)]
    return modes


def _sizes(node: int, code: int, wanted: tuple[int, int]) -> Iterator[tuple[int, int]]:
    for _, _, kind, *numbers in _entries(node, _SIZES, code):
        if kind == _DISCRETE:
            yield numbers[0], numbers[1]
        elif kind:
            narrowest, widest, _, lowest, highest, _ = numbers
            yield min(max(wanted[0], narrowest), widest), min(max(wanted[1], lowest), highest)


def _rates(node: int, code: int, size: tuple[int, int]) -> Iterator[tuple[float, float]]:
    """The slowest and the fastest of each range. The driver gives seconds a frame, as fractions."""
    for *_, kind, short, per_short, long, per_long, _, _ in _entries(node, _INTERVALS, code, *size):
        if short and per_short:
            fastest = per_short / short
            yield fastest if kind == _DISCRETE or not long else per_long / long, fastest


def _entries(node: int, request: _Request, *key: int) -> Iterator[tuple[int, ...]]:
    with suppress(OSError):  # That is how a list ends.
        for index in range(_MOST_ENTRIES):
            yield _ask(node, request, index, *key)


def _ask(node: int, request: _Request, *first_fields: int) -> tuple[int, ...]:
    fields = bytearray(struct.calcsize(request.layout))
    struct.pack_into(f"{len(first_fields)}I", fields, 0, *first_fields)
    fcntl.ioctl(node, request.number, fields)
    return struct.unpack(request.layout, fields)


@contextmanager
def _opened(device: str) -> Iterator[int]:
    node = os.open(device, os.O_RDWR | os.O_NONBLOCK)
    try:
        yield node
    finally:
        os.close(node)
