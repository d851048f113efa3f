"""Opens an address with FFmpeg, and says in plain words why that failed."""

from __future__ import annotations

import errno
import logging
import os
import warnings
from contextlib import suppress
from typing import Any, cast

import av
from av.container import InputContainer

from stream.core.errors import FacestreamError
from stream.media import cameras
from stream.media.address import PATTERN_PREFIX, REPLAY_PREFIX, Address, Kind
from stream.media.modes import USUAL_SIZE, is_near, listing

TIMED_OUT = "timed out"

_OPEN_TIMEOUT_S = 10.0
"""A camera may take some seconds to send its first keyframe."""
_READ_TIMEOUT_S = 5.0
"""A stream that is silent for longer is opened again."""
_HLS_TIMEOUT_S = 30.0  # it is rightly silent for a whole segment
_BRIEF_PROBE = {"analyzeduration": "500000"}
_CAMERA_OPTIONS = _BRIEF_PROBE | {"fflags": "+nobuffer+4"}
"""Probing keeps no packet, and a read does not block: 4 is AVFMT_FLAG_NONBLOCK."""
_IS_BEFORE_19 = int(av.__version__.partition(".")[0]) < 19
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

log = logging.getLogger(__name__)
# What a source or a video is shows only once it is open, so each gets the options of all its kinds.
warnings.filterwarnings("ignore", ".* did not use these options", module=r"stream\.media\.")


def cause_of(error: av.FFmpegError) -> str:
    """Never the error's own text, which quotes the address with its password."""
    return _CAUSES.get(type(error)) or str(error.strerror).lower()


def connect(address: Address) -> InputContainer:
    address.check()
    try:
        return _OPENERS[address.kind](address)
    except av.FFmpegError as error:
        cause = cause_of(error)
        if address.kind is Kind.NETWORK:
            cause = _network_cause(error, address) or cause
    # Raised out here so that FFmpeg's error is not even attached as the context.
    raise FacestreamError(f"{address.name}: {cause}")


def is_a_snapshot(container: InputContainer) -> bool:
    return container.format.name == "image2" or container.format.name.endswith("_pipe")


def _network_cause(error: av.FFmpegError, address: Address) -> str | None:
    if isinstance(error, av.error.HTTPUnauthorizedError) and _IS_BEFORE_19:
        return f"{cause_of(error)}, or it asks for SHA-256, which needs PyAV 19: pip install -U av"
    from stream.media.trust import Server, how_to_trust

    # FFmpeg has no error of its own for a certificate.
    may_be_tls = error.errno == errno.EIO or isinstance(error, av.error.UnknownError)
    return how_to_trust(server) if may_be_tls and (server := Server.of(address.spec)) else None


def _open(
    url: str,
    options: dict[str, str],
    driver: str | None = None,
    timeout: tuple[float, float] | None = None,
    **more: Any,
) -> InputContainer:
    more |= {"metadata_errors": "replace"} if _IS_BEFORE_19 else {}
    opened = av.open(url, "r", driver, container_options=options, timeout=timeout, **more)
    return cast(InputContainer, opened)


def _open_file(address: Address) -> InputContainer:
    if os.path.isdir(address.spec):  # Windows would say that permission is denied.
        raise FacestreamError(f"{address.name}: is a directory")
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
    # Importing ssl would slow every run's start.
    from stream.media.playlists import Fetcher
    from stream.media.trust import tls_options

    scheme, _, rest = address.spec.partition("://")
    options = {"rtsp_transport": "tcp", "allowed_media_types": "video", **_BRIEF_PROBE}
    options |= tls_options(address.spec)
    url = f"{scheme.lower()}://{rest}"
    if ".m3u8" not in rest:
        return _open(url, options, timeout=(_OPEN_TIMEOUT_S, _READ_TIMEOUT_S))
    timeouts = _HLS_TIMEOUT_S, _HLS_TIMEOUT_S
    if not url.startswith("https:"):
        return _open(url, options, timeout=timeouts)
    options |= {"http_persistent": "0", "http_multiple": "0"}
    fetcher = Fetcher(address.name, _HLS_TIMEOUT_S)
    with suppress(av.FFmpegError):
        playlist = _open(url, options, "hls", timeouts, io_open=fetcher)
        fetcher.is_playing = True
        return playlist
    raise FacestreamError(f"{address.name}: {fetcher.problem or _NOT_VIDEO}")


def _open_camera(address: Address) -> InputContainer:
    device = cameras.find_device(address.spec, cameras.list_cameras())
    modes = cameras.modes_of(device, address.size or USUAL_SIZE)
    *first, last = cameras.mode_options(modes, address.size, address.rate, cameras.DRIVER)
    offer = f"; it has {listing(modes)}" if modes else ""

    def opened(mode: dict[str, str]) -> InputContainer:
        timeouts = _OPEN_TIMEOUT_S, _READ_TIMEOUT_S
        camera = _open(device, _CAMERA_OPTIONS | mode, cameras.DRIVER, timeouts)
        if given := _other_than_asked(camera, address):
            log.warning(
                "%s gives %s, which is not what was asked for%s", address.name, given, offer
            )
        return camera

    for mode in first:
        with suppress(av.FFmpegError):
            return opened(mode)
    try:
        return opened(last)
    except av.FFmpegError as error:
        if (address.size or address.rate) and error.errno in (errno.EINVAL, errno.EIO):
            raise FacestreamError(f"{address.name}: refuses that size or rate{offer}") from None
        raise


def _other_than_asked(camera: InputContainer, address: Address) -> str | None:
    """A driver may take the nearest mode without a word."""
    for video in camera.streams.video[:1]:
        size = video.codec_context.width, video.codec_context.height
        rate = float(video.average_rate or 0)
        if size != (address.size or size) or (rate and not is_near(rate, address.rate or rate)):
            return "{}x{} at {:.4g}".format(*size, rate)
    return None


_OPENERS = {
    Kind.FILE: _open_file,
    Kind.REPLAY: _open_replay,
    Kind.PIPE: _open_pipe,
    Kind.PATTERN: _open_pattern,
    Kind.NETWORK: _open_network,
    Kind.CAMERA: _open_camera,
}
