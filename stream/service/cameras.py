"""The cameras' states and pictures. A picture is drawn and encoded only when it is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from stream.core.keys import key_of
from stream.core.results import Box, FrameResult
from stream.core.zones import Zone
from stream.media.frame import DecodedFrame
from stream.outputs.overlay import draw_faces
from stream.outputs.scene import Scene
from stream.running.feeds import Feeds
from stream.service.models import CameraInfo

_JPEG_QUALITY = 78
_ZONE_SHADE = 0.45


class _Encoded(NamedTuple):
    arrived: float
    width: int
    jpeg: bytes


class Cameras:
    def __init__(self, feeds: Feeds, scene: Scene) -> None:
        self._feeds, self._scene = feeds, scene
        self._by_key = {key_of(camera.title): camera for camera in feeds.job.cameras}
        self._encoded: dict[str, _Encoded] = {}
        self.pictures_encoded = 0

    def all(self) -> list[CameraInfo]:
        states = ((key, each.title) for key, each in self._by_key.items())
        return [self._info(key, title) for key, title in states]

    def picture(self, key: str, width: int) -> bytes | None:
        """The latest, with its labels, and no wider than that."""
        camera = self._by_key.get(key)
        result = self._feeds.latest.get(camera.title) if camera else None
        if not (camera and result and isinstance(result.frame, DecodedFrame)):
            return None
        encoded = self._encoded.get(key)
        if not encoded or encoded[:2] != (result.frame.arrived, width):
            picture = _labelled(result, result.frame, width, camera.ignore)
            encoded = self._encoded[key] = _Encoded(result.frame.arrived, width, jpeg_of(picture))
            self.pictures_encoded += 1
        return encoded.jpeg

    def _info(self, key: str, title: str) -> CameraInfo:
        state, problem = self._scene.cameras[title]
        names = [visit.name for visit in self._scene.at(title)]
        return CameraInfo(
            id=key,
            name=title,
            state=state,
            problem=problem.removeprefix(f"{title}: "),
            in_view=names,
        )


def jpeg_of(picture: np.ndarray) -> bytes:
    return bytes(cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1])


def _labelled(
    result: FrameResult, frame: DecodedFrame, width: int, ignored: Sequence[Zone]
) -> np.ndarray:
    scale = min(width / frame.width, 1)
    canvas = frame.canvas(scale)
    if ignored:
        inside = np.zeros_like(canvas.y)
        for zone in ignored:
            corners = np.rint(np.array(zone.corners) * (canvas.width, canvas.height))
            cv2.fillPoly(inside, [corners.astype(np.int32)], 1)
        np.multiply(canvas.y, _ZONE_SHADE, out=canvas.y, where=inside.view(bool), casting="unsafe")
    boxes = [face._replace(box=Box(*(scale * side for side in face.box))) for face in result.faces]
    draw_faces(canvas, boxes)
    return canvas.colour()
