"""Opens an address with FFmpeg, and says in plain words why that failed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

import av
from av.container import InputContainer

from stream.core.errors import FacestreamError
from stream.media import cameras
from stream.media.address import PATTERN_PREFIX, REPLAY_PREFIX, Address, Kind

TIMED_OUT = "timed out"

_OPEN_TIMEOUT_S = 10.0
"""A camera may take some seconds to send its first keyframe."""
_READ_TIMEOUT_S = 5.0
"""A stream that is silent for longer is opened again."""
_HLS_TIMEOUT_S = 30.0  # it is rightly silent for a whole segment
_BRIEF_PROBE = {"analyzeduration": "500000"}
_NOT_VIDEO = "not a video, or too damaged to open"
_CAUSES: dict[type[Exception], str] = {
    av.error.HTTPUnauthorizedError: "wrong user name or password",
    av.error.HTTPForbiddenError: "access refused: wrong user name or password?",
    av.error.HTTPNotFoundError: "the server has no such stream",
    av.error.ProtocolNotFoundError: "unknown kind of address",
    av.error.ExitError: TIMED_OUT,
    av.error.InvalidDataError: _NOT_VIDEO,
    av.error.EOFError: _NOT_VIDEO,
}


def cause_of(error: av.FFmpegError) -> str:
    """Never the error's own text, which quotes the address with its password."""
    return _CAUSES.get(type(error)) or str(error.strerror).lower()


def connect(address: Address) -> InputContainer:
    try:
        return _OPENERS[address.kind](address)
    except av.FFmpegError as error:
        cause = cause_of(error)
    # Raised out here so that FFmpeg's error is not even attached as the context.
    raise FacestreamError(f"{address.name}: {cause}")


def packets_of(container: InputContainer) -> Iterator[av.Packet]:
    # PyAV trips at the very end of an MPEG-TS file in which a new stream appeared midway.
    with suppress(IndexError):
        yield from container.demux()


def _open(
    url: str,
    options: dict[str, str],
    driver: str | None = None,
    timeout: tuple[float, float] | None = None,
) -> InputContainer:
    return av.open(
        url, "r", driver, container_options=options, timeout=timeout, metadata_errors="replace"
    )


def _open_file(address: Address) -> InputContainer:
    if os.path.isfile(address.spec) and not os.path.getsize(address.spec):
        raise FacestreamError(f"{address.name}: the file is empty")
    # The prefix and the options keep `concat:x` and `50%d.png` plain names, and playlists local.
    return _open(f"file:{address.spec}", {"protocol_whitelist": "file", "pattern_type": "none"})


def _open_replay(address: Address) -> InputContainer:
    return _open_file(Address(address.spec.removeprefix(REPLAY_PREFIX), title=address.name))


def _open_pipe(address: Address) -> InputContainer:
    url = "pipe:0" if address.spec == "-" else f"file:{address.spec}"
    return _open(url, {"protocol_whitelist": "file,pipe", **_BRIEF_PROBE})


def _open_pattern(address: Address) -> InputContainer:
    return _open(address.spec.removeprefix(PATTERN_PREFIX) + ",realtime", _BRIEF_PROBE, "lavfi")


def _open_network(address: Address) -> InputContainer:
    scheme, _, rest = address.spec.partition("://")
    options = {"rtsp_transport": "tcp", "allowed_media_types": "video", **_BRIEF_PROBE}
    timeouts = (_HLS_TIMEOUT_S,) * 2 if ".m3u8" in rest else (_OPEN_TIMEOUT_S, _READ_TIMEOUT_S)
    return _open(f"{scheme.lower()}://{rest}", options, timeout=timeouts)


def _open_camera(address: Address) -> InputContainer:
    device = cameras.find_device(address.spec, cameras.list_cameras())
    options = dict(_BRIEF_PROBE)
    if address.size:
        options["video_size"] = "{}x{}".format(*address.size)
    # AVFoundation asks for 29.97 frames a second unless told, which most cameras refuse.
    if rate := address.rate or (30 if cameras.DRIVER == "avfoundation" else None):
        options["framerate"] = f"{rate:g}"
    if cameras.DRIVER == "v4l2" and (address.size or address.rate):
        # USB 2 carries large uncompressed pictures at only a few a second.
        with suppress(av.FFmpegError):
            return _open(device, {**options, "input_format": "mjpeg"}, cameras.DRIVER)
    return _open(device, options, cameras.DRIVER)


_OPENERS = {
    Kind.FILE: _open_file,
    Kind.REPLAY: _open_replay,
    Kind.PIPE: _open_pipe,
    Kind.PATTERN: _open_pattern,
    Kind.NETWORK: _open_network,
    Kind.CAMERA: _open_camera,
}
