"""The cameras of this computer, through each system's own FFmpeg device."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from types import ModuleType
from typing import NamedTuple

import av

from stream.core.errors import FacestreamError
from stream.media.address import CAMERA_PREFIX
from stream.media.modes import USUAL_RATE, USUAL_SIZE, Mode, best_mode, is_near, modes_in

DRIVER = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")
_A_MACS_SCREEN = "Capture screen"
_LISTING_OPTIONS = {"dshow": {"list_options": "true"}, "avfoundation": {"video_size": "2x2"}}
"""AVFoundation lists its modes when it refuses one."""


class Camera(NamedTuple):
    number: int
    name: str
    device: str
    """What FFmpeg opens."""


def list_cameras() -> list[Camera]:
    try:
        devices = av.enumerate_input_devices(DRIVER)
    except av.FFmpegError:  # DirectShow reports having no cameras as an error
        return []
    return describe_cameras(devices, DRIVER)


def describe_cameras(devices: list[av.DeviceInfo], driver: str) -> list[Camera]:
    if driver == "v4l2":
        return sorted(
            Camera(int(number), device.description, device.name)
            for device in devices
            if (number := device.name.removeprefix("/dev/video")).isdecimal()
            and _v4l2().may_film(device.name)
        )
    template = "video={}" if driver == "dshow" else "{}:none"
    filming = [
        device
        for device in devices
        if "video" in device.media_types and not device.description.startswith(_A_MACS_SCREEN)
    ]
    return [
        Camera(number, device.description, template.format(device.name))
        for number, device in enumerate(filming)
    ]


def modes_of(device: str, wanted: tuple[int, int]) -> list[Mode]:
    """Empty if the camera does not tell."""
    if DRIVER == "v4l2":
        return list(_v4l2().modes_of(device, wanted))
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        with av.logging.Capture() as lines, suppress(av.FFmpegError):
            av.open(device, "r", DRIVER, container_options=_LISTING_OPTIONS[DRIVER]).close()
    finally:
        av.logging.set_level(level)
    return modes_in("".join(text for _, _, text in lines))


def mode_options(
    modes: list[Mode], size: tuple[int, int] | None, rate: float | None, driver: str
) -> list[dict[str, str]]:
    """FFmpeg's options, in the order in which to try them."""
    if not modes:  # AVFoundation would ask for 29.97 a second, which most cameras refuse.
        usual = _options(size or USUAL_SIZE, rate or USUAL_RATE, "mjpeg", driver)
        least_rate = rate or (USUAL_RATE if driver == "avfoundation" else None)
        return [usual, _options(size, least_rate, "", driver)]
    mode = best_mode(modes, size, rate)
    given = rate or mode.rate_near(USUAL_RATE)
    if driver == "avfoundation" and is_near(mode.rate_near(given), given):
        given = mode.fastest  # It takes no other.
    chosen = _options(size or mode.size, given, mode.format, driver)
    return [chosen] if size or rate else [chosen, {}]


def _options(
    size: tuple[int, int] | None, rate: float | None, format_name: str, driver: str
) -> dict[str, str]:
    """DirectShow takes the first format that has the size and the rate."""
    options = {
        "video_size": "{}x{}".format(*size) if size else "",
        "framerate": f"{rate:g}" if rate else "",
        "input_format": format_name if driver == "v4l2" else "",
    }
    return {name: value for name, value in options.items() if value}


def _v4l2() -> ModuleType:
    """It cannot be imported on Windows."""
    from stream.media import v4l2

    return v4l2


def find_device(spec: str, cameras: list[Camera]) -> str:
    """The device for a camera's number, path, or name or part of it."""
    wanted = spec.removeprefix(CAMERA_PREFIX)
    if DRIVER == "v4l2":
        # A camera that we may not open is not listed, and opening it says why.
        path = f"/dev/video{wanted}" if wanted.isdecimal() else wanted
        if path.startswith("/dev/") and os.path.exists(path) and _v4l2().may_film(path):
            return path
    if wanted.isdecimal():
        found = [camera for camera in cameras if camera.number == int(wanted)]
    else:
        found = [camera for camera in cameras if wanted.casefold() in camera.name.casefold()]
        found = [camera for camera in found if len(camera.name) == len(wanted)] or found
    if len(found) == 1:
        return found[0].device
    problem = "several cameras match" if found else "no such camera"
    listing = ", ".join(f"{camera.number} ({camera.name})" for camera in found or cameras)
    raise FacestreamError(f"{spec}: {problem}; found {listing or 'none'}")
