"""The cameras of this computer, through each system's own FFmpeg device."""

from __future__ import annotations

import os
import sys
from typing import NamedTuple

import av

from stream.core.errors import FacestreamError
from stream.media.address import CAMERA_PREFIX

DRIVER = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")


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
        )
    template = "video={}" if driver == "dshow" else "{}:none"
    filming = [device for device in devices if "video" in device.media_types]
    return [
        Camera(number, device.description, template.format(device.name))
        for number, device in enumerate(filming)
    ]


def find_device(spec: str, cameras: list[Camera]) -> str:
    """The device for a camera's number, path, or name or part of it."""
    wanted = spec.removeprefix(CAMERA_PREFIX)
    if DRIVER == "v4l2":
        # A camera that we may not open is not listed, and opening it says why.
        path = f"/dev/video{wanted}" if wanted.isdecimal() else wanted
        if path.startswith("/dev/") and os.path.exists(path):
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
